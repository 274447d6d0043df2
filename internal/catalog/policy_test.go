package catalog_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func TestStarterPolicy(t *testing.T) {
	o := newOwner(t)
	o.must(o.serve(o.file("staff.csv", staff)).Prepare(t.Context()))
	const want = `
sources:
  staff: {file: DATA/staff.csv}
roles:
  admin:
    tables:
      staff:
        allow: [id, name, email, region, salary]
  analyst:
    tables:
      staff:
        allow: [id, region]
        mask: [name]
        hash: [email]
        deny: [salary]
`
	if got := o.configured(); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestStarterPolicyLooksPastTheFirstRows(t *testing.T) {
	o := newOwner(t)
	var text strings.Builder
	text.WriteString("id,x,y\n")
	for i := range 5000 {
		x, y := "", "none"
		if i == 1234 {
			x = "alice@example.com"
		} else if i > 4900 {
			y = "bob@example.com"
		}
		fmt.Fprintf(&text, "%d,%s,%s\n", i, x, y)
	}
	o.must(o.serve(o.file("log.csv", text.String())).Prepare(t.Context()))
	if got := o.configured(); !strings.Contains(got, "hash: [x, y]") {
		t.Errorf("got\n%s", got)
	}
}

func TestBothEndsOfAKeyAreHashed(t *testing.T) {
	o := newOwner(t)
	s := o.serve(o.database("sqlite3", "app.db", `
		CREATE TABLE users (username TEXT PRIMARY KEY); CREATE TABLE posts (x TEXT REFERENCES users (username));
		INSERT INTO users VALUES ('zed'); INSERT INTO posts VALUES ('zed')`))
	s.want("analyst", "SELECT count(*) FROM posts JOIN users ON x = username", "[[1]]")
}

const regional = `
sources:
  staff: {file: DATA/staff.csv}
roles:
  r:
    tables:
      staff: {allow: [id, salary], rows: region = $region}
`

func TestEditsApplyAtOnceUnlessBroken(t *testing.T) {
	o := newOwner(t)
	o.file("staff.csv", staff)
	regional := strings.Replace(regional, "sources:", "sources:\n  unopened: {file: DATA/other.csv}", 1)
	o.configure(regional)
	s := o.serve()
	s.want("r", "SELECT * FROM staff", "[[1,100]]")
	o.configure(strings.Replace(regional, "id, salary", "id", 1))
	s.want("r", "SELECT * FROM staff", "[[1]]")
	for _, broken := range [][2]string{{"rows:", "row:"}, {"}", ""}, {"region =", "regoin ="}, {"= $region", "= = 1"}} {
		o.configure(strings.Replace(regional, broken[0], broken[1], 1))
		s.want("r", "SELECT * FROM staff", "[[1]]")
		if s.ConfigProblem() == nil {
			t.Errorf("%q was not reported", broken)
		}
	}
	o.configure(strings.Replace(regional, "  r:", "  other:", 1))
	s.want("r", "SELECT * FROM staff", "denied")
}

func TestAFileOfTheSameNameInheritsNothing(t *testing.T) {
	o := newOwner(t)
	o.file("staff.csv", staff)
	o.configure(regional)
	other := o.serve(o.file("b/staff.csv", staff+"3,Dave,dave@example.com,north,300\n"))
	other.want("analyst", "SELECT count(*) FROM staff", "[[3]]")
	other.want("r", "SELECT salary FROM staff", "denied")

	both := o.serve()
	both.want("r", "SELECT salary FROM staff", "[[100]]")
	both.want("analyst", "SELECT count(*) FROM staff_2.staff", "[[3]]")
	both.want("analyst", "SELECT count(*) FROM staff.staff", "denied")
}

func TestATableOfTheSameNameInheritsNothing(t *testing.T) {
	o := newOwner(t)
	const script = "CREATE TABLE staff (salary INTEGER); INSERT INTO staff VALUES (1)"
	o.database("sqlite3", "hr.db", script)
	o.configure("sources: {hr: {url: 'sqlite:DATA/hr.db'}}\nroles: {r: {tables: {staff: {allow: [salary]}}}}")
	for _, path := range []string{o.database("sqlite3", "copy.db", script), o.file("staff.csv", staff)} {
		s := o.serve(path)
		o.must(s.Prepare(t.Context()))
		s.want("r", "SELECT salary FROM staff", "denied")
	}
	o.serve().want("r", "SELECT salary FROM staff", "[[1]]")
}

func TestAConfiguredSourceIsUsedAsItStands(t *testing.T) {
	o := newOwner(t)
	path, link := o.file("in/export_7.csv", staff), filepath.Join(o.data, "link.csv")
	o.must(os.Symlink(path, link))
	for source, table := range map[string]string{"file: DATA/in/export_7.csv": "people", "file: 'DATA/in/*.csv'": "people", "folder: DATA/in": "export_7"} {
		text := "sources: {people: {" + source + "}}\nroles: {analyst: {tables: {" + table + ": {allow: [id]}}}}"
		o.configure(text)
		for _, named := range []string{link, filepath.Dir(path) + "/../in/export_7.csv"} {
			s := o.serve(named)
			s.want("analyst", "SELECT * FROM "+table+" ORDER BY 1", "[[1],[2]]")
			if got := o.configured(); got != text {
				t.Errorf("serving %s left\n%s", named, got)
			}
		}
	}
}

func TestARemovedSourceStaysRemoved(t *testing.T) {
	o := newOwner(t)
	s := o.serve(o.file("staff.csv", staff))
	s.want("analyst", "SELECT count(*) FROM staff", "[[2]]")
	o.configure("# nothing for now")
	s.want("analyst", "SELECT count(*) FROM staff", map[bool]string{false: "denied", true: "unavailable"}[o.store.Shared()])
	o.configure("sources: {}")
	s.want("analyst", "SELECT count(*) FROM staff", "denied")
}

func TestNewColumnsAwaitReview(t *testing.T) {
	o := newOwner(t)
	ctx := t.Context()
	path := o.database("sqlite3", "shop.db", "CREATE TABLE customers (id INTEGER, gender TEXT); INSERT INTO customers VALUES (1, 'f')")
	o.must(o.serve(path).Prepare(ctx))
	o.database("sqlite3", "shop.db", `
		ALTER TABLE customers ADD city TEXT DEFAULT 'Oslo'; ALTER TABLE customers ADD phone TEXT DEFAULT '+47 22440000';
		CREATE TABLE orders (amount INTEGER); INSERT INTO orders VALUES (5)`)
	s := o.serve(path)
	s.want("admin", "SELECT * FROM customers", `[[1,"f"]]`)
	s.want("admin", "SELECT * FROM orders", "denied")
	if l, err := s.List(ctx, as("analyst")); !l.AwaitingReview || len(l.Tables) != 1 || err != nil {
		t.Errorf("got %+v, %v", l, err)
	}

	findings, err := s.Review(ctx)
	o.must(err)
	var got []string
	for _, f := range findings {
		got = append(got, fmt.Sprintf("%s %v %s", f.Column, f.New, f.Access))
	}
	if want := "city true allow, phone true mask, gender false allow, amount true allow"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	_, err = s.SetAccess(ctx, "alice", "analyst", config.Deny, "CUSTOMERS.City")
	o.must(err)
	o.must(s.Accept(ctx, "alice", findings))
	s.want("analyst", "SELECT * FROM customers, orders", `[[1,"f","+4***",5]]`)
	s.want("admin", "SELECT * FROM customers", `[[1,"f","Oslo","+47 22440000"]]`)
	if findings, err := s.Review(ctx); len(findings) > 0 || err != nil {
		t.Errorf("after accepting: got %v, %v", findings, err)
	}
}

func TestThePolicyOfAMissingSourceCanBeTightened(t *testing.T) {
	o := newOwner(t)
	o.configure(regional)
	s := o.serve()
	_, err := s.SetAccess(t.Context(), "alice", "r", config.Deny, "staff.salary")
	o.must(err)
	if _, err := s.SetAccess(t.Context(), "alice", "analyst", config.Allow, "staff.id"); refusal.CodeOf(err) != refusal.Unavailable {
		t.Errorf("a new entry for a table that is not there: got %v", err)
	}
	o.file("staff.csv", staff)
	s.want("r", "SELECT * FROM staff", "[[1]]")
}

func TestADatabaseIsJudgedOnceItHasTables(t *testing.T) {
	o := newOwner(t)
	path := o.database("sqlite3", "shop.db", "CREATE TABLE a (b); DROP TABLE a")
	if err := o.serve(path).Prepare(t.Context()); !strings.Contains(fmt.Sprint(err), "no tables") {
		t.Errorf("got %v", err)
	}
	o.database("sqlite3", "shop.db", "CREATE TABLE orders (id INTEGER)")
	o.serve(path).want("analyst", "SELECT * FROM orders", "[]")
}

func TestEachRoleHasItsOwnPseudonyms(t *testing.T) {
	o := newOwner(t)
	o.file("staff.csv", staff)
	o.configure("sources: {staff: {file: DATA/staff.csv}}\nroles: {a: &r {tables: {staff: {hash: [email]}}}, b: *r}")
	s := o.serve()
	a, errA := s.outcome("a", "SELECT min(email) FROM staff")
	b, errB := s.outcome("b", "SELECT min(email) FROM staff")
	if a == b || errA != nil || errB != nil {
		t.Errorf("got %s, %v and %s, %v", a, errA, b, errB)
	}
}

func TestADescriptionShowsNothingHidden(t *testing.T) {
	o := newOwner(t)
	o.database("sqlite3", "shop.db", `
		CREATE TABLE vault (id INTEGER PRIMARY KEY);
		CREATE TABLE "order" (id INTEGER PRIMARY KEY);
		CREATE TABLE line (secret INTEGER PRIMARY KEY, region TEXT, order_id INTEGER REFERENCES "order" (id), v INTEGER REFERENCES vault (id));
		INSERT INTO line VALUES (1, 'south', NULL, NULL)`)
	o.configure(`
sources: {shop: {file: DATA/shop.db}}
roles:
  r: {tables: {order: {allow: [id]}, line: {allow: [order_id, v], deny: [secret, region], rows: region = $region}}}`)
	s := o.serve()
	d, err := s.Describe(t.Context(), as("r"), `"Shop".LINE`)
	o.must(err)
	got, _ := json.Marshal(d)
	const want = `{"name":"line","source":"shop","row_policy":true,` +
		`"columns":[{"name":"order_id","type":"BIGINT","access":"allow"},{"name":"v","type":"BIGINT","access":"allow"}],` +
		`"relations":[{"columns":["order_id"],"table":"\"order\"","references":["id"]}]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
	_, hidden := s.Describe(t.Context(), as("r"), "vault")
	_, absent := s.Describe(t.Context(), as("r"), "fault")
	if a, b := *refusal.Of(hidden), *refusal.Of(absent); strings.Replace(fmt.Sprint(a), "vault", "fault", 1) != fmt.Sprint(b) || a.Code != refusal.Denied {
		t.Errorf("got %v and %v", a, b)
	}
	if matches, _, err := s.Search(t.Context(), as("r"), "secret vault region"); len(matches) > 0 || err != nil {
		t.Errorf("got %v, %v", matches, err)
	}
}

func TestRevenue(t *testing.T) {
	o := newOwner(t)
	o.file("orders.csv", `at,region,amount,refund
2026-01-31 23:30:00,north,10.50,0.50
2026-02-01 23:59:00,north,20.00,5.00
2026-02-02 08:00:00,north,1.00,0.00
2026-02-02 08:00:00,south,99.00,0.00
`)
	o.configure(`
sources: {orders: {file: DATA/orders.csv}}
roles: {r: {tables: {orders: {allow: [at, amount, refund], rows: region = $region}}}}
metrics: {revenue: {table: orders, time: '"at"', gross: amount, net: amount - refund}}`)
	s := o.serve()
	for req, want := range map[catalog.RevenueRequest]string{
		{Period: "month"}: `[["2026-01-01","10.50","10.00"],["2026-02-01","21.00","16.00"]]`,
		{Period: "week"}:  `[["2026-01-26","30.50","25.00"],["2026-02-02","1.00","1.00"]]`,
		{Period: "day", From: "2026-02-01", To: "2026-02-01"}: `[["2026-02-01","20.00","15.00"]]`,
		{Period: "day", From: "2026-02-01' OR '1"}:            "from is not a date",
		{Period: "decade"}: "period must be one of day, week, month",
	} {
		answer, err := s.Revenue(t.Context(), as("r"), req)
		if string(answer.Rows) != want && fmt.Sprint(err) != want {
			t.Errorf("%+v: got %s, %v", req, answer.Rows, err)
		}
	}
}

func TestEachCallHasOneRecordOrFails(t *testing.T) {
	o := newOwner(t)
	s := o.serve(o.file("staff.csv", staff))
	calls := []struct{ sql, decision string }{
		{"SELECT email FROM staff", audit.Allowed},
		{"SELECT salary FROM staff", "denied"},
		{"DROP TABLE staff", "not_read_only"},
		{"SELECT CAST(region AS INTEGER) FROM staff", "engine"},
	}
	for _, call := range calls {
		_, _ = s.outcome("analyst", call.sql)
	}
	records, err := o.log.List(t.Context(), audit.Filter{Actor: "alice"})
	if len(records) != len(calls) || err != nil {
		t.Fatalf("got %d records, %v", len(records), err)
	}
	for i, call := range calls {
		var detail struct {
			SQL, Reason string
			Rewritten   string `json:"rewritten_sql"`
			Rows        int
		}
		r := records[len(calls)-1-i]
		o.must(json.Unmarshal(r.Detail, &detail))
		allowed := call.decision == audit.Allowed
		if r.Decision != call.decision || detail.SQL != call.sql || allowed && (detail.Rows != 2 || detail.Rewritten == "") ||
			strings.Contains(detail.Reason, "north") || strings.Contains(string(r.Detail), "hash_") {
			t.Errorf("%s: got %s %s", call.sql, r.Decision, r.Detail)
		}
	}

	o.must(o.store.Close())
	if answer, err := s.Query(t.Context(), as("analyst"), "SELECT email FROM staff", 0); err == nil || answer.Rows != nil {
		t.Errorf("with no log: got %s, %v", answer.Rows, err)
	}
}
