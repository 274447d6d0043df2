package node_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/bridge/bridgehost"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/revocation"
	"github.com/edocs-dev/edocs/internal/store"
)

// These tests hold promises of the security model that a second check would
// otherwise keep in the first one's place, so that neither can go unnoticed.

func TestHoldingOrRegisteringGrantsNothing(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	_, err := s.agent.Try(s.agent.Share(s.succeeds(), ""), identity, "{}")
	refused(t, err, refusal.Denied)

	ref, err := s.agent.Provider(t.Context(), "alice")
	must(t, err)
	must(t, s.agent.Call(t.Context(), "register_edocs_function", bridgehost.Args{
		"function_id": "all@1", "description": "Everything.", "input_schema": bridgehost.Args{"type": "object"}, "sql": "FROM document", "provider_ref": ref,
	}, new(any)))
	_, err = s.agent.Try(s.staff, "all@1", "{}")
	refused(t, err, refusal.Denied)
}

func TestAReceiptIsRefusedOnceItsAgentIsRevoked(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	s.remember()
	grant, err := aauth.Peek[protocol.Grant](s.grant())
	must(t, err)
	// The grant's own revocation is lost, so the Sentinel knows only of the key's.
	s.alice.Intercept(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if r.URL.Path == revocation.Path {
			panic(http.ErrAbortHandler)
		}
		node.ServeHTTP(w, r)
	})
	nodetest.Do(t, s.bob.RevokeAgent, string(s.agent.ID))

	receipt, err := s.alice.Provider.Issue(&protocol.Receipt{Sentinel: s.alice.ID, Grant: grant.ID, Under: grant.Under, Digest: "rows"}, time.Now().Add(time.Minute))
	must(t, err)
	_, err = protocol.Materialize.Call(t.Context(), s.alice.Provider.Party, s.alice.ID, protocol.SignedToken{Token: receipt})
	refused(t, err, refusal.Denied)
	s.wantProvenance(0)
}

func TestOnlyTheControllersOwnClearYesCounts(t *testing.T) {
	s := newScene(t)
	carol := s.join("carol")
	s.staff = s.alice.Document("shared", staffCSV, carol.ID).Address
	s.allowQ()
	answer := func(signer *nodetest.Node, effect dataflow.Effect) {
		carol.Intercept(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
			var q protocol.Question
			if r.URL.Path != protocol.Decide.Path || json.NewDecoder(r.Body).Decode(&q) != nil {
				node.ServeHTTP(w, r)
				return
			}
			verdict := &protocol.Verdict{Sentinel: s.alice.ID, Proposal: q.Proposal, Dataflow: q.Dataflow.Digest(), Effect: effect, Under: dataflow.Role{Name: "analyst"}}
			token, _ := signer.Controller.Issue(verdict, time.Now().Add(time.Minute)) // without one, the last call fails
			aauth.WriteJSON(w, http.StatusOK, protocol.SignedToken{Token: token})
		})
	}
	answer(s.bob, dataflow.Allow)
	s.fails(refusal.Denied)
	answer(carol, "perhaps")
	s.fails(refusal.Denied)

	// Carol's yes counts, and the role that she names does not.
	answer(carol, dataflow.Allow)
	s.succeeds()
	if runs := records(t, s.alice, "invoke", audit.Allowed); len(runs) != 1 || !bytes.Contains(runs[0].Detail, []byte(`"admin"`)) {
		t.Errorf("the runs are %+v, want one as admin", runs)
	}
}

func TestAnotherPeersGrantRunsNothing(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	s.remember()
	genuine := s.grant()
	claims, err := aauth.Peek[protocol.Grant](genuine)
	must(t, err)
	forged, err := s.bob.Sentinel.Issue(&claims, time.Now().Add(time.Minute))
	must(t, err)
	_, err = s.present(s.agent.Raw(), forged, q)
	refused(t, err, refusal.Denied)
	if runs := records(t, s.alice, "invoke", audit.Allowed); len(runs) > 0 {
		t.Errorf("the function ran: %+v", runs)
	}
	_, err = s.present(s.agent.Raw(), genuine, q)
	must(t, err)
}

func TestABindingStaysWithTheNodeThatMadeIt(t *testing.T) {
	s := newScene(t)
	register := func(n *nodetest.Node, provider string) error {
		_, err := protocol.Register.Call(t.Context(), n.Provider.Party, s.alice.ID, protocol.Registration{Document: dataflow.Document{Provider: provider, ID: "doc_1"}, Title: "Stock"})
		return err
	}
	must(t, register(s.bob, "bob"))
	refused(t, register(s.bob, "assistant.bob"), refusal.Denied) // an agent's documents come only from receipts

	nodetest.Do(t, s.alice.RemovePeer, "bob")
	namesake := nodetest.Start(t, "bob")
	nodetest.Peer(s.alice, namesake)
	refused(t, register(namesake, "bob"), refusal.Denied)
}

