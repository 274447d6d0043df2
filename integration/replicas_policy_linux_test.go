//go:build integration

package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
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
	serves(0) // which puts an earlier edit by hand in force
	before := p.policyText(t, 0)
	write("# A copy.\n" + before)
	serves(1)

	// With an edit of its own, it is neither overwritten nor brings back what was denied meanwhile.
	diverged := before + "groups: {team: []}\n"
	write(before + "groups: {team: [\n") // the owner is still typing
	edocs(t, "policy", "deny", "orders.region", "--dir", p.dirs[0])
	nodetest.Refused(t, ask(1, "region"), refusal.Unavailable)
	write(diverged)
	refuses(1)
	serves(0)
	if got := p.policyText(t, 1); got != diverged {
		t.Errorf("its file became:\n%s", got)
	}

	edocs(t, "doctor", "--enforce-policy", "--dir", p.dirs[1])
	nodetest.Must(t, errors.Join(ask(0, "region"), ask(1, "region")))
	edocs(t, "policy", "deny", "orders.region", "--dir", p.dirs[0])
	nodetest.Refused(t, ask(1, "region"), refusal.Denied)

	nodetest.Must(t, renameio.Symlink(shared, p.policyFile(1)))
	edocs(t, "policy", "allow", "orders.region", "--dir", p.dirs[1])
	nodetest.Must(t, errors.Join(ask(0, "region"), ask(1, "region")))
}

func TestReplicasWithFilesOfTheirOwn(t *testing.T) {
	t.Parallel()
	p := newPair(t, func(file, to string) error {
		text, err := os.ReadFile(file)
		// Their stores are spelt differently, as they may be on two machines.
		return errors.Join(err, os.WriteFile(to, bytes.Replace(text, []byte("?"), []byte("?application_name="+filepath.Base(filepath.Dir(to))+"&"), 1), 0o600))
	})
	ask := func(replica int, column string) (err error) {
		p.at(replica, func() { _, err = p.analyst.query(t.Context(), "SELECT "+column+" FROM orders") })
		return err
	}
	p.testUpload(t)
	columns := []string{"region", "amount"}
	for round := range 6 {
		var together sync.WaitGroup
		for i, column := range columns {
			together.Go(func() { edocs(t, "policy", []string{"deny", "allow"}[round%2], "orders."+column, "--dir", p.dirs[i]) })
		}
		together.Wait()
		for i := range 4 {
			if err, want := ask(i%2, columns[i/2]), []refusal.Code{refusal.Denied, ""}[round%2]; refusal.CodeOf(err) != want || want == "" && err != nil {
				t.Fatalf("in round %d, replica %d answers %v for %s", round, i%2, err, columns[i/2])
			}
		}
	}

	// A file that is lost, emptied or deployed afresh is no edit.
	whole, own := p.policyText(t, 0), p.policyText(t, 1)
	storeOnly := regexp.MustCompile(`(?m)^store: .*\n`).FindString(own)
	for _, change := range []func() error{
		func() error { return os.Remove(p.policyFile(1)) },
		func() error { return renameio.WriteFile(p.policyFile(1), nil, 0o600) },
	} {
		nodetest.Must(t, errors.Join(change(), ask(1, "region"), ask(0, "region")))
		if got := p.policyText(t, 0); got != whole {
			t.Fatalf("the other's file became:\n%s", got)
		}
	}
	nodetest.Must(t, renameio.WriteFile(p.policyFile(1), []byte(storeOnly), 0o600))
	nodetest.Refused(t, ask(1, "region"), refusal.Unavailable)
	// With no note, it is a new replica's.
	nodetest.Must(t, errors.Join(os.Remove(filepath.Join(p.dirs[1], ".edocs.yaml.agreed")), ask(1, "region"), ask(0, "region")))
	if got := p.policyText(t, 1); !strings.Contains(got, "roles:") || !strings.Contains(got, storeOnly) {
		t.Errorf("a file that only named the store became:\n%s", got)
	}

	// An edit by hand reaches the other, comments and all, though no call is made.
	const edit = "# By hand.\ngroups: {team: []}\n"
	nodetest.Must(t, renameio.WriteFile(p.policyFile(0), []byte(p.policyText(t, 0)+edit), 0o600))
	nodetest.Must(t, eventually(t.Context(), func(context.Context) error {
		if text := p.policyText(t, 1); !strings.Contains(text, edit) || !strings.Contains(text, "application_name="+filepath.Base(p.dirs[1])) {
			return fmt.Errorf("the other has:\n%s", text)
		}
		return nil
	}))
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

	// A copy of the whole folder follows, once the first is edited while stopped.
	copied := folder()
	nodetest.Must(t, errors.Join(os.Remove(filepath.Join(first, "control.sock")), os.CopyFS(copied, os.DirFS(first))))
	writeIn(t, first, "edocs.yaml", policy(store, "id"))
	wantReady(first, http.StatusOK)
	wantReady(copied, http.StatusOK)
	if out, err := command(t, binary, "query", "SELECT region FROM orders", "--dir", copied).CombinedOutput(); err == nil || !strings.Contains(string(out), "region") {
		t.Errorf("the copy gave %v:\n%s", err, out)
	}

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
