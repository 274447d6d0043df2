//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/oauth/oauthtest"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A pair is two replicas of the node "bob", behind a balancer that sends each
// request to the next one that is ready, and never sends one twice.
type pair struct {
	url      string
	dirs     [2]string
	replicas [2]*service
	ready    [2]atomic.Bool
	turn     atomic.Int64
	pinned   atomic.Int32 // one more than the replica that gets every request

	source  string
	orders  dataflow.Document
	agents  []*worldAgent // of bob's two folders, then of the peer
	analyst bearer
}

// newPair gives each replica its edocs.yaml with share, as with [os.Symlink].
func newPair(t *testing.T, share func(file, to string) error) *pair {
	p, ports := &pair{}, []int{freePort(t), freePort(t)}
	balancer := httptest.NewServer(&httputil.ReverseProxy{Transport: &http.Transport{}, Rewrite: func(r *httputil.ProxyRequest) {
		i := int(p.turn.Add(1) % 2)
		if pinned := p.pinned.Load(); pinned > 0 {
			i = int(pinned - 1)
		} else if !p.ready[i].Load() {
			i = 1 - i
		}
		r.Out.URL.Scheme, r.Out.URL.Host = "http", fmt.Sprint("127.0.0.1:", ports[i])
	}})
	t.Cleanup(balancer.Close)
	p.url = strings.Replace(balancer.URL, "127.0.0.1", "bob.localhost", 1)

	// They start together on an empty store, so each tries to make it, the node's key and the file's document.
	db := newDatabase(t)
	p.source = db.withLedger(t)
	config, orders := writeIn(t, t.TempDir(), "edocs.yaml", fmt.Sprintf("store: %q\n", databaseURL(db.port, "postgres"))), writeOrders(t)
	for i, port := range ports {
		p.dirs[i] = t.TempDir()
		nodetest.Must(t, os.Chmod(p.dirs[i], 0o700))
		nodetest.Must(t, share(config, filepath.Join(p.dirs[i], "edocs.yaml")))
		p.replicas[i] = newService(t, fmt.Sprint("bob", i), port, "serve", orders, p.source,
			"--dir", p.dirs[i], "--url", p.url, "--listen", fmt.Sprint("127.0.0.1:", port), "--drain", "2s")
	}
	for i, replica := range p.replicas {
		replica.awaitReady()
		p.ready[i].Store(true)
		go func() {
			for pause(t.Context(), 100*time.Millisecond) {
				p.ready[i].Store(replica.ready(t.Context()))
			}
		}()
	}

	peerDir := t.TempDir()
	edocs(t, "peer", "add", serveNamed(t, peerDir, "alice", freePort(t)), "--dir", p.dirs[0])
	edocs(t, "peer", "add", p.url, "--dir", peerDir)
	var docs []struct{ URI dataflow.Document }
	nodetest.Must(t, json.Unmarshal(edocs(t, "doc", "list", "--json", "--dir", p.dirs[1]), &docs))
	if len(docs) != 1 {
		t.Fatalf("one file became the documents %v", docs)
	}
	p.orders, p.analyst = docs[0].URI, bearer{p.url, analyticsAddKey(t, p.dirs[0]).Key}
	for i, dir := range []string{p.dirs[0], p.dirs[1], peerDir} {
		p.agents = append(p.agents, newWorldAgent(t, fmt.Sprint("agent", i), dir, true))
	}
	for _, to := range []string{"*@bob.localhost", "*@alice.localhost"} {
		edocs(t, "rule", "add", "--dir", p.dirs[0], "--to", to, "--doc", "orders", "--function", "query_table@1", "--any-args")
		edocs(t, "rule", "add", "--dir", p.dirs[1], "--to", to, "--descendants-of", "orders", "--function", "identity@1")
	}
	return p
}

// at has one replica serve all that fn asks.
func (p *pair) at(replica int, fn func()) {
	p.pinned.Store(int32(replica + 1))
	defer p.pinned.Store(0)
	fn()
}

func (p *pair) signIn(t *testing.T) *oauthtest.Browser {
	browser := oauthtest.NewBrowser(t)
	browser.Submit(browser.Open(strings.TrimSpace(string(edocs(t, "login", "--dir", p.dirs[0])))))
	return browser
}

