package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/edocs-dev/edocs/bench/internal/rig"
	"github.com/edocs-dev/edocs/internal/agentenv"
)

// tour takes the same steps in every world.
func (w *world) tour() {
	if !w.check("seeding", w.seed()) ||
		!w.step("`serve`, the first time", func() error { return w.serve(w.alice, w.sources()...) }) {
		return
	}
	w.StopAll()
	if !w.check("a metric", w.addMetric()) ||
		!w.step("`serve`, again", func() error { return w.serve(w.alice, w.sources()...) }) ||
		!w.check("Bob's node", errors.Join(w.serve(w.bob), w.operate(w.bob, nil, "peer", "add", w.alice.url))) ||
		!w.command(w.alice, nil, "peer add", w.bob.url) ||
		!w.check("more peers", w.addPeers()) ||
		!w.check("Bob's session", w.signIn(w.bob)) ||
		!w.step("`login`, and signing in", func() error { return w.signIn(w.alice) }) {
		return
	}
	w.ruleCommands()
	w.analytics()
	w.sharing()
	w.accompanied(w.crowd)
	w.decisions()
	w.proxy()
	w.accompanied(w.gateway)
	w.pages()
	w.forms()
	w.hosts()
	w.otherCommands()
	w.projectTools()
}

func (w *world) ruleCommands() {
	a, file := w.alice, filepath.Join(w.data, "rules.json")
	w.check("writing rules", w.writeRules(file))
	w.command(a, nil, "rule import", file)
	w.command(a, nil, "rule export", file)
	w.command(a, nil, "rule import --prune", file)
	w.command(a, nil, "rule list")
	w.command(a, nil, "rule add", "--doc", "readings", "--function", "identity@1", "--role", "admin", "--to", "*@bob.localhost")
	for _, target := range [][]string{{"--doc", "readings", "--role", "admin"}, {"--descendants-of", "readings"}} {
		w.check("a rule", w.operate(a, nil, append([]string{"rule", "add", "--function", "query_table@1", "--any-args", "--to", "*@bob.localhost"}, target...)...))
	}
	w.command(a, nil, "rule test", "--doc", "readings", "--function", "identity@1", "--to", "aauth:assistant@bob.localhost")
	w.command(a, nil, "rule edit", "rule-1", "--max-uses", "5")
	w.command(a, nil, "rule remove", "rule-2")
}

func (w *world) analytics() {
	w.command(w.alice, nil, "query", "SELECT count(*) FROM orders_1")
	c, ok := w.stdio("serve --stdio", w.Edocs(append([]string{"serve", "--stdio", "--dir", w.alice.dir}, w.sources()...)...))
	if !ok {
		return
	}
	question := arguments{"question": "refunds by region"}
	w.tool(c, nil, "search_catalog at first", question)
	w.tool(c, nil, "search_catalog", question)
	w.tool(c, nil, "describe_table", arguments{"table": "readings"})
	w.tool(c, nil, "preview_query_cost", arguments{"sql": "SELECT * FROM readings"})
	w.tool(c, nil, "run_analytics_query of a file", arguments{"sql": "SELECT * FROM readings"})
	w.tool(c, nil, "run_analytics_query of a database", arguments{"sql": "SELECT region, sum(amount) FROM orders_1 GROUP BY 1"})
	w.tool(c, nil, "revenue_by_period", arguments{"period": "month"})
	for _, uri := range []string{"edocs://catalog", "edocs://schema/readings"} {
		w.step("`"+uri+"`", func() error {
			_, err := c.Request("resources/read", fmt.Sprintf(`{"uri":%q}`, uri))
			return err
		})
	}
}

// A listing is what the bridge's listing tools return.
type listing struct {
	Providers []struct {
		ID  string `json:"provider_id"`
		Ref string `json:"provider_ref"`
	}
	Resources []struct {
		Title string
		Ref   string `json:"resource_ref"`
	}
	Next int `json:"next_offset"`
}

