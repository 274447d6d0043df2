package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	_ "github.com/mattn/go-sqlite3"

	"github.com/edocs-dev/edocs/bench/internal/rig"
	"github.com/edocs-dev/edocs/internal/agentenv"
)

// A pair is Alice's node with the sales file, and Bob's with an agent that her
// rule lets query it. Bob has consented for an hour.
type pair struct {
	alice, bob *node
	agent      agentenv.Env
	bridge     *rig.Client
	document   struct {
		URI string
		Ref string `json:"resource_ref"`
	}
}

func (b *bench) newPair(rows int) (*pair, error) {
	file, err := b.salesFile(rows)
	if err != nil {
		return nil, err
	}
	p := &pair{}
	if p.alice, err = b.startNode("alice", salesConfiguration("file", file)); err != nil {
		return nil, err
	}
	if p.bob, err = b.startNode("bob", ""); err != nil {
		return nil, err
	}
	enrolled := struct{ Env *agentenv.Env }{&p.agent}
	if err := errors.Join(
		b.operate(p.alice, nil, "doc", "add", file, "--title", "sales"),
		b.operate(p.alice, nil, "peer", "add", p.bob.url),
		b.operate(p.bob, nil, "peer", "add", p.alice.url),
		b.operate(p.bob, &enrolled, "agent", "add", "assistant", "--consent", "terminal"),
		b.operate(p.alice, nil, "rule", "add", "--doc", "sales", "--function", "query_table@1", "--any-args",
			"--role", "regional", "--attr", "region="+ourRegion, "--to", "aauth:assistant@bob.localhost"),
	); err != nil {
		return nil, err
	}

	cmd := b.Edocs("bridge")
	cmd.Env = append(cmd.Env, p.agent.Environ()...)
	if p.bridge, _, err = b.Stdio(cmd); err != nil {
		return nil, err
	}
	var listed struct {
		Providers []struct {
			ID  string `json:"provider_id"`
			Ref string `json:"provider_ref"`
		}
		Resources []json.RawMessage
	}
	_, err = p.bridge.Decode("list_providers", struct{}{}, &listed)
	for _, provider := range listed.Providers {
		if provider.ID == "alice" {
			_, err = p.bridge.Decode("list_resources", map[string]string{"provider_ref": provider.Ref}, &listed)
		}
	}
	if err != nil || len(listed.Resources) != 1 {
		return nil, fmt.Errorf("the bridge lists %d documents: %w", len(listed.Resources), err)
	}
	if err := json.Unmarshal(listed.Resources[0], &p.document); err != nil {
		return nil, err
	}
	p.bridge.Elicit = func([]byte) string {
		p.bridge.Elicit = func([]byte) string { return `{"action":"decline"}` } // he is asked once
		return `{"action":"accept","content":{"approve":true,"remember":"1h"}}`
	}
	return p, p.invoke(lookUp("document", rows))
}

func (p *pair) invoke(q question) error {
	statement, want := q("")
	reply, err := p.bridge.Call("invoke_edocs_function", map[string]any{
		"resource_ref": p.document.Ref, "function_id": "query_table@1", "arguments": map[string]string{"statement": statement},
	})
	if err != nil {
		return err
	}
	return checkReply(reply, append(want, "derived_edoc_id"))
}

// grow gives Alice rules for other agents on the same document, and results
// that were derived from it.
func (b *bench) grow(p *pair, rules, records int) error {
	var file struct {
		Rules []map[string]any `json:"rules"`
	}
	if err := b.operate(p.alice, &file, "rule", "export"); err != nil {
		return err
	}
	for i := range rules {
		rule := maps.Clone(file.Rules[0])
		rule["id"], rule["to"] = fmt.Sprint("rule_", i), fmt.Sprintf("aauth:agent%d@bob.localhost", i)
		file.Rules = append(file.Rules, rule)
	}
	text, err := json.Marshal(file)
	path := filepath.Join(b.Dir, "rules.json")
	if err = errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
		return err
	}
	if err := b.operate(p.alice, nil, "rule", "import", path); err != nil {
		return err
	}

	// A million invocations would take an hour, so the record of one is copied.
	db, err := sql.Open("sqlite3", filepath.Join(p.alice.dir, "edocs.db")+"?_busy_timeout=60000&_cache_size=-500000")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(`
		CREATE TEMP TABLE one AS SELECT * FROM sentinel_documents WHERE parent <> '' LIMIT 1;
		WITH RECURSIVE ids(n, id) AS (SELECT 0, '' UNION ALL SELECT n + 1, 'doc_' || hex(randomblob(12)) FROM ids WHERE n < ?)
		INSERT INTO sentinel_documents (uri, id, title, node, holder, origin, parent, produced, output_of, digest, receipt, published, revoked, created)
		SELECT replace(uri, one.id, ids.id), ids.id, title, node, holder, origin, parent, produced, output_of, digest, receipt, published, revoked, created - n
		FROM ids, one WHERE n > 0;
		PRAGMA wal_checkpoint(TRUNCATE)`, records)
	return err
}

// asking returns a maker of trials that put a question to a node's own tool.
func (b *bench) asking(n *node) (func(question) trial, error) {
	key, err := b.governed(n)
	if err != nil {
		return nil, err
	}
	direct := server{name: "eDocs", tool: "run_analytics_query", key: key}
	client, err := connect(n.port, key)
	return func(q question) trial { return timed(func() error { return direct.ask(client, q) }) }, err
}

func (b *bench) invocation() ([]line, error) {
	const tinyRows = 400
	small, errSmall := b.newPair(salesRows)
	large, errLarge := b.newPair(salesRows)
	tiny, errTiny := b.newPair(tinyRows)
	if err := errors.Join(errSmall, errLarge, errTiny); err != nil {
		return nil, err
	}
	rules, records := either(b, 100_000, 1000), either(b, 1_000_000, 10_000)
	if err := b.grow(large, rules, records); err != nil {
		return nil, err
	}
	askSmall, errSmall := b.asking(small.alice)
	askTiny, errTiny := b.asking(tiny.alice)
	if err := errors.Join(errSmall, errTiny); err != nil {
		return nil, err
	}
	invoking := func(p *pair, q question) trial { return timed(func() error { return p.invoke(q) }) }
	took, err := warmedUp(either(b, 300, 30),
		invoking(small, groupByQuestion("document")), askSmall(groupByQuestion("sales")),
		invoking(small, lookUp("document", salesRows)), askSmall(lookUp("sales", salesRows)),
		invoking(large, lookUp("document", salesRows)),
		invoking(tiny, lookUp("document", tinyRows)), askTiny(lookUp("sales", tinyRows)))
	if err != nil {
		return nil, err
	}
	return []line{
		{"An invocation across two nodes, consent remembered: the group-by of row 3", seconds, took[0], took[1], "`run_analytics_query`", atMost(5)},
		{"the same, for one row of that file", seconds, took[2], took[3], "`run_analytics_query`", atMost(5)},
		{fmt.Sprintf("the same, for one row of a file of %d", tinyRows), seconds, took[5], took[6], "`run_analytics_query`", atMost(5)},
		{fmt.Sprintf("one row, at %d rules and %d provenance records", rules, records), seconds, took[4], took[2], "with one rule", atMost(1.2)},
	}, nil
}
