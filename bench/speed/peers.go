package main

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/edocs-dev/edocs/bench/internal/rig"
)

//go:embed package.json
var packageJSON []byte

// peers returns the folder in which the peers are installed.
func (b *bench) peers() (string, error) {
	return b.cached(fmt.Sprintf("peers-%.4x", sha256.Sum256(packageJSON)), func(dir string) error {
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "package.json"), packageJSON, 0o644)); err != nil {
			return err
		}
		install := exec.Command("npm", "install", "--no-audit", "--no-fund")
		install.Dir = dir
		_, err := rig.Output(install)
		return err
	})
}

// A databasePeer is an ungoverned MCP server on the sales table.
type databasePeer struct {
	name        string
	stdio, http *exec.Cmd
	port        int
}

// databasePeers returns Toolbox and DBHub. Both have the tool execute_sql.
func (b *bench) databasePeers() ([]databasePeer, error) {
	dir, err := b.peers()
	if err != nil {
		return nil, err
	}
	url, err := b.salesDatabase()
	if err != nil {
		return nil, err
	}
	database, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config, err := b.Folder(map[string]string{"tools.yaml": fmt.Sprintf(`
sources:
  sales: {kind: postgres, host: 127.0.0.1, port: %d, database: postgres, user: postgres, password: unused}
tools:
  execute_sql: {kind: postgres-execute-sql, source: sales, description: Run SQL}`, database.Port)})
	if err != nil {
		return nil, err
	}
	// The npm command only starts this binary, and would add Node's start and memory to it.
	binaries, _ := filepath.Glob(filepath.Join(dir, "node_modules/@toolbox-sdk/server-*/bin/toolbox"))
	if len(binaries) == 0 {
		return nil, errors.New("Toolbox has no build for this machine") //nolint:staticcheck // a name
	}
	if err := os.Chmod(binaries[0], 0o755); err != nil {
		return nil, err
	}
	toolbox := func(args ...string) *exec.Cmd {
		return b.Command(binaries[0], append(args, "--config", filepath.Join(config, "tools.yaml"), "--disable-version-check", "--log-level", "error")...)
	}
	dbhub := func(args ...string) *exec.Cmd {
		return b.Command("node", append([]string{filepath.Join(dir, "node_modules/@bytebase/dbhub/dist/index.js"), "--dsn", url}, args...)...)
	}
	first, second := rig.FreePort(), rig.FreePort()
	return []databasePeer{
		{"Toolbox", toolbox("--stdio"), toolbox("--address", "127.0.0.1", "--port", strconv.Itoa(first)), first},
		{"DBHub", dbhub("--transport", "stdio"), dbhub("--transport", "http", "--host", "127.0.0.1", "--port", strconv.Itoa(second)), second},
	}, nil
}

// salesDatabase returns the URL of a throwaway PostgreSQL that has the sales table.
func (b *bench) salesDatabase() (string, error) {
	if b.postgres != "" {
		return b.postgres, nil
	}
	path, err := b.salesFile(salesRows)
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if b.postgres, err = b.Postgres(); err != nil {
		return "", err
	}
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, b.postgres)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	_, err = conn.PgConn().CopyFrom(ctx, file, `
		CREATE TABLE sales (id bigint, region text, name text, email text, amount numeric(10,2), quantity integer, day date);
		COPY sales FROM STDIN (FORMAT csv, HEADER, FREEZE)`)
	for _, statement := range []string{"ALTER TABLE sales ADD PRIMARY KEY (id)", "ANALYZE sales", "CHECKPOINT"} {
		if err == nil {
			_, err = conn.Exec(ctx, statement)
		}
	}
	return b.postgres, err
}

// A node is a running `edocs serve`.
type node struct {
	*rig.Process
	dir, url string
	port     int
}

// startNode serves the given edocs.yaml at http://NAME.localhost.
func (b *bench) startNode(name, configuration string) (*node, error) {
	dir, err := b.Folder(map[string]string{"edocs.yaml": configuration})
	if err != nil {
		return nil, err
	}
	n := &node{dir: dir, port: rig.FreePort()}
	n.url = fmt.Sprintf("http://%s.localhost:%d", name, n.port)
	n.Process, err = b.Serve(b.Edocs("serve", "--dir", dir, "--listen", rig.Address(n.port), "--url", n.url), n.port)
	return n, err
}

// operate runs a command on a node, and decodes what it prints into out.
func (b *bench) operate(n *node, out any, args ...string) error {
	printed, err := rig.Output(b.Edocs(append(args, "--dir", n.dir, "--json")...))
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(printed, out)
}

// governed returns a key for the role "regional", which sees one region.
func (b *bench) governed(n *node) (string, error) {
	var made struct{ Key string }
	err := b.operate(n, &made, "key", "add", "--role", "regional", "--attr", "region="+ourRegion)
	return made.Key, err
}

func connect(port int, key string) (*rig.Client, error) {
	conn, err := rig.Dial(port)
	if err != nil {
		return nil, err
	}
	return conn.MCP(key, rig.Common)
}