// search reads a listing, a page at a time, until pick finds a reference in one.
func search(c *rig.Client, tool string, args arguments, pick func(listing) string) (string, error) {
	for {
		var page listing
		if _, err := c.Decode(tool, args, &page); err != nil {
			return "", err
		}
		if ref := pick(page); ref != "" {
			return ref, nil
		}
		if args["offset"] = page.Next; page.Next == 0 {
			return "", fmt.Errorf("%s does not list it", tool)
		}
	}
}

// find returns the references of a provider, and of its first document whose title starts so.
func find(c *rig.Client, provider, title string) (providerRef, resourceRef string, err error) {
	providerRef, err = search(c, "list_providers", arguments{}, func(page listing) string {
		for _, p := range page.Providers {
			if p.ID == provider {
				return p.Ref
			}
		}
		return ""
	})
	if err != nil {
		return "", "", err
	}
	resourceRef, err = search(c, "list_resources", arguments{"provider_ref": providerRef}, func(page listing) string {
		for _, r := range page.Resources {
			if strings.HasPrefix(r.Title, title) {
				return r.Ref
			}
		}
		return ""
	})
	return providerRef, resourceRef, err
}

type enrolled struct{ Env agentenv.Env }

func asking(ref, statement string) arguments {
	return arguments{"resource_ref": ref, "function_id": "query_table@1", "arguments": arguments{"statement": statement}}
}

func count(ref string) arguments { return asking(ref, "SELECT count(*) FROM document") }

func (w *world) sharing() {
	var agent enrolled
	if !w.command(w.bob, &agent, "agent add", "assistant", "--consent", "terminal") {
		return
	}
	c, ok := w.stdio("bridge", w.asAgent(agent, "bridge"))
	var provider, ref string
	if !ok || !w.tool(c, nil, "list_providers", arguments{}) || !w.step("`list_resources`, every page", func() (err error) {
		provider, ref, err = find(c, "alice", "readings")
		return err
	}) {
		return
	}
	w.tool(c, nil, "list_edocs_functions", arguments{"provider_ref": provider})
	w.tool(c, nil, "register_edocs_function", arguments{
		"function_id": "even@1", "description": "Every other row", "input_schema": arguments{"type": "object"},
		"sql": "SELECT * FROM document WHERE id % 2 = 0", "provider_ref": provider,
	})
	w.command(w.alice, nil, "function accept", "even@1")
	w.tool(c, nil, "invoke_edocs_function for a count", count(ref))
	var held struct {
		ID string `json:"derived_edoc_id"`
	}
	if !w.tool(c, &held, "invoke_edocs_function for every row", arguments{"resource_ref": ref, "function_id": "identity@1", "arguments": arguments{}}) {
		return
	}
	w.tool(c, nil, "read_derived_edoc", arguments{"derived_edoc_id": held.ID, "offset": 50})
	w.tool(c, nil, "publish_derived_edoc", arguments{"derived_edoc_id": held.ID})
	if _, ref, err := find(c, "assistant.bob", ""); w.check("the published result", err) {
		w.tool(c, nil, "invoke_edocs_function on what was published", asking(ref, "SELECT count(*), max(level_1) FROM document"))
	}
	w.check("a rule", w.operate(w.alice, nil, "rule", "add", "--descendants-of", "readings", "--function", "even@1", "--to", "*@bob.localhost"))
	w.tool(c, nil, "publish_derived_edoc with a transform", arguments{"derived_edoc_id": held.ID, "function_id": "even@1"})
}

// newBridge enrols an agent, and returns its bridge and its reference to Alice's document.
func (w *world) newBridge(name string) (c *rig.Client, ref string, err error) {
	var agent enrolled
	if err = w.operate(w.bob, &agent, "agent", "add", name, "--consent", "terminal"); err != nil {
		return nil, "", err
	}
	if c, err = w.connect(w.asAgent(agent, "bridge")); err == nil {
		_, ref, err = find(c, "alice", "readings")
	}
	return c, ref, err
}

