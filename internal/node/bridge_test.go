package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/edocs-dev/edocs/internal/bridge/bridgehost"
	"github.com/edocs-dev/edocs/internal/livefile"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func TestABridgeForgetsARevokedResult(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	held := s.succeeds()
	nodetest.Do(t, s.alice.RevokeDocument, "staff")
	for _, code := range []refusal.Code{refusal.Denied, refusal.UnknownRef} {
		refused(t, s.agent.Call(t.Context(), "read_derived_edoc", bridgehost.Args{"derived_edoc_id": held.ID}, nil), code)
	}
	if left, err := os.ReadDir(filepath.Join(filepath.Dir(s.agent.Env.KeyFile), "results")); len(left) != 0 || err != nil {
		t.Errorf("it keeps %v, %v", left, err)
	}
}

func TestABridgeKnowsProvidersOnlyAsLongAsItsFileDoes(t *testing.T) {
	s := newScene(t)
	s.allowQ()
	ref, path := s.agent.Ref(s.staff), s.agent.Env.ProviderFile
	invoke := func() error {
		_, err := s.agent.Invoke(t.Context(), ref, queryTable, q)
		return err
	}
	for info, err := os.Stat(path); !livefile.Settled(info); time.Sleep(10 * time.Millisecond) { // before that, nothing is kept
		must(t, err)
	}
	must(t, invoke())

	nodetest.Do(t, s.bob.RemovePeer, string(s.alice.ID))
	if err := invoke(); err == nil || !strings.Contains(err.Error(), "no longer listed") {
		t.Errorf("after its peer was removed: %v", err)
	}
	must(t, os.Remove(path))
	refused(t, invoke(), refusal.Unavailable)
}
