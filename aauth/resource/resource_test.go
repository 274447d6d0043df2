package resource_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/aauthtest"
	"github.com/edocs-dev/edocs/aauth/resource"
)

const api aauth.ServerID = "http://api.localhost:1"

// A scene is a resource, and someone else's agent provider and person server, which approves anything.
type scene struct {
	testing.TB
	*resource.Resource
	mux    *http.ServeMux
	home   *aauthtest.Server
	key    *aauth.Key
	agent  string // its token
	person string
	served atomic.Int64
}

func newScene(t testing.TB) *scene {
	s := &scene{TB: t, mux: http.NewServeMux(), key: aauthtest.NewKey(t), home: aauthtest.NewServer(t, "home.localhost", aauth.AgentProvider, aauth.PersonServer)}
	s.Resource = resource.New(s.mux, api, aauthtest.NewKey(t), &resource.Options{
		InteractionURL: api.URL("/signin"), Metadata: aauth.Metadata{Scopes: map[string]string{"read": "", "write": ""}},
		Classes: []aauth.R3Document{
			{Operations: aauth.OperationID("list"), Display: aauth.Display{Summary: "Lists"}},
			{Operations: aauth.OperationID("drop"), Display: aauth.Display{Summary: "Drops", Irreversible: "Gone"}},
		},
	})
	count := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, s.served.Add(1), resource.SessionOf(r.Context()))
	})
	for path, access := range map[string]resource.Access{
		"/agent": {}, "/person": {Mode: aauth.ModePersonToken}, "/session": {Mode: aauth.ModeSessionToken},
		"/read": {Mode: aauth.ModeAuthToken, Scope: "read"}, "/write": {Mode: aauth.ModeAuthToken, Scope: "write", Hold: true},
		"/list": {Mode: aauth.ModeAuthToken, Operation: aauth.OperationID("list")}, "/drop": {Mode: aauth.ModeAuthToken, Operation: aauth.OperationID("drop")},
		"/send": {Mode: aauth.ModePerCall, Operation: aauth.OperationID("send")}, "/pay": {Mode: aauth.ModePerCall, Operation: aauth.OperationID("pay"), Hold: true},
	} {
		s.mux.Handle(path, s.Require(access, count))
	}
	s.mux.Handle("/mcp", s.RequireTools(map[string]resource.Access{"free": {}, "dear": {Mode: aauth.ModePerCall}}, resource.Access{}, count))
	s.agent, s.person = s.home.AgentToken("a", s.key, s.home.ID), s.home.Issue(aauth.PersonServer, &aauth.PersonClaims{OnBehalf: s.onBehalf()})
	return s
}

func (s *scene) onBehalf() aauth.OnBehalf {
	return aauth.OnBehalf{Resource: api, Subject: "alice", Confirmation: aauth.Confirmation{Key: s.key.Public()}}
}

type answer struct {
	status  int
	body    string
	need    aauth.Requirement
	pending string
	session string
}