// get has an agent fetch the amount of one order.
func (p *pair) get(ctx context.Context, a *worldAgent, order int) (id string, err error) {
	got, err := a.invoke(ctx, p.orders, "query_table@1", taggedArguments("", order))
	return got.ID, wantRows(got.Page, err, fmt.Sprintf(`[[%d,""]]`, 7*order))
}

func TestNodeReplicas(t *testing.T) {
	t.Parallel()
	p := newPair(t, os.Symlink)
	t.Run("a consent begun on one ends on the other", p.testConsent)
	t.Run("both serve what is published", p.testPublishing)
	t.Run("both serve what is uploaded", p.testUpload)
	t.Run("a use limit holds", p.testUseLimit)
	t.Run("a grant runs once", p.testSingleUse)
	t.Run("a slow call is awaited on the other", p.testSlowCall)
	t.Run("refresh tokens rotate", p.testRefresh)
	t.Run("a rolling restart fails no call", p.testRollingRestart)
	t.Run("edits of the shared policy fail no call", p.testEdits)
	t.Run("a copy of the policy follows, or serves nothing", p.testOtherPolicy)
	t.Run("what is withdrawn at one stops at both", p.testWithdrawal)
	edocs(t, "audit", "verify", "--dir", p.dirs[1])
}

func (p *pair) testConsent(t *testing.T) {
	host, browser := hostBridge(t, edocs(t, "agent", "add", "asking", "--json", "--dir", p.dirs[0]), nil), p.signIn(t)
	ref, err := host.Find(t.Context(), "bob", "orders")
	nodetest.Must(t, err)
	for first := range 2 {
		var page oauthtest.Page
		p.at(first, func() {
			_, err := host.Invoke(t.Context(), ref, "query_table@1", taggedArguments("", 3))
			nodetest.Refused(t, err, refusal.ConsentRequired)
			page = browser.Open(regexp.MustCompile(`http://\S+`).FindString(err.Error()))
		})
		p.at(1-first, func() {
			browser.Submit(page, "decision", "approve")
			got, err := host.Invoke(t.Context(), ref, "query_table@1", taggedArguments("", 3))
			nodetest.Must(t, wantRows(got.Page, err, `[[21,""]]`))
		})
	}
}

func (p *pair) testPublishing(t *testing.T) {
	for at, publisher := range p.agents[:2] {
		id, err := p.get(t.Context(), publisher, at)
		nodetest.Must(t, err)
		var published dataflow.Document
		p.at(at, func() { published, err = publisher.publish(t.Context(), id, "") })
		nodetest.Must(t, err)
		for _, a := range p.agents {
			// An agent's list of providers is a file, which its own replica keeps current.
			soon, cancel := context.WithTimeout(t.Context(), 15*time.Second)
			defer cancel()
			nodetest.Must(t, eventually(soon, func(ctx context.Context) error { _, err := a.find(ctx, published); return err }))
			for replica := range 2 {
				p.at(replica, func() {
					got, err := a.invoke(t.Context(), published, "identity@1", "{}")
					nodetest.Must(t, wantRows(got.Page, err, fmt.Sprintf(`[[%d,""]]`, 7*at)))
				})
			}
		}
	}
}

func (p *pair) testUpload(t *testing.T) {
	browser, a := p.signIn(t), p.agents[2]
	for first := range 2 {
		table := fmt.Sprint("stock", first)
		p.at(first, func() {
			form := "--cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"" + table + ".csv\"\r\n\r\nid,units\n1,40\n2,2\n\r\n--cut--\r\n"
			if page := browser.Do(http.MethodPost, p.url+"/documents/upload", form, http.Header{"Content-Type": {"multipart/form-data; boundary=cut"}}); page.Status != http.StatusOK {
				t.Fatalf("the upload got %d %s", page.Status, page.Body)
			}
		})
		var rule struct{ Document dataflow.Document }
		nodetest.Must(t, json.Unmarshal(edocs(t, "rule", "add", "--json", "--dir", p.dirs[first], "--to", string(a.ID), "--doc", table, "--function", "identity@1"), &rule))
		for _, replica := range []int{1 - first, first} {
			p.at(replica, func() {
				// Each way of asking is once the first that the other replica hears of the file.
				asks := []func(){func() {
					got, err := a.invoke(t.Context(), rule.Document, "identity@1", "{}")
					nodetest.Must(t, wantRows(got.Page, err, "[[1,40],[2,2]]"))
				}, func() {
					page, err := p.analyst.query(t.Context(), "SELECT max(units) FROM "+table)
					nodetest.Must(t, wantRows(page, err, "[[40]]"))
				}}
				asks[first]()
				asks[1-first]()
			})
		}
	}
}

