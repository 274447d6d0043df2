package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// decisions has Alice answer requests, and Bob manage consents and missions.
func (w *world) decisions() {
	c, ref, err := w.newBridge("asker")
	if !w.check("a bridge", err) {
		return
	}
	c.Elicit = func([]byte) string { return `{"action":"accept","content":{"approve":true,"remember":"1h"}}` }
	refused := func() error {
		if _, err := c.Call("invoke_edocs_function", arguments{"resource_ref": ref, "function_id": "even@1"}); err == nil || !strings.Contains(err.Error(), "denied") {
			return fmt.Errorf("a call with no rule was not denied: %w", err)
		}
		return nil
	}
	var mission struct {
		ID string `json:"s256"`
	}
	if !w.check("a request", refused()) || !w.step("`mission propose`, and approving it", func() error { return w.propose("asker", &mission) }) ||
		!w.check("more of each", errors.Join(
			w.multiply(w.alice, w.decided, "controller_requests",
				"id || n, sentinel, digest || n, 'aauth:other' || n || '@bob.localhost', dataflow, title, derived, state, rule_id, under, calls, asked - n, expires"),
			w.multiply(w.bob, w.decided, "person_consents", "id || n, person, agent, digest || n, scope, expires + n"),
			w.multiply(w.bob, w.decided, "person_missions", "s256 || n, agent, person, mission, reason, created - n, ends"))) {
		return
	}
	w.tool(c, nil, "invoke_edocs_function for a count, asking", count(ref))
	w.tool(c, nil, "invoke_edocs_function for a count, remembered", count(ref))

	var listed []struct{ ID string }
	if w.command(w.alice, &listed, "request list") && len(listed) > 1 {
		w.command(w.alice, nil, "request approve", listed[0].ID, "--yes")
		w.command(w.alice, nil, "request deny", listed[1].ID)
	}
	if w.command(w.bob, &listed, "consent list") && len(listed) > 0 {
		w.command(w.bob, nil, "consent withdraw", listed[0].ID)
	}
	w.command(w.bob, nil, "mission list")
	w.command(w.bob, nil, "mission show", "--", mission.ID)
	w.command(w.bob, nil, "mission end", "--", mission.ID)
}

// propose proposes a mission, which Bob approves at the link that the command prints.
func (w *world) propose(agent string, mission any) error {
	cmd := w.Edocs("mission", "propose", agent, "Report on the readings", "--dir", w.bob.dir, "--json")
	var printed strings.Builder
	cmd.Stdout = &printed
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	_, link, _ := strings.Cut(strings.TrimSpace(line), " decides at ")
	if _, err := w.bob.browser.Walk(link, url.Values{"decision": {"approve"}}); err != nil {
		return errors.Join(fmt.Errorf("after %q: %w", line, err), cmd.Process.Kill(), cmd.Wait())
	}
	if err := cmd.Wait(); err != nil {
		return err
	}
	return json.Unmarshal([]byte(printed.String()), mission)
}
