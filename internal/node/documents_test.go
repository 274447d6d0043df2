package node_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
)

func TestATitleMeansItsLiveDocumentHoweverManyWereRevoked(t *testing.T) {
	t.Parallel()
	alice := nodetest.Start(t, "alice")
	live := alice.Document("staff", staffCSV)
	for range 25 {
		nodetest.Do(t, alice.RevokeDocument, "staff")
		live = nodetest.Do(t, alice.AddDocument, node.NewDocument{Source: live.CatalogTable().Origin})
	}
	if got := nodetest.Do(t, alice.GetDocument, "staff"); got.Address != live.Address {
		t.Errorf("got %s, want %s", got.Address, live.Address)
	}
}

func TestAMissingFileHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	alice, exports := nodetest.Start(t, "alice"), t.TempDir()
	must(t, os.WriteFile(filepath.Join(exports, "first.csv"), []byte(staffCSV), 0o600))
	nodetest.Do(t, alice.AddDocument, node.NewDocument{Source: exports})
	must(t, os.Remove(alice.Document("staff", staffCSV).CatalogTable().Origin))
	must(t, os.WriteFile(filepath.Join(exports, "second.csv"), []byte(staffCSV), 0o600))
	if got := nodetest.Do(t, alice.GetDocument, "second"); got.Title != "second" {
		t.Errorf("got %+v", got)
	}
}
