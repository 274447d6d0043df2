package node_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// heldOutput returns the bytes that Bob's agent keeps of a result.
func (s *scene) heldOutput(id string) string {
	s.t.Helper()
	file, err := os.ReadFile(filepath.Join(filepath.Dir(s.agent.Env.KeyFile), "results", id))
	must(s.t, err)
	_, output, _ := strings.Cut(string(file), "\n")
	return output
}

// Earlier releases know only MCP replies, as do other clients of a provider.
func TestAnMCPReplyAndADeliveryHoldTheSameBytes(t *testing.T) {
	s := newScene(t)
	s.allowQ(anyArgs)
	s.remember()
	const awkward = `{"statement":"SELECT name, '<é\"\\' || chr(10) || chr(8232) AS text FROM document ORDER BY name"}`
	delivered := s.agent.Get(s.staff, queryTable, awkward)

	s.alice.Intercept(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		r.Header.Set("Accept", strings.Replace(r.Header.Get("Accept"), protocol.DeliveryType, "application/unknown", 1))
		node.ServeHTTP(w, r)
	})
	replied := s.agent.Get(s.staff, queryTable, awkward)
	if got, want := s.heldOutput(replied.ID), s.heldOutput(delivered.ID); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, r := range []string{delivered.ID, replied.ID} {
		_, err := s.agent.Publish(t.Context(), r, "") // which checks them against the receipt
		must(t, err)
	}
	_, err := s.agent.Try(s.staff, queryTable, `{"statement":"SELECT name::int FROM document"}`)
	refused(t, err, refusal.Engine)
}

func TestALargeOutputIsStoredWholeAndDeletedWhole(t *testing.T) {
	s := newScene(t)
	csv := []byte("n\n")
	for i := range 100_000 {
		csv = fmt.Appendln(csv, i+1)
	}
	big := s.alice.Document("big", string(csv)).Address
	s.rule(node.RuleSpec{Document: "big", Function: identity, To: s.agent.To(), Role: admin})
	s.rule(node.RuleSpec{DescendantsOf: "big", Function: identity, To: s.agent.To()})
	want := s.heldOutput(s.agent.Get(big, identity, "{}").ID)

	var cut sync.Once
	s.alice.Intercept(func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if r.URL.Path == protocol.ProviderMCPPath {
			cut.Do(func() {
				answer := httptest.NewRecorder()
				node.ServeHTTP(answer, r)
				w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
				_, _ = w.Write(answer.Body.Next(100_000))
				panic(http.ErrAbortHandler)
			})
		}
		node.ServeHTTP(w, r)
	})
	retained := s.agent.Get(big, identity, "{}")
	again := s.agent.Get(s.agent.Share(retained, ""), identity, "{}")
	if s.heldOutput(retained.ID) != want || s.heldOutput(again.ID) != want {
		t.Error("the output changed in a store")
	}
	if count(t, s.alice, "provider_retained_parts") == 0 || count(t, s.bob, "provider_output_parts") == 0 {
		t.Fatal("the output is too small to have parts")
	}

	nodetest.Do(t, s.alice.RevokeDocument, "big")
	_, err := s.alice.Store.Exec(t.Context(), "UPDATE provider_retained SET expires = 0")
	must(t, err)
	must(t, s.alice.Provider.Sweep(t.Context()))
	must(t, s.bob.Provider.Sweep(t.Context()))
	if left := count(t, s.alice, "provider_retained_parts") + count(t, s.bob, "provider_output_parts"); left != 0 {
		t.Errorf("%d parts are left", left)
	}
}