func (s *scene) request(token, path, body string) *http.Request {
	req := httptest.NewRequest(map[bool]string{true: "GET", false: "POST"}[body == ""], api.URL(path), strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	if err := aauth.Sign(req, s.key, token); err != nil {
		s.Fatal(err)
	}
	return req
}

func (s *scene) send(req *http.Request) answer {
	w := httptest.NewRecorder()
	s.mux.ServeHTTP(w, req)
	a := answer{status: w.Code, body: w.Body.String(), pending: strings.TrimPrefix(w.Header().Get("Location"), string(api))}
	a.need, _ = aauth.ParseRequirement(w.Header())
	a.session, _ = aauth.ParseSession(w.Header())
	return a
}

func (s *scene) call(token, path, body string) answer { return s.send(s.request(token, path, body)) }

func (s *scene) want(a answer, status int, need aauth.RequirementKind) answer {
	s.Helper()
	if a.status != status || a.need.Kind != need {
		s.Fatalf("got %d %q (%s), want %d %q", a.status, a.need.Kind, a.body, status, need)
	}
	return a
}

// read fetches a resource token's R3 document as a server.
func (s *scene) read(as aauth.Issuer, resourceToken string) (claims aauth.ResourceClaims, doc aauth.R3Document, status int) {
	claims, _ = aauth.Peek[aauth.ResourceClaims](resourceToken)
	if claims.R3URI == "" {
		return claims, doc, 0
	}
	req := httptest.NewRequest(http.MethodGet, claims.R3URI, nil)
	_ = as.Sign(req)
	a := s.send(req)
	if a.status == http.StatusOK && (aauth.S256([]byte(a.body)) != claims.R3Digest || json.Unmarshal([]byte(a.body), &doc) != nil) {
		s.Fatalf("the document is not that of its digest: %s", a.body)
	}
	return claims, doc, a.status
}

func (s *scene) approve(a answer, change ...func(*aauth.AuthClaims)) string {
	asked, doc, _ := s.read(s.home.Issuer(aauth.PersonServer), a.need.ResourceToken)
	claims := &aauth.AuthClaims{OnBehalf: s.onBehalf(), PersonServer: s.home.ID, Scope: asked.Scope, R3Reference: asked.R3Reference, Granted: doc.Operations}
	for _, c := range change {
		c(claims)
	}
	return s.home.Issue(aauth.PersonServer, claims)
}

func TestEachModeAsksForItsToken(t *testing.T) {
	s := newScene(t)
	s.want(s.send(httptest.NewRequest(http.MethodGet, api.URL("/read"), nil)), 401, aauth.NeedAgentToken)
	s.want(s.call(s.agent, "/agent", ""), 200, "")
	s.want(s.call(s.person, "/agent", ""), 401, aauth.NeedAgentToken)
	for _, path := range []string{"/person", "/read", "/list", "/send"} {
		s.want(s.call(s.agent, path, ""), 401, aauth.NeedPersonToken)
	}
	read := s.approve(s.want(s.call(s.person, "/read", ""), 401, aauth.NeedAuthToken))
	s.want(s.call(read, "/read", ""), 200, "")
	s.want(s.call(read, "/person", ""), 200, "")
	s.want(s.call(read, "/list", ""), 401, aauth.NeedAuthToken)
	s.want(s.call(s.agent, "/agent", strings.Repeat("x", 1<<20+1)), 413, "")

	held := s.want(s.call(read, "/write", "text"), 202, aauth.NeedAuthToken)
	both := s.approve(held)
	s.want(s.call(both, "/read", ""), 200, "")
	if first, again := s.want(s.call(both, held.pending, ""), 200, ""), s.call(both, held.pending, ""); first != again {
		t.Errorf("a held call ran twice: %+v, %+v", first, again)
	}
}

func TestAToolKeepsTheOperationThatItIsGiven(t *testing.T) {
	s := newScene(t)
	tools := map[string]resource.Access{"wire": {Mode: aauth.ModePerCall, Operation: aauth.OperationID("pay")}, "post": {Mode: aauth.ModePerCall}}
	s.mux.Handle("/tools", s.RequireTools(tools, resource.Access{}, http.NotFoundHandler()))
	for name, want := range map[string]aauth.Operations{"wire": aauth.OperationID("pay"), "post": aauth.Tool("post")} {
		call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `","arguments":{}}}`
		asked := s.want(s.call(s.person, "/tools", call), 401, aauth.NeedAuthToken)
		if _, doc, _ := s.read(s.home.Issuer(aauth.PersonServer), asked.need.ResourceToken); !doc.Covers(want) {
			t.Errorf("%s asks for %+v, want %+v", name, doc.Operations, want)
		}
	}
}

func TestOnlyTheChosenServerDecides(t *testing.T) {
	s := newScene(t)
	mallory := aauthtest.NewServer(t, "mallory.localhost", aauth.AccessServer)
	forged := mallory.Issue(aauth.AccessServer, &aauth.AuthClaims{OnBehalf: s.onBehalf(), PersonServer: s.home.ID, Scope: "read"})
	s.want(s.call(forged, "/read", ""), 401, aauth.NeedPersonToken)
	s.want(s.call(forged, "/person", ""), 401, aauth.NeedPersonToken)

	challenge := s.call(s.person, "/list", "")
	claims, _, status := s.read(mallory.Issuer(aauth.AccessServer), challenge.need.ResourceToken)
	if asAgent := s.call(s.agent, strings.TrimPrefix(claims.R3URI, string(api)), ""); status != 404 || asAgent.status != 401 {
		t.Errorf("another server got the document with %d, and the agent with %d", status, asAgent.status)
	}
}

func TestClasses(t *testing.T) {
	s := newScene(t)
	challenge := s.call(s.person, "/list", "")
	list := s.approve(challenge)
	s.want(s.call(list, "/list", ""), 200, "")
	s.want(s.call(list, "/drop", ""), 401, aauth.NeedAuthToken)
	overreaching := s.approve(challenge, func(c *aauth.AuthClaims) { c.Granted = aauth.OperationID("drop") })
	s.want(s.call(overreaching, "/drop", ""), 401, aauth.NeedAuthToken)

	eachCall := s.approve(challenge, func(c *aauth.AuthClaims) { c.Granted, c.PerCall = aauth.Operations{}, c.Granted })
	one := s.approve(s.want(s.call(eachCall, "/list?page=1", ""), 401, aauth.NeedAuthToken))
	s.want(s.call(one, "/list?page=2", ""), 403, "")
	s.want(s.call(one, "/list?page=1", ""), 200, "")

	var composed aauth.AuthorizationResponse
	const ask = `{"r3_operations":{"vocabulary":"urn:aauth:vocabulary:openapi","operations":[{"operationId":"list"},{"operationId":"drop"}]}}`
	_ = json.Unmarshal([]byte(s.want(s.call(s.person, "/aauth/authorize", ask), 200, "").body), &composed)
	if _, doc, _ := s.read(s.home.Issuer(aauth.PersonServer), composed.ResourceToken); doc.Display != (aauth.Display{Summary: "Lists\nDrops", Irreversible: "Gone"}) {
		t.Errorf("composed %+v", doc)
	}
	for _, body := range []string{`{}`, `{"scope":"admin"}`, `{"scope":"read","account":"x"}`, strings.Replace(ask, "drop", "send", 1)} {
		s.want(s.call(s.person, "/aauth/authorize", body), 400, "")
	}
}

func TestAnApprovedCallRunsOnce(t *testing.T) {
	s := newScene(t)
	const body = `{"to":"Avery","n":9007199254740993,"cc":{"a":1}}`
	token := s.approve(s.call(s.person, "/send", body))
	for _, other := range []string{
		strings.Replace(body, "Avery", "Mallory", 1), strings.Replace(body, "993", "992", 1), strings.Replace(body, `"to"`, `"TO"`, 1),
		strings.Replace(body, `"cc"`, `"cc":{"b":2},"cc"`, 1), strings.Replace(body, `{"to"`, `{"x":null,"to"`, 1), "text",
	} {
		s.want(s.call(token, "/send", other), 403, "")
	}
	s.want(s.call(token, "/send?x", body), 403, "")

	held := s.want(s.call(s.person, "/pay", body), 202, aauth.NeedAuthToken)
	s.want(s.call(s.person, held.pending, ""), 202, aauth.NeedAuthToken)
	paid := s.approve(held)
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() { s.call(token, "/send", `{ "cc": {"a": 1}, "n": 9007199254740993, "to": "\u0041very" }`) })
		calls.Go(func() { s.call(paid, held.pending, "") })
		calls.Go(func() { s.call(paid, "/pay", body) })
	}
	calls.Wait()
	if a, b := s.call(token, "/send", body), s.call(paid, held.pending, ""); s.served.Load() != 2 || a.body+b.body != "12" && a.body+b.body != "21" {
		t.Errorf("%d calls ran, and the results are %q and %q", s.served.Load(), a.body, b.body)
	}
	s.key = aauthtest.NewKey(t)
	s.want(s.call(s.home.AgentToken("a", s.key, ""), held.pending, ""), 410, "")
}

