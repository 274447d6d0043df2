package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/resource"
	"github.com/edocs-dev/edocs/bench/internal/rig"
)

// The many peers, resources and tenants are other names for a node's own port,
// so whoever calls one gets a prompt refusal.

// addPeers gives Bob more peers than Alice.
func (w *world) addPeers() error {
	return w.multiply(w.bob, w.others, "peer_nodes", fmt.Sprintf("'http://peer' || n || '.localhost:%d', 'peer' || n, publishers, as_of, seen", w.bob.port))
}

// serveAPI starts an AAuth resource, in this process, with an OpenAPI description.
func (w *world) serveAPI() (id aauth.ServerID, _ io.Closer, err error) {
	key, err := aauth.GenerateKey(aauth.Ed25519)
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", rig.Address(0))
	if err != nil {
		return "", nil, err
	}
	id = aauth.ServerID(fmt.Sprint("http://notes.localhost:", listener.Addr().(*net.TCPAddr).Port))
	description := []byte("openapi: 3.1.0\ninfo: {title: Notes, version: '1'}\npaths:\n")
	for i := range w.others {
		description = fmt.Appendf(description, `  /notes/%d: {get: {operationId: read%[1]d, summary: Read the notes on shelf %[1]d,
    parameters: [{name: tag, in: query, schema: {type: string}}]}}`+"\n", i)
	}
	mux := http.NewServeMux()
	api := resource.New(mux, id, key, &resource.Options{Client: rig.Loopback(), Metadata: aauth.Metadata{
		Name: "Notes", AccessMode: aauth.ModeAgentToken, Vocabularies: map[aauth.Vocabulary]string{aauth.OpenAPI: id.URL("/openapi.yaml")},
	}})
	mux.HandleFunc("GET /openapi.yaml", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(description) })
	mux.Handle("GET /notes/", api.Require(resource.Access{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		aauth.WriteJSON(w, http.StatusOK, []string{"a note"})
	})))
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }() // until it is closed
	return id, server, nil
}

func (w *world) proxy() {
	id, api, err := w.serveAPI()
	if !w.check("an API", err) {
		return
	}
	defer api.Close()
	var agent enrolled
	other := fmt.Sprintf("'http://api' || n || '.localhost:%d'", w.bob.port)
	if !w.command(w.bob, nil, "resource add", string(id)) || !w.check("more resources, and an agent", errors.Join(
		w.multiply(w.bob, w.others, "person_resources", other+", access_server, chains, replace(listing, id, "+other+")"),
		w.operate(w.bob, &agent, "agent", "add", "caller"))) {
		return
	}
	w.command(w.bob, nil, "resource list")
	if c, ok := w.stdio("proxy", w.asAgent(agent, "proxy")); ok {
		w.tool(c, nil, "find_resources", arguments{"query": "notes"})
		w.tool(c, nil, "add_resource", arguments{"resource": id})
		w.tool(c, nil, "list_resources of the proxy", arguments{})
		w.tool(c, nil, "list_operations", arguments{"resource": id, "query": "notes on a shelf"})
		w.tool(c, nil, "get_operations", arguments{"resource": id, "operation_ids": []string{"read0", "read1"}})
		var reply struct{ Status string }
		if w.tool(c, &reply, "invoke", arguments{"resource": id, "operation_id": "read1"}) && reply.Status != "ok" {
			w.check("`invoke`", errors.New("its status is "+reply.Status))
		}
		w.tool(c, nil, "remove_resource", arguments{"resource": id})
	}
	w.command(w.bob, nil, "resource remove", string(id))
}

func (w *world) gateway() {
	tenants := map[string]string{"alice": w.alice.url}
	for i := range w.others {
		tenants[fmt.Sprint("tenant", i)] = fmt.Sprintf("http://tenant%d.localhost:%d", i, w.bob.port)
	}
	var g *rig.Gateway
	var token string
	if !w.step("`gateway`", func() (err error) {
		if g, err = w.Gateway(tenants); err == nil {
			w.servers = append(w.servers, g.Process)
		}
		return err
	}) || !w.step("Connecting an application to the gateway", func() (err error) {
		token, err = w.alice.browser.AccessToken(g.URL, url.Values{"workspace": {"alice"}}, url.Values{"decision": {"allow"}})
		return err
	}) {
		return
	}
	conn, err := rig.Dial(g.Port)
	if !w.check("a connection", err) {
		return
	}
	defer conn.Close()
	conn.Host = strings.TrimPrefix(g.URL, "http://")
	var c *rig.Client
	if w.step("The gateway's tools", func() (err error) {
		if c, err = conn.MCP(token, rig.Common); err == nil {
			_, err = c.Request("tools/list", "{}")
		}
		return err
	}) {
		w.tool(c, nil, "search_catalog through the gateway", arguments{"question": "refunds by region"})
		w.tool(c, nil, "run_analytics_query through the gateway", arguments{"sql": "SELECT * FROM readings"})
	}
	var grants []struct{ ID string }
	w.command(w.alice, nil, "gateway status", "--config", g.Config)
	if w.command(w.alice, &grants, "gateway grants", "--config", g.Config) && len(grants) > 0 {
		w.command(w.alice, nil, "gateway disconnect", "--config", g.Config, grants[0].ID)
	}
}