// crowd has every agent make five calls, all at once, each through its own bridge.
func (w *world) crowd() {
	var calls []func() error
	for i := range w.agents {
		c, ref, err := w.newBridge(fmt.Sprint("agent", i))
		if !w.check("a bridge", err) {
			return
		}
		calls = append(calls, func() (err error) {
			for i := 0; i < 5 && err == nil; i++ {
				_, err = c.Call("invoke_edocs_function", count(ref))
			}
			return err
		})
	}
	w.step("Five invocations by each agent, all at once", func() error {
		var g errgroup.Group
		for _, call := range calls {
			g.Go(call)
		}
		return g.Wait()
	})
}

// hosts starts a stand-in for a coding agent's host, which is all that is on its PATH.
func (w *world) hosts() {
	bin, err := w.Folder(map[string]string{"claude": "#!/bin/sh\n"})
	if !w.check("a host", errors.Join(err, os.Chmod(filepath.Join(bin, "claude"), 0o700))) {
		return
	}
	run := func(name string, args ...string) {
		cmd := w.Edocs(args...)
		cmd.Env = append(cmd.Env, "PATH="+bin)
		w.step(name, func() error {
			_, err := rig.Output(cmd)
			return err
		})
	}
	run("`launch`", "launch", "claude", "launched", "--dir", w.bob.dir)
	if w.size == small { // it has nodes of its own
		run("`demo --once`", "demo", "--once", "--port", "0")
	}
}

func (w *world) otherCommands() {
	a, backup := w.alice, filepath.Join(w.data, "backup")
	var key struct{ ID string }
	w.command(a, &key, "key add", "--role", "analyst")
	w.command(a, nil, "key list")
	w.command(a, nil, "key revoke", key.ID)
	for _, name := range []string{
		"version", "doc list", "doc disable readings", "doc enable readings", "function list", "peer list",
		"person add Avery", "person list", "person remove Avery", "lineage readings", "policy show", "policy review",
		"policy mask readings.level_1", "audit", "audit --actor nobody", "audit --subject nothing", "audit --action none",
		"audit --decision none", "audit verify", "identity rotate",
	} {
		w.command(a, nil, name)
	}
	for _, name := range []string{"agent list", "agent revoke assistant"} {
		w.command(w.bob, nil, name)
	}
	w.command(a, nil, "configure codex analytics", w.sources()...)
	w.command(a, nil, "doc add", w.database, "--table", "orders_1")
	w.command(a, nil, "doc edit", "orders_1", "--title", "Orders")
	w.command(a, nil, "function add", "counted@1", "--description", "Counts rows", "--sql", "SELECT count(*) AS n FROM document")
	w.command(a, nil, "doctor")
	w.command(a, nil, "backup", backup)
	w.command(&node{dir: filepath.Join(w.data, "restored")}, nil, "restore", backup)
	w.command(a, nil, "doc revoke", "readings")
	w.command(a, nil, "peer remove", w.bob.url)
}

func (w *world) projectTools() {
	root, err := w.Folder(projectFiles(w.project))
	if !w.check("a project", err) {
		return
	}
	c, ok := w.stdio("project", w.Edocs("project", "--project-root", root, "--capability-mode", "read"))
	if !ok {
		return
	}
	for _, tool := range []string{"bootstrap", "status", "sync", "list_nodes", "outline", "validate"} {
		w.tool(c, nil, "project_"+tool, arguments{})
	}
	for _, tool := range []string{"get_node", "backlinks", "dependencies", "impact"} {
		w.tool(c, nil, "project_"+tool, arguments{"id": "docs/page1.md"})
	}
	w.tool(c, nil, "project_read_source", arguments{"path": "docs/page1.md"})
	w.tool(c, nil, "project_search", arguments{"query": "refunds"})
	w.tool(c, nil, "project_find_symbol", arguments{"name": "Total1"})
	w.tool(c, nil, "project_context", arguments{"topic": "refund totals"})
}