var base64Run = regexp.MustCompile(`[\w-]{16,}`)

// shows reports whether a message has a text, in the clear or in a token.
func shows(message []byte, text string) bool {
	for _, run := range base64Run.FindAll(message, -1) {
		if decoded, _ := base64.RawURLEncoding.AppendDecode(nil, run); bytes.Contains(decoded, []byte(text)) {
			return true
		}
	}
	return bytes.Contains(message, []byte(text))
}

func TestNoRowIsSentToTheSentinelOrThePersonServer(t *testing.T) {
	const marker = "zq7marker"
	s := newScene(t)
	carol := nodetest.Start(t, "carol", fmt.Sprintf("sentinel: %q", s.alice.ID))
	nodetest.Peer(carol, s.alice, s.bob)
	doc := carol.Document("marked", "name,department\n"+marker+",engineering\n").Address
	nodetest.Do(t, carol.SaveRule, node.RuleSpec{Document: "marked", Function: identity, To: s.agent.To(), Role: admin})

	var receipts atomic.Int32
	watch := func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		body, _ := io.ReadAll(r.Body) // the node refuses one that is cut short
		if r.Body = io.NopCloser(bytes.NewReader(body)); r.URL.Path == protocol.Materialize.Path {
			receipts.Add(1)
		}
		if r.URL.Path != protocol.Publish.Path && shows(fmt.Append(body, r.URL, r.Header), marker) { // the holder's provider gets them
			t.Errorf("%s%s was sent a cell", r.Host, r.URL.Path)
		}
		node.ServeHTTP(w, r)
	}
	s.alice.Intercept(watch)
	s.bob.Intercept(watch)
	held := s.agent.Get(doc, identity, "{}")
	if s.agent.Share(held, identity); !shows(held.Rows, marker) || receipts.Load() != 1 {
		t.Errorf("got %s, and the Sentinel %d receipts", held.Rows, receipts.Load())
	}
}

// The test finds the endpoints itself, so a new one that is served to anybody fails it.
func TestEveryRouteOfTheProtocolIsAuthenticated(t *testing.T) {
	s := newScene(t)
	files, err := filepath.Glob("../protocol/*.go")
	must(t, err)
	found := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		must(t, err)
		for _, match := range regexp.MustCompile(`Endpoint\[.*\]\{(?:Path: )?"(/[^"]+)"`).FindAllSubmatch(source, -1) {
			w, path := httptest.NewRecorder(), string(match[1])
			s.alice.ServeHTTP(w, httptest.NewRequest(http.MethodPost, s.alice.ID.URL(path), strings.NewReader("{}")))
			if found++; w.Code != http.StatusUnauthorized {
				t.Errorf("POST %s: %d", path, w.Code)
			}
		}
	}
	if found < 20 {
		t.Errorf("only %d endpoints were found", found)
	}
}

func TestAPublishedResultIsInNoAnalyticsCatalog(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	s.agent.Share(s.succeeds(), "")
	must(t, s.bob.Upkeep(t.Context()))
	if policy, err := s.bob.Catalog.Policy(t.Context()); err != nil || len(policy.Tables) > 0 {
		t.Errorf("the holder's node has the tables %+v, %v", policy.Tables, err)
	}
	published := nodetest.Do(t, s.bob.ListDocuments, store.Page{})
	if len(published) != 1 {
		t.Fatalf("the holder's node has the documents %+v", published)
	}
	_, err := s.bob.Catalog.Query(t.Context(), catalog.Caller{Role: admin.Name}, "FROM "+published[0].ID, 0)
	refused(t, err, refusal.Denied)
}

func TestNoCredentialIsInAForm(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	var form []byte
	s.agent = s.agent.Hosted("", func(p *mcp.ElicitParams) *mcp.ElicitResult { form, _ = json.Marshal(p); return bridgehost.Approve(p) })
	if s.succeeds(); !bytes.Contains(form, []byte(queryTable)) || bytes.Contains(form, []byte("edocs_consent")) || bytes.Contains(form, []byte("eyJ")) {
		t.Errorf("the form is %s", form)
	}
}

func TestRememberedConsentEndsAtItsTime(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	s.remember()
	s.agent = s.agent.Hosted("", nil)
	s.succeeds()
	_, err := s.bob.Store.Exec(t.Context(), "UPDATE person_consents SET expires = $1", store.Now()-1)
	must(t, err)
	s.fails(refusal.ConsentRequired)
}
