package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/edocs-dev/edocs/internal/bridge/bridgehost"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

// A Step is one line of the story. It is told only after it has happened as told.
type Step struct {
	Act     string `json:"act"`
	Asked   string `json:"asked"`
	Outcome string `json:"outcome"`
}

// A story is being played.
type story struct {
	script
	act     string
	tell    func(Step)
	bridges map[string]bridgehost.Host
}

// Play plays the story on seeded nodes, and fails if a step goes otherwise than
// it should. With revoke, it ends with Alice revoking her document.
func (stage Stage) Play(ctx context.Context, revoke bool, tell func(Step)) error {
	s := &story{script: script{Stage: stage, ctx: ctx}, tell: tell, bridges: map[string]bridgehost.Host{}}
	s.askAcrossOwners()
	s.passOnAResult()
	s.transformAndRevoke(revoke)
	s.queryTheWarehouse()
	s.goThroughTheGateway()
	for _, b := range s.bridges {
		s.err = errors.Join(s.err, b.Close())
	}
	return s.err
}

const (
	queryTable = "query_table@1"
	identity   = "identity@1"
	engineers  = `[["Avery","engineering"],["Casey","engineering"]]`
)

func (s *story) askAcrossOwners() {
	s.act = "An agent asks three owners who their engineers are"
	for i, want := range []string{engineers, `[["Emery","engineering"]]`, `[["Harper","engineering"],["Indigo","engineering"],["Jules","engineering"]]`} {
		owner := strings.ToUpper(owners[i][:1]) + owners[i][1:]
		s.gets("Producer asks "+owner+". Its person agrees, and so does "+owner+"'s rule", "producer", s.find("producer", owners[i], DocumentID), queryTable, Q, want)
	}
	alice := s.find("producer", "alice", DocumentID)
	s.isDenied("Producer asks Alice for salaries", "producer", alice, queryTable, `{"statement":"SELECT name, salary FROM document"}`)
	s.isDenied("Bob's agent asks Alice what Producer asked", "bob", s.find("bob", "alice", DocumentID), queryTable, Q)
}

func (s *story) passOnAResult() {
	s.act = "A result stays under Alice's rules"
	held := s.invoke("producer", s.find("producer", "alice", DocumentID), queryTable, Q)
	plain := s.publish("Producer publishes what it got from Alice", "producer", held.ID, "")
	s.gets("Carol's agent fetches it, under a rule that Alice wrote before it existed", "carol", s.find("carol", plain.Provider, plain.ID), identity, "{}", engineers)
	s.isDenied("Bob's agent tries the same", "bob", s.find("bob", plain.Provider, plain.ID), identity, "{}")
	counted := s.publish("Producer publishes a count of it", "producer", held.ID, "employee_count@1")
	s.isDenied("Carol's agent asks for that, which the rule does not cover", "carol", s.find("carol", counted.Provider, counted.ID), identity, "{}")
}

func (s *story) transformAndRevoke(revoke bool) {
	s.act = "Alice keeps control in an organisation that is not hers"
	held := s.gets("Mallory's agent asks Alice for her engineers", "mallory", s.find("mallory", "alice", DocumentID), queryTable, Q, engineers)
	counts := s.publish("It publishes them through department_counts@1", "mallory", held.ID, "department_counts@1")
	ref := s.find("dave", counts.Provider, counts.ID)
	s.isDenied("Dave's agent finds that, and asks for it", "dave", ref, identity, "{}")
	on(&s.script, "alice", (*node.Node).SaveRule, node.RuleSpec{Document: counts.ID, Function: identity, To: dataflow.Audience(s.agentID("dave"))})
	s.gets("Alice adds a rule for that one result, and it asks again", "dave", ref, identity, "{}", `[["engineering",2]]`)
	if revoke {
		on(&s.script, "alice", (*node.Node).RevokeDocument, DocumentID)
		s.isDenied("Alice revokes her document, and it asks once more", "dave", ref, identity, "{}")
	}
}

// bridge returns an agent's bridge, a process of its own. Its person approves every form.
func (s *story) bridge(agent string) bridgehost.Host {
	if _, started := s.bridges[agent]; !started {
		enrolled := on(&s.script, homeOf(agent), (*node.Node).GetAgent, agent)
		if s.err != nil {
			return bridgehost.Host{}
		}
		cmd := exec.Command(s.Executable, "bridge")
		cmd.Env, cmd.Stderr = enrolled.Env.Environ(), os.Stderr
		b, err := bridgehost.Connect(s.ctx, &mcp.CommandTransport{Command: cmd}, "", bridgehost.Approve)
		if s.err = err; err == nil {
			s.bridges[agent] = b
		}
	}
	return s.bridges[agent]
}

func (s *story) find(agent, provider, id string) (ref string) {
	if b := s.bridge(agent); s.err == nil {
		ref, s.err = b.Find(s.ctx, provider, id)
	}
	return ref
}

func (s *story) invoke(agent, ref, function string, args dataflow.Arguments) (r bridgehost.Result) {
	if b := s.bridge(agent); s.err == nil {
		r, s.err = b.Invoke(s.ctx, ref, function, string(args))
	}
	return r
}

func (s *story) publish(asked, agent, id, function string) (p protocol.Published) {
	if b := s.bridge(agent); s.err == nil {
		p, s.err = b.Publish(s.ctx, id, function)
		s.told(asked, "listed as "+p.Document.String())
	}
	return p
}

func (s *story) gets(asked, agent, ref, function string, args dataflow.Arguments, want string) (r bridgehost.Result) {
	if s.err != nil {
		return r
	}
	if r = s.invoke(agent, ref, function, args); s.err == nil && string(r.Rows) != want {
		s.err = fmt.Errorf("got %s, want %s", r.Rows, want)
	}
	s.told(asked, describe(r.Page))
	return r
}

func (s *story) isDenied(asked, agent, ref, function string, args dataflow.Arguments) {
	if s.err == nil {
		s.invoke(agent, ref, function, args)
		s.wasRefused(asked, refusal.Denied)
	}
}

// wasRefused expects the step just taken to have failed with code.
func (s *story) wasRefused(asked string, code refusal.Code) {
	got := s.err
	switch {
	case got == nil:
		s.err = errors.New("it was not refused")
	case refusal.CodeOf(got) == code:
		s.err = nil
	}
	s.told(asked, fmt.Sprint("refused: ", got))
}

// told tells the step just taken, or names it in the error that it ended with.
func (s *story) told(asked, outcome string) {
	if s.err != nil {
		s.err = fmt.Errorf("%s: %w", asked, s.err)
		return
	}
	s.tell(Step{s.act, asked, outcome})
}

// describe writes a few rows on one line.
func describe(p result.Page) string {
	var rows [][]json.RawMessage
	_ = json.Unmarshal(p.Rows, &rows) // a failed call has none
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = strings.Trim(string(cell), `"`)
		}
		lines[i] = strings.Join(cells, ", ")
	}
	return strings.Join(lines, " · ")
}
