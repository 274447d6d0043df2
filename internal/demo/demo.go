// Package demo runs several nodes on one loopback port, seeds them through the
// operations that users call, and plays a story through real bridges.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/demo/warehouse"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/serve"
)

//go:embed cast/*.csv
var cast embed.FS

//go:embed cast/edocs.yaml
var policy string

// The nodes, beside the three owners.
const (
	Shared    = "demo"     // the owners' Sentinel, and the home of producer, carol and bob
	Newcomers = "newparty" // the home of any other agent
	Warehouse = "warehouse"
)

// owners lists the nodes that each own a document with the id [DocumentID].
var owners = []string{"alice", "bob", "carol"}

// Parties lists the nodes that are each other's peers.
var Parties = append([]string{Shared, Newcomers}, owners...)

// homeOf returns the node of the agent with this name.
func homeOf(agent string) string {
	if agent == "producer" || agent == "carol" || agent == "bob" {
		return Shared
	}
	return Newcomers
}

// A Stage is the demo's nodes, wherever they run.
type Stage struct {
	Dir        string // holds a folder for each node
	Executable string // the edocs that runs the bridges
	// IDs holds each node's address.
	IDs map[string]aauth.ServerID
	// GatewayURL is the MCP address of the gateway, or "" if there is none.
	GatewayURL string
}

// Folder returns a node's folder.
func (stage Stage) Folder(name string) string { return filepath.Join(stage.Dir, name) }

// Prepare writes the nodes' data, and tells them of the shared Sentinel.
func (stage Stage) Prepare() error {
	for _, name := range Parties {
		if err := stage.writeSettings(name, ""); err != nil {
			return err
		}
	}
	for _, owner := range owners {
		employees, err := cast.ReadFile("cast/" + owner + ".csv")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(stage.Folder(owner), "employees.csv"), employees, 0o600); err != nil {
			return err
		}
	}
	return warehouse.Write(filepath.Join(stage.Folder(Warehouse), "data"), stage.Folder(Warehouse))
}

func (stage Stage) writeSettings(name, settings string) error {
	return agentenv.WritePrivate(filepath.Join(stage.Folder(name), config.FileName), fmt.Appendf(nil, "%ssentinel: %s\n", settings, stage.IDs[Shared]))
}

// A Demo is the nodes, running in this process.
type Demo struct {
	Stage
	Nodes map[string]*node.Node
	// ConsoleURL opens every node's console as its owner. It is for a person only.
	ConsoleURL string

	hosts   map[string]http.Handler // by host name
	closers []func() error          // run last to first
}

// Start starts the nodes afresh in dir, on a loopback port. Port 0 means any.
func Start(ctx context.Context, dir string, port int) (_ *Demo, err error) {
	d := &Demo{Stage: Stage{Dir: dir, IDs: map[string]aauth.ServerID{}}, Nodes: map[string]*node.Node{}, hosts: map[string]http.Handler{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.Close())
		}
	}()
	if d.Executable, err = os.Executable(); err != nil {
		return nil, err
	}
	release, err := claim(dir)
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, release)
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, refusal.New(refusal.Unavailable, "%v", err).WithHint("--port chooses another.")
	}
	d.closers = append(d.closers, func() error { listener.Close(); return nil })
	names := append([]string{Warehouse}, Parties...)
	for _, name := range names {
		d.IDs[name] = aauth.ServerID(fmt.Sprintf("http://%s.localhost:%d", name, listener.Addr().(*net.TCPAddr).Port))
	}
	if err := d.Prepare(); err != nil {
		return nil, err
	}
	for _, name := range names {
		n, err := node.Start(ctx, node.Config{Dir: d.Folder(name), Address: node.Address{ID: d.IDs[name]}})
		if err != nil {
			return nil, err
		}
		d.Nodes[name], d.hosts[n.ID.Host()], d.closers = n, n, append(d.closers, n.Close)
	}
	d.mountConsoles()
	if err := d.startGateway(ctx, listener.Addr().(*net.TCPAddr).Port); err != nil {
		return nil, err
	}

	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() { served <- serve.HTTP(serving, listener, d) }()
	d.closers = append(d.closers, func() error { stop(); return <-served })
	return d, nil
}

// ServeHTTP passes a request to the node that it is addressed to.
func (d *Demo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host, _, _ := strings.Cut(r.Host, ":")
	if handler := d.hosts[host]; handler != nil {
		handler.ServeHTTP(w, r)
		return
	}
	http.Error(w, "The demo's nodes have names such as alice.localhost.", http.StatusNotFound)
}

// Close stops the nodes.
func (d *Demo) Close() (err error) {
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer())
	}
	d.closers = nil
	return err
}