func (p *pair) testUseLimit(t *testing.T) {
	const limit = 5
	edocs(t, "function", "add", "one@1", "--dir", p.dirs[0], "--description", "One order", "--sql", "SELECT amount FROM document WHERE id = 1")
	edocs(t, "rule", "add", "--dir", p.dirs[1], "--to", "*@bob.localhost", "--doc", "orders", "--function", "one@1", "--max-uses", fmt.Sprint(limit))
	var agents []*worldAgent
	for i := range 4 {
		agents = append(agents, newWorldAgent(t, fmt.Sprint("racing", i), p.dirs[i%2], true))
	}
	var served atomic.Int32
	var together sync.WaitGroup
	for _, a := range agents {
		together.Go(func() {
			for range 4 {
				if _, err := a.invoke(t.Context(), p.orders, "one@1", "{}"); err == nil {
					served.Add(1)
				} else if unlessDisallowed(err) != nil {
					t.Error(err)
				}
			}
		})
	}
	if together.Wait(); served.Load() != limit {
		t.Errorf("a rule of %d uses served %d calls", limit, served.Load())
	}
}

func (p *pair) testSingleUse(t *testing.T) {
	a := p.agents[2]
	_, err := p.get(t.Context(), a, 1) // which has its person's consent remembered
	nodetest.Must(t, err)
	const grants = 10
	for i := range grants {
		got, err := a.presentOften(t.Context(), p.url, p.orders, taggedArguments("single-use", i))
		if len(got) != 4 || len(slices.Compact(got)) != 1 {
			t.Errorf("one grant gave %v, %v", got, err)
		}
	}
	if runs := strings.Count(string(edocs(t, "audit", "--action", "invoke", "--json", "--dir", p.dirs[0])), "single-use"); runs != grants {
		t.Errorf("%d grants ran %d times", grants, runs)
	}
}

// The call outlasts the time after which a silent one is taken for dead.
func (p *pair) testSlowCall(t *testing.T) {
	a := p.agents[2]
	var ledger struct{ URI dataflow.Document }
	nodetest.Must(t, json.Unmarshal(edocs(t, "doc", "add", p.source, "--dir", p.dirs[0], "--json"), &ledger))
	edocs(t, "rule", "add", "--dir", p.dirs[0], "--to", string(a.ID), "--doc", "ledger", "--function", "query_table@1", "--any-args")
	_, err := a.invoke(t.Context(), ledger.URI, "query_table@1", taggedArguments("", 1))
	nodetest.Must(t, err)

	conn, err := pgx.Connect(t.Context(), p.source)
	nodetest.Must(t, err)
	time.AfterFunc(8*time.Second, func() { conn.Close(t.Context()) })
	_, err = conn.Exec(t.Context(), "BEGIN; LOCK TABLE ledger")
	nodetest.Must(t, err)
	if got, err := a.presentOften(t.Context(), p.url, ledger.URI, taggedArguments("", 2)); len(got) != 4 || len(slices.Compact(got)) != 1 {
		t.Errorf("one grant gave %v, %v", got, err)
	}
}

