package node_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/edocs-dev/edocs/internal/bridge/bridgehost"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func TestABridgeDoesNotKeepAResultWhoseFileIsDeleted(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	held := s.succeeds()
	read := func() error {
		return s.agent.Call(t.Context(), "read_derived_edoc", bridgehost.Args{"derived_edoc_id": held.ID}, new(any))
	}
	must(t, read())
	must(t, os.Remove(filepath.Join(filepath.Dir(s.agent.Env.KeyFile), "results", held.ID)))
	refused(t, read(), refusal.UnknownRef)
	_, err := s.agent.Publish(t.Context(), held.ID, "")
	refused(t, err, refusal.UnknownRef)
}

// The Sentinel would refuse it too, but only after its person had been asked.
func TestAProviderProposesNoCallOnARevokedDocument(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	s.succeeds()
	nodetest.Do(t, s.alice.RevokeDocument, s.staff.String())
	proposed := count(t, s.alice, "provider_proposals")
	if _, err := s.agent.Raw().Authorize(t.Context(), s.alice.ID, s.authorization()); err == nil || count(t, s.alice, "provider_proposals") != proposed {
		t.Errorf("the call was proposed, and ended in %v", err)
	}
}
