package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Postgres starts the rig's one throwaway PostgreSQL, and returns its URL.
func (r *Rig) Postgres() (string, error) {
	url, err := r.controlPostgres("start", r.postgresDir(), strconv.Itoa(FreePort()))
	return string(bytes.TrimSpace(url)), err
}

// StopPostgres ends it, if it runs, and deletes its data.
func (r *Rig) StopPostgres() {
	if _, err := os.Stat(r.postgresDir()); err == nil {
		_, _ = r.controlPostgres("stop", r.postgresDir())
		_ = os.RemoveAll(r.postgresDir())
	}
}

// controlPostgres outlives an interrupt, so that it can stop the server.
func (r *Rig) controlPostgres(args ...string) ([]byte, error) {
	return Output(exec.Command(filepath.Join(r.Root, ".ci/postgres"), args...))
}

func (r *Rig) postgresDir() string { return r.Dir + "-postgres" } // its user cannot enter r.Dir

// A Gateway is a running `edocs gateway`.
type Gateway struct {
	*Process
	URL, Config string
	Port        int
}

// Gateway starts one with no limits to speak of, before tenants that are given as URLs by id.
func (r *Rig) Gateway(tenants map[string]string) (*Gateway, error) {
	key, err := Output(r.Edocs("gateway", "keygen"))
	if err != nil {
		return nil, err
	}
	g := &Gateway{Port: FreePort()}
	g.URL = fmt.Sprint("http://gateway.localhost:", g.Port)
	text := fmt.Appendf(nil, "url: %s\nkeys: [%q]\nlimits: {requests_per_user: 1e6, requests_per_tenant: 1e6}\ntenants:\n", g.URL, bytes.TrimSpace(key))
	for id, url := range tenants {
		text = fmt.Appendf(text, "- {id: %s, url: %q}\n", id, url)
	}
	dir, err := r.Folder(map[string]string{"gateway.yaml": string(text)})
	if err != nil {
		return nil, err
	}
	g.Config = filepath.Join(dir, "gateway.yaml")
	g.Process, err = r.Serve(r.Edocs("gateway", "--config", g.Config), g.Port)
	return g, err
}
