//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store/storetest"
)

func (p *pair) policyFile(replica int) string { return filepath.Join(p.dirs[replica], "edocs.yaml") }

func (p *pair) policyText(t *testing.T, replica int) string {
	text, err := os.ReadFile(p.policyFile(replica))
	nodetest.Must(t, err)
	return string(text)
}

func (p *pair) testEdits(t *testing.T) {
	shared, err := filepath.EvalSymlinks(p.policyFile(0))
	nodetest.Must(t, err)
	defer p.keepCalling(t)()
	for i := range 4 {
		edocs(t, "policy", []string{"deny", "allow"}[i%2], "orders.region", "--dir", p.dirs[i/2])
	}
	text := p.policyText(t, 0)
	for i := range 40 {
		// By hand, some faster than a replica looks, and some that cannot be read.
		edited := fmt.Sprintf("%sgroups: {team%d: [\"aauth:agent0@bob.localhost\"]}\n", text, i)
		if i == 20 {
			time.Sleep(3 * time.Second) // until both have the same last good file
			edited += "misspelt: true\n"
		}
		nodetest.Must(t, renameio.WriteFile(shared, []byte(edited), 0o600))
		time.Sleep(time.Duration(i%5) * 20 * time.Millisecond)
	}
	nodetest.Must(t, renameio.WriteFile(shared, []byte(text), 0o600))
}

func (p *pair) testOtherPolicy(t *testing.T) {
	const refused = "not the policy in force"
	shared, err := filepath.EvalSymlinks(p.policyFile(0))
	nodetest.Must(t, err)
	ask := func(replica int, column string) (err error) {
		p.at(replica, func() { _, err = p.analyst.query(t.Context(), "SELECT "+column+" FROM orders") })
		return err
	}
	serves := func(replica int) {
		t.Helper()
		if err := ask(replica, "id"); err != nil || !p.replicas[replica].ready(t.Context()) {
			t.Fatalf("replica %d is not ready, or answers %v", replica, err)
		}
	}
	refuses := func(replica int) {
		t.Helper()
		var invoked error
		p.at(replica, func() { _, invoked = p.get(t.Context(), p.agents[2], 1) })
		for _, err := range []error{ask(replica, "region"), invoked} {
			if nodetest.Refused(t, err, refusal.Unavailable); !strings.Contains(err.Error(), refused) {
				t.Errorf("the refusal is %v", err)
			}
		}
		if p.replicas[replica].ready(t.Context()) {
			t.Errorf("replica %d is ready", replica)
		}
		for _, args := range [][]string{{"doctor"}, {"query", "SELECT region FROM orders"}, {"policy", "deny", "orders.id"}} {
			if out, err := command(t, binary, append(args, "--dir", p.dirs[replica])...).CombinedOutput(); err == nil || !strings.Contains(string(out), refused) {
				t.Errorf("%s gave %v:\n%s", args, err, out)
			}
		}
	}
	write := func(text string) { nodetest.Must(t, renameio.WriteFile(p.policyFile(1), []byte(text), 0o600)) }

	// A copy serves while it says the same.
	before := p.policyText(t, 0)
	write("# A copy.\n" + before)
	serves(1)

	edocs(t, "policy", "deny", "orders.region", "--dir", p.dirs[0])
	refuses(1)
	nodetest.Refused(t, ask(0, "region"), refusal.Denied)

	// An edit of the stale copy does not bring the column back.
	write(before + "groups: {team: []}\n")
	refuses(1)
	serves(0)

	write(p.policyText(t, 0))
	serves(1)
	nodetest.Refused(t, ask(1, "region"), refusal.Denied)

	// An edit by hand reaches the other, though no call is made.
	write(p.policyText(t, 0) + "groups: {team: []}\n")
	nodetest.Must(t, eventually(t.Context(), func(ctx context.Context) error {
		if p.replicas[0].ready(ctx) {
			return errors.New("the other replica is still ready")
		}
		return nil
	}))
	refuses(0)

	edocs(t, "doctor", "--enforce-policy", "--dir", p.dirs[0])
	serves(0)
	refuses(1)

	nodetest.Must(t, renameio.Symlink(shared, p.policyFile(1)))
	edocs(t, "policy", "allow", "orders.region", "--dir", p.dirs[1])
	nodetest.Must(t, errors.Join(ask(0, "region"), ask(1, "region")))
}

func TestThePolicyInForceAcrossRestarts(t *testing.T) {
	t.Parallel()
	server, orders := need(t, "EDOCS_TEST_POSTGRES"), writeOrders(t)
	policy := func(store, columns string) string {
		return fmt.Sprintf("store: %q\nsources: {orders: {file: %q}}\nroles: {analyst: {tables: {orders: {allow: [%s]}}}}\n", store, orders, columns)
	}
	wantReady := func(dir string, want int) {
		t.Helper()
		port := freePort(t)
		cmd := command(t, binary, "serve", "--dir", dir, "--url", "https://data.example", "--listen", fmt.Sprint("127.0.0.1:", port))
		start(t, cmd)
		awaitPort(t, port)
		if status, why := fetchStatus(t, &http.Client{}, fmt.Sprintf("http://127.0.0.1:%d/readyz", port)); status != want {
			t.Errorf("/readyz is %d %s", status, why)
		}
		nodetest.Must(t, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()))
	}
	folder := func() string { return filepath.Join(t.TempDir(), "node") }
	store, first := storetest.Schema(t, server), folder()
	writeIn(t, first, "edocs.yaml", policy(store, "id, region"))
	wantReady(first, http.StatusOK)

	// A copy of the whole folder is as stale as any, once the first is edited while stopped.
	copied := folder()
	nodetest.Must(t, errors.Join(os.Remove(filepath.Join(first, "control.sock")), os.CopyFS(copied, os.DirFS(first))))
	writeIn(t, first, "edocs.yaml", policy(store, "id"))
	wantReady(first, http.StatusOK)
	wantReady(copied, http.StatusServiceUnavailable)

	deployed := folder()
	writeIn(t, deployed, "edocs.yaml", policy(store, "id, amount"))
	wantReady(deployed, http.StatusServiceUnavailable)
	edocs(t, "doctor", "--enforce-policy", "--dir", deployed)
	wantReady(deployed, http.StatusOK)

	// A node that goes to SQLite and back brings the policy that it has by then.
	there, back, files := folder(), folder(), t.TempDir()
	edocs(t, "backup", filepath.Join(files, "1.zip"), "--dir", deployed)
	edocs(t, "restore", filepath.Join(files, "1.zip"), "--dir", there)
	edocs(t, "policy", "deny", "orders.amount", "--dir", there)
	edocs(t, "backup", filepath.Join(files, "2.zip"), "--dir", there)
	edocs(t, "restore", filepath.Join(files, "2.zip"), "--dir", back, "--store", storetest.Schema(t, server))
	wantReady(back, http.StatusOK)
}
