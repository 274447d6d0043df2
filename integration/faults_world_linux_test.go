//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
)

// A world is three organisations and a gateway. Whatever calls a node or a
// database goes through a link.
//
//   - Alice serves a CSV file, and keeps an SQLite store on a small disk.
//   - Bob serves a PostgreSQL table from two replicas, with a PostgreSQL store.
//   - Carol is the second controller of Alice's file. She shares a small disk with the gateway.
//
// Each has agents.
type world struct {
	t                 *testing.T
	alice, bob, carol *owner
	orders, ledger    *origin
	nodes             []*service
	gateway           *service
	agents            []*worldAgent
	assistants        []*assistant
	users             []user
	outages           []outage

	acknowledged
	faults, calls, failures tally
}

// An owner is an organisation with a node.
type owner struct {
	tenant
	store string // with no link between
}

// An origin is a document of orders.
type origin struct {
	dataflow.Document
	table       string
	controllers []*owner // the first serves it, and is its Sentinel
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, acknowledged: acknowledged{heads: map[*owner]string{}}}
	db, first, second := newDatabase(t), newDisk(t, "alice"), newDisk(t, "carol and the gateway")
	storeLink, sourceLink := newLink(t, "bob's store", db.port), newLink(t, "bob's source", db.port)
	w.outages = append(append(storeLink.outages(), sourceLink.outages()...), db.outage())
	db.withLedger(t)

	homes := []string{"alice", "bob", "carol"}
	var everyone []string
	for i := range *faultsAgents {
		everyone = append(everyone, fmt.Sprintf(`"aauth:agent%d@%s.localhost"`, i, homes[i%3]))
	}
	groups := fmt.Sprintf("groups: {everyone: [%s]}\n", strings.Join(everyone, ", "))
	const roles = "roles: {analyst: {tables: {%s: {allow: [id, amount]}}}}\n"
	orders, ledger := writeOrders(t), databaseURL(sourceLink.port, "shop")
	w.alice = w.serve("alice", groups+fmt.Sprintf("sources: {orders: {file: %q}}\n"+roles, orders, "orders"), filepath.Join(first.dir, "alice"))
	w.bob = w.serve("bob", groups+fmt.Sprintf("store: %q\nsources: {shop: {url: %q}}\n"+roles, databaseURL(storeLink.port, "postgres"), ledger, "ledger"), t.TempDir(), t.TempDir())
	w.bob.store = databaseURL(db.port, "postgres")
	w.carol = w.serve("carol", groups, filepath.Join(second.dir, "carol"))
	w.outages = append(w.outages, first.outage(w.nodes[0]), second.outage(w.nodes[len(w.nodes)-1]))
	for _, o := range w.owners() {
		for _, other := range w.owners() {
			if other != o {
				edocs(t, "peer", "add", other.url, "--dir", o.dir)
			}
		}
	}
	w.orders, w.ledger = w.share(orders, "orders", w.alice, w.carol), w.share(ledger, "ledger", w.bob)
	w.alice.allow(t, "--doc", "orders", "--function", "identity@1") // which Carol does not
	w.carol.allow(t, "--doc", w.orders.String(), "--function", "pick@1", "--any-args")

	var viaGateway []bearer
	w.gateway, viaGateway = serveGateway(t, filepath.Join(second.dir, "gateway"), []tenant{w.alice.tenant, w.bob.tenant})
	for i, o := range []*origin{w.orders, w.ledger} {
		direct := bearer{o.controllers[0].url, analyticsAddKey(t, o.controllers[0].dir).Key}
		w.users = append(w.users, w.analyst("query a node", direct, o), w.analyst("query through the gateway", viaGateway[i], o), w.administrator(o))
		node, gateway := oauthRoute{issuer: direct.url}, oauthRoute{viaGateway[i].url, o.controllers[0].id}
		w.users = append(w.users, w.refresher("avery", node, o), w.refresher("casey", gateway, o), w.outliver("mallory", gateway, o))
	}
	for i := range *faultsAgents {
		a := newWorldAgent(t, fmt.Sprint("agent", i), w.owners()[i%3].dir, i%2 == 0)
		w.agents, w.users = append(w.agents, a), append(w.users, w.agentUser(a))
	}
	return w
}

func (w *world) owners() []*owner { return []*owner{w.alice, w.bob, w.carol} }

// serve starts a replica in each folder.
func (w *world) serve(name, config string, dirs ...string) *owner {
	ports := make([]int, len(dirs))
	for i := range ports {
		ports[i] = freePort(w.t)
	}
	l := newLink(w.t, name, ports...)
	w.outages = append(w.outages, l.outages()...)
	url := fmt.Sprintf("http://%s.localhost:%d", name, l.port)
	for i, dir := range dirs {
		writeIn(w.t, dir, "edocs.yaml", config)
		w.nodes = append(w.nodes, startService(w.t, fmt.Sprint(name, i), ports[i], "serve", "--dir", dir, "--url", url, "--listen", fmt.Sprint("127.0.0.1:", ports[i])))
	}
	return &owner{tenant: tenant{name, url, dirs[0]}, store: filepath.Join(dirs[0], "edocs.db")}
}

// share makes a document that every agent may query, and pass its results on.
func (w *world) share(source, table string, controllers ...*owner) *origin {
	t, dir := w.t, controllers[0].dir
	args := []string{"doc", "add", source, "--table", table, "--dir", dir, "--json"}
	for _, c := range controllers[1:] {
		args = append(args, "--controller", c.url)
	}
	var added struct{ URI dataflow.Document }
	nodetest.Must(t, json.Unmarshal(edocs(t, args...), &added))
	edocs(t, "function", "add", "pick@1", "--dir", dir, "--description", "One order", "--sql", "SELECT id, amount FROM document WHERE id = $id",
		"--schema", `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`)
	for _, c := range controllers {
		c.allow(t, "--doc", added.URI.String(), "--function", "query_table@1", "--any-args")
		c.allow(t, "--descendants-of", added.URI.String(), "--function", "identity@1")
	}
	return &origin{added.URI, table, controllers}
}

func (o *owner) allow(t *testing.T, flags ...string) {
	t.Helper()
	edocs(t, append([]string{"rule", "add", "--dir", o.dir, "--to", "everyone"}, flags...)...)
}

// withLedger makes the database "shop" with a table of orders, and returns its URL.
func (d database) withLedger(t *testing.T) string {
	runSQL(t, databaseURL(d.port, "postgres"), "CREATE DATABASE shop")
	runSQL(t, databaseURL(d.port, "shop"), fmt.Sprintf(`CREATE TABLE ledger (id INTEGER PRIMARY KEY, amount INTEGER);
		INSERT INTO ledger SELECT id, 7 * id FROM generate_series(0, %d) id; ANALYZE`, orderCount-1))
	return databaseURL(d.port, "shop")
}

func runSQL(t *testing.T, url, statements string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	nodetest.Must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statements)
	nodetest.Must(t, err)
}
