//go:build integration

package integration

import (
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/node/nodetest"
)

// A node remembers the keys that it has seen, and commands run in other processes.
func TestARunningNodeObeysKeyCommandsAtOnce(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), freePort(t)
	url := serveNamed(t, dir, "alice", port, writeOrders(t))
	awaitPort(t, port)
	for range 2 {
		key := analyticsAddKey(t, dir)
		ask := func() error {
			_, err := bearer{url, key.Key}.query(t.Context(), "SELECT count(*) FROM orders")
			return err
		}
		nodetest.Must(t, ask())
		edocs(t, "key", "revoke", key.Key, "--dir", dir)
		if err := ask(); err == nil || !strings.Contains(err.Error(), "HTTP 401") {
			t.Errorf("a revoked key got %v", err)
		}
	}
	if listed := string(edocs(t, "key", "list", "--dir", dir)); strings.Count(listed, "revoked") != 2 {
		t.Errorf("the list is:\n%s", listed)
	}
}