func TestAnApprovalCoversExactlyItsBody(t *testing.T) {
	s := newScene(t)
	object := rapid.MapOfN(rapid.StringMatching(`[a-c]`), rapid.SliceOfN(rapid.SampledFrom([]any{1, "1", "<é>", nil, true}), 0, 2), 0, 2)
	rapid.Check(t, func(rt *rapid.T) {
		first := object.Draw(rt, "approved")
		approved, _ := json.Marshal(first)
		second := rapid.OneOf(rapid.Just(first), object).Draw(rt, "sent")
		compact, _ := json.Marshal(second)
		sent, _ := json.MarshalIndent(second, "", " ")
		if a := s.call(s.approve(s.call(s.person, "/send", string(approved))), "/send", string(sent)); (a.status == 200) != (string(compact) == string(approved)) {
			rt.Fatalf("approved %s, sent %s, got %d", approved, sent, a.status)
		}
	})
}

func FuzzToolCalls(f *testing.F) {
	const dear = `{"method":"tools/call","params":{"name":"dear"}}`
	for _, seed := range []string{
		dear, "[" + dear + "]", `{"method":"ping"}` + dear, `{"METHOD":"tools/call","paramſ":{"name":"dear"}}`, `{"method":"tools/call","params":{"name":"dear","Name":"free"}}`,
		`{"method":"tools/call","params":{"name":"dear"},"method":"ping"}`, `{"method":"tools\/call","params":{"name":"dear"}}`, `{"method":"tools/call","params":{"name":"free"}}`,
	} {
		f.Add(seed)
	}
	s := newScene(f)
	f.Fuzz(func(t *testing.T, body string) {
		var call struct {
			Method string
			Params struct{ Name string }
		}
		_ = json.NewDecoder(strings.NewReader(strings.TrimLeft(body, "["))).Decode(&call)
		if a := s.call(s.agent, "/mcp", body); a.status == 200 && call.Method == "tools/call" && call.Params.Name != "free" {
			t.Errorf("%s was let through with an agent token", body)
		}
	})
}

