package backup_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/backup"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
	"github.com/edocs-dev/edocs/internal/store/storetest"
)

var must = nodetest.Must

func TestARestoredNodeKeepsItsAdministrationPagesPrivate(t *testing.T) {
	n, file, restored := nodetest.Start(t, "alice"), filepath.Join(t.TempDir(), "backup.zip"), t.TempDir()
	listener, private, err := node.ListenAdmin(n.Dir, "127.0.0.1:0", "")
	must(t, err)
	must(t, listener.Close())
	must(t, backup.Write(t.Context(), n.Dir, file))
	_, err = backup.Restore(t.Context(), file, restored, "")
	must(t, err)
	listener, got, err := node.ListenAdmin(restored, "", "")
	if err != nil || got != private {
		t.Fatalf("the pages were at %s, and are at %q: %v", private, got, err)
	}
	must(t, listener.Close())
}

// On PostgreSQL, this goes from PostgreSQL to SQLite, and from there to PostgreSQL.
func TestANodeComesBackFromABackupTakenWhileItRan(t *testing.T) {
	n := nodetest.Start(t, "alice")
	doc, agent := n.Document("staff", "name,department\nAvery,engineering\n").Address, n.Agent("own")
	nodetest.Do(t, n.SaveRule, node.RuleSpec{Document: "staff", Function: "identity@1", To: agent.To(), Role: dataflow.Role{Name: "admin"}})
	nodetest.Do(t, n.SaveRule, node.RuleSpec{DescendantsOf: "staff", Function: "identity@1", To: agent.To()})
	published := agent.Share(agent.Get(doc, "identity@1", "{}"), "")

	file := filepath.Join(t.TempDir(), "backup.zip")
	var writing sync.WaitGroup
	writing.Go(func() {
		for range 100 {
			if _, err := n.SaveRule(t.Context(), node.RuleSpec{Effect: dataflow.Deny, To: "*@example.com"}); err != nil {
				t.Error(err)
			}
		}
	})
	must(t, backup.Write(t.Context(), n.Dir, file))
	writing.Wait()
	nodetest.Refused(t, backup.Write(t.Context(), n.Dir, file), refusal.InvalidArguments)
	_, err := backup.Restore(t.Context(), file, n.Dir, "")
	nodetest.Refused(t, err, refusal.InvalidArguments)

	stores := []string{""}
	if server := os.Getenv("EDOCS_TEST_STORE"); server != "" {
		stores = append(stores, storetest.Schema(t, server))
	}
	for _, postgres := range stores {
		n.Stop()
		must(t, os.RemoveAll(n.Dir))
		_, err := backup.Restore(t.Context(), file, n.Dir, postgres)
		must(t, err)
		n.Restart()

		if n.Store.Shared() != (postgres != "") {
			t.Errorf("restored into %q, and the store is shared: %v", postgres, n.Store.Shared())
		}
		if got := agent.Get(published, "identity@1", "{}"); string(got.Rows) != `[["Avery","engineering"]]` {
			t.Errorf("the published result is %s", got.Rows)
		}
		nodetest.Do(t, n.Audit.Verify, audit.Head{})
		rules, added := nodetest.Do(t, n.ListRules, store.Page{}), nodetest.Do(t, n.Audit.List, audit.Filter{Action: "rule.add", Limit: 1000})
		if len(rules) != len(added) {
			t.Errorf("%d rules and %d records of them: the copy is not of one moment", len(rules), len(added))
		}
		for _, f := range nodetest.Do(t, n.Doctor, node.None{}) {
			if f.Status == node.Broken {
				t.Errorf("%+v", f)
			}
		}
		if postgres != "" {
			dir := filepath.Join(t.TempDir(), "second")
			if _, err := backup.Restore(t.Context(), file, dir, postgres); err == nil || !strings.Contains(err.Error(), "not empty") {
				t.Errorf("restoring over a store in use: %v", err)
			}
		}
	}

	whole, err := os.ReadFile(file)
	must(t, err)
	damaged := append([]byte{}, whole...)
	damaged[200] ^= 0xff
	for _, bad := range [][]byte{whole[:len(whole)/2], damaged, []byte("not a backup")} {
		dir := filepath.Join(t.TempDir(), "node")
		must(t, os.WriteFile(file, bad, 0o600))
		_, err := backup.Restore(t.Context(), file, dir, "")
		nodetest.Refused(t, err, refusal.InvalidArguments)
		if _, err := os.Stat(dir); err == nil {
			t.Error("a failed restore left its folder")
		}
	}
}
