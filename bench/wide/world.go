package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/edocs-dev/edocs/bench/internal/rig"
)

// A world is Alice's node, which has the data, and Bob's, which has the agents.
type world struct {
	*rig.Rig
	size
	ctx        context.Context
	scale      scale
	data       string // the folder of sources
	database   string // the source of the tables of orders
	alice, bob *node

	servers []*rig.Process
	steps   []string // in order
	cpu     map[string]time.Duration
	err     error
}

type node struct {
	dir, url string
	port     int
	browser  rig.Browser // its owner's
}

// used returns the CPU time of the servers that run, and of all that has ended.
func (w *world) used() time.Duration {
	var ended syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &ended) // fails only for another first argument
	total := time.Duration(ended.Utime.Nano() + ended.Stime.Nano())
	for _, p := range w.servers {
		total += p.Usage().CPU
	}
	return total
}

// step times one thing that a user does, and reports whether it worked.
func (w *world) step(name string, do func() error) bool {
	before, started := w.used(), time.Now()
	w.steps = append(w.steps, name)
	if !w.check(name, do()) {
		return false
	}
	w.cpu[name] = max(w.used()-before, 0)
	log.Printf("%s: %s: %d ms of CPU in %d ms", w.scale.name, name, w.cpu[name].Milliseconds(), time.Since(started).Milliseconds())
	return true
}

func (w *world) check(what string, err error) bool {
	if err != nil {
		err = fmt.Errorf("%s: %s: %w", w.scale.name, what, err)
		log.Print(err)
	}
	w.err = errors.Join(w.err, err)
	return err == nil
}

func (w *world) newNode(name string) (n *node, err error) {
	n = &node{port: rig.FreePort(), browser: rig.NewBrowser()}
	n.url = fmt.Sprintf("http://%s.localhost:%d", name, n.port)
	n.dir, err = w.Folder(nil)
	return n, err
}

// serve starts a node, and waits until it has its documents.
func (w *world) serve(n *node, sources ...string) error {
	p, err := w.Serve(w.Edocs(append([]string{"serve", "--dir", n.dir, "--listen", rig.Address(n.port), "--url", n.url}, sources...)...), n.port)
	if err != nil {
		return err
	}
	w.servers = append(w.servers, p)
	return w.operate(n, nil, "doc", "list")
}

// accompanied runs do, and then ends the servers that it started.
func (w *world) accompanied(do func()) {
	others := len(w.servers)
	do()
	for _, p := range w.servers[others:] {
		p.Stop()
	}
	w.servers = w.servers[:others]
}

// operate runs a command on a node. Given out, it decodes the JSON form into that.
func (w *world) operate(n *node, out any, args ...string) error {
	flags := []string{"--dir", n.dir}
	if out != nil {
		flags = append(flags, "--json")
	}
	printed, err := rig.Output(w.Edocs(append(flags, args...)...))
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(printed, out)
}

// command times a command: the words of name, and then more.
func (w *world) command(n *node, out any, name string, more ...string) bool {
	return w.step("`"+name+"`", func() error { return w.operate(n, out, append(strings.Fields(name), more...)...) })
}

// stdio times the start of an MCP server.
func (w *world) stdio(name string, cmd *exec.Cmd) (c *rig.Client, ok bool) {
	ok = w.step("`"+name+"`, to its tools", func() (err error) {
		if c, err = w.connect(cmd); err == nil {
			_, err = c.Request("tools/list", "{}")
		}
		return err
	})
	return c, ok
}

func (w *world) connect(cmd *exec.Cmd) (*rig.Client, error) {
	c, p, err := w.Stdio(cmd)
	if err == nil {
		w.servers = append(w.servers, p)
		c.Elicit = func([]byte) string { return `{"action":"accept","content":{"approve":true}}` }
	}
	return c, err
}

type arguments = map[string]any

// tool times a call. The tool's name is the first word of name.
func (w *world) tool(c *rig.Client, out any, name string, args arguments) bool {
	tool, remark, _ := strings.Cut(name, " ")
	return w.step(strings.TrimSpace("`"+tool+"` "+remark), func() (err error) {
		if out == nil {
			_, err = c.Call(tool, args)
		} else {
			_, err = c.Decode(tool, args, out)
		}
		return err
	})
}

// asAgent returns a server's command, in an agent's environment.
func (w *world) asAgent(agent enrolled, server string) *exec.Cmd {
	cmd := w.Edocs(server)
	cmd.Env = append(cmd.Env, agent.Env.Environ()...)
	return cmd
}