func TestSessions(t *testing.T) {
	s := newScene(t)
	withSession := func(token, session string) answer {
		req := s.request(token, "/session", "")
		aauth.PresentSession(req, cmp.Or(session, "none"))
		_ = aauth.Sign(req, s.key, token)
		return s.send(req)
	}
	held := s.want(withSession(s.agent, ""), 202, aauth.NeedInteraction)
	s.want(s.call(s.agent, held.pending, ""), 202, aauth.NeedInteraction)
	if applicant, err := s.Applicant(t.Context(), strings.ToLower(held.need.Code)); applicant != "aauth:a@home.localhost" {
		t.Fatal(applicant, err)
	}
	if first, again := s.Admit(t.Context(), held.need.Code, "x"), s.Admit(t.Context(), held.need.Code, "y"); first != nil || !errors.Is(again, resource.ErrNoApplicant) {
		t.Fatal(first, again)
	}
	session := s.want(s.call(s.agent, held.pending, ""), 200, "").session
	if a := withSession(s.agent, session); a.body != "2x" {
		t.Errorf("with the session, got %+v", a)
	}

	s.key = aauthtest.NewKey(t)
	thief := s.home.AgentToken("a", s.key, "")
	held = s.want(withSession(thief, session), 202, aauth.NeedInteraction)
	_ = s.Admit(t.Context(), held.need.Code, "")
	s.want(s.call(thief, held.pending, ""), 403, "")
}

// BenchmarkRequire times a resource's work for one signed request with an auth token.
func BenchmarkRequire(b *testing.B) {
	s := newScene(b)
	req := s.request(s.approve(s.call(s.person, "/read", "")), "/read", "")
	b.ReportAllocs()
	for b.Loop() {
		w := httptest.NewRecorder()
		if s.mux.ServeHTTP(w, req); w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
	}
}