func (p *pair) testRefresh(t *testing.T) {
	browser, app := p.signIn(t), oauthtest.NewApp(t, p.url)
	works := func(tokens oauthtest.Reply) (replicas int) {
		for replica := range 2 {
			p.at(replica, func() {
				if _, err := (bearer{p.url, tokens.Access}).query(t.Context(), "SELECT 1"); err == nil {
					replicas++
				}
			})
		}
		return replicas
	}
	flow := app.Begin()
	var page oauthtest.Page
	var first, second, replayed oauthtest.Reply
	p.at(0, func() { page = browser.Open(flow.URL) })
	p.at(1, func() { page = browser.Submit(page, "decision", "allow") })
	p.at(0, func() { first = flow.Finish(page) })
	p.at(1, func() { second = app.Refresh(first.Refresh) })
	if works(second) != 2 {
		t.Fatalf("the refresh gave %s", second.Body)
	}
	p.at(0, func() { replayed = app.Refresh(first.Refresh) })
	if replayed.Error != "invalid_grant" || works(second) != 0 {
		t.Errorf("a replay got %s, and the grant works on %d replicas", replayed.Body, works(second))
	}

	session := oauthRoute{issuer: p.url}.connect(t, browser)
	var renewed atomic.Int32
	var together sync.WaitGroup
	for range 6 {
		together.Go(func() {
			if session.Refresh(session.Tokens.Refresh).Access != "" {
				renewed.Add(1)
			}
		})
	}
	if together.Wait(); renewed.Load() != 1 {
		t.Errorf("one refresh token was good %d times", renewed.Load())
	}
}

func (p *pair) testWithdrawal(t *testing.T) {
	key := analyticsAddKey(t, p.dirs[0])
	for _, withdrawn := range []struct {
		by   []string
		call func() error
	}{
		{[]string{"key", "revoke", key.ID}, func() error { _, err := (bearer{p.url, key.Key}).query(t.Context(), "SELECT 1"); return err }},
		{[]string{"policy", "deny", "orders.region"}, func() error { _, err := p.analyst.query(t.Context(), "SELECT region FROM orders"); return err }},
		{[]string{"agent", "revoke", "agent1"}, func() error { _, err := p.get(t.Context(), p.agents[1], 1); return err }},
		{[]string{"doc", "revoke", "orders"}, func() error { _, err := p.get(t.Context(), p.agents[2], 1); return err }},
	} {
		var before, after [2]error
		for replica := range 2 {
			p.at(replica, func() { before[replica] = withdrawn.call() })
		}
		edocs(t, append(withdrawn.by, "--dir", p.dirs[0])...)
		for replica := range 2 {
			p.at(replica, func() { after[replica] = withdrawn.call() })
		}
		if errors.Join(before[:]...) != nil || slices.Contains(after[:], nil) {
			t.Errorf("%s: before it, the replicas answered %v; after it, %v", withdrawn.by, before, after)
		}
	}
}

// keepCalling has every kind of caller work, and fails the test if one cannot, until stop is called.
func (p *pair) keepCalling(t *testing.T) (stop func()) {
	connected := bearer{p.url, oauthRoute{issuer: p.url}.connect(t, p.signIn(t)).Tokens.Access}
	var calls []func(n int) error
	for _, b := range []bearer{p.analyst, connected} {
		calls = append(calls, func(n int) error {
			page, err := b.query(t.Context(), fmt.Sprint("SELECT amount FROM orders WHERE id = ", n))
			return wantRows(page, err, fmt.Sprintf("[[%d]]", 7*n))
		})
	}
	for _, a := range p.agents {
		calls = append(calls, func(n int) error {
			id, err := p.get(t.Context(), a, n)
			if err == nil && n%3 == 0 {
				_, err = a.publish(t.Context(), id, "identity@1")
			}
			return err
		})
	}
	calling, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	var made atomic.Int32
	for _, call := range calls {
		callers.Go(func() {
			for pause(calling, 10*time.Millisecond) {
				if err := call(int(made.Add(1)) % orderCount); err != nil {
					t.Error(err)
				}
			}
		})
	}
	return func() { cancel(); callers.Wait(); t.Logf("%d calls", made.Load()) }
}

func (p *pair) testRollingRestart(t *testing.T) {
	defer p.keepCalling(t)()
	for i, replica := range p.replicas {
		if !replica.end(syscall.SIGTERM) {
			t.Fatal("a replica was not running")
		}
		nodetest.Must(t, eventually(t.Context(), func(ctx context.Context) error {
			if !replica.ready(ctx) || !p.ready[i].Load() {
				return errors.New("the replica is not back")
			}
			return nil
		}))
	}
	time.Sleep(500 * time.Millisecond) // for calls to reach the one that came back last
}
