package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func folderWith(t testing.TB, text string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, text)
	return dir
}

func write(t testing.TB, dir, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, dir string) *config.Config {
	t.Helper()
	cfg, err := config.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

const example = `
sources:
  shop: {url: "postgres://reader:${SHOP_PASSWORD}@db/shop", schemas: [marts]}
  orders: {file: data/orders.csv, header: false, types: {zip: VARCHAR}}
roles:
  regional:
    max_scan_rows: 1e6
    tables:
      orders:
        allow: [id, 2024, no]
        mask: [name]
        hash: [email]
        rows: region = $region
metrics:
  revenue: {table: orders, time: ordered_at, gross: amount, net: amount - refund}
groups:
  partners: ["aauth:assistant@bob.localhost"]
sentinel: https://${SENTINEL_HOST}
tls: {cert: cert.pem, key: /keys/key.pem}
oidc:
  issuer: https://id.example
  client_id: edocs
  roles: [{group: data, role: admin, owner: true}]
`

func TestLoad(t *testing.T) {
	t.Setenv("SHOP_PASSWORD", "p@ss/w rd#%")
	t.Setenv("SENTINEL_HOST", "sentinel.example")
	dir := folderWith(t, example)
	cfg := load(t, dir)

	address, err := cfg.Sources["shop"].Address()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ got, want any }{
		{address.Secret(), "postgres://reader:p%40ss%2Fw%20rd%23%25@db/shop"},
		{address.String(), "postgres://db/shop"},
		{cfg.Sources["orders"].File, filepath.Join(dir, "data/orders.csv")},
		{cfg.Sources["orders"].FileOptions, config.FileOptions{Header: new(false), Types: map[string]string{"zip": "VARCHAR"}}},
		{cfg.Roles["regional"].MaxScanRows, int64(1e6)},
		{cfg.Roles["regional"].Tables["orders"], config.TablePolicy{
			Allow: []string{"id", "2024", "no"}, Mask: []string{"name"}, Hash: []string{"email"}, Rows: "region = $region",
		}},
		{cfg.Metrics.Revenue.Net, "amount - refund"},
		{cfg.Groups["partners"], []string{"aauth:assistant@bob.localhost"}},
		{cfg.Sentinel, "https://sentinel.example"},
		{*cfg.TLS, config.TLS{Cert: filepath.Join(dir, "cert.pem"), Key: "/keys/key.pem"}},
		{cfg.OIDC.Roles, []config.GroupRole{{Group: "data", Role: "admin", Owner: true}}},
		{cfg.StoreLocation(dir), filepath.Join(dir, "edocs.db")},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got %#v, want %#v", c.got, c.want)
		}
	}
}

func TestNothingIsAnEmptyConfiguration(t *testing.T) {
	for _, dir := range []string{filepath.Join(t.TempDir(), "missing"), folderWith(t, ""), folderWith(t, "# to do\n"), folderWith(t, "sources:\nroles:\n")} {
		if cfg := load(t, dir); len(cfg.Sources)+len(cfg.Roles) > 0 {
			t.Errorf("%s: got %+v", dir, cfg)
		}
	}
}

func TestMistakes(t *testing.T) {
	const table = "roles:\n  r:\n    tables:\n      t:\n        "
	for text, want := range map[string]string{
		"role: {}":                                  `line 1: the file has the unknown key "role"`,
		table + "row: a = 1":                        `line 5: roles.r.tables.t has the unknown key "row"`,
		table + "rows:":                             "line 5: roles.r.tables.t.rows has no value",
		table + `rows: ""`:                          "line 5: roles.r.tables.t.rows has no value",
		table + "rows: !archived AND a = 1":         "reads as a tag",
		table + "rows: a = ${NOT_SET}":              "needs the environment variable NOT_SET",
		table + "rows: a\n        rows: b":          "line 6: roles.r.tables.t repeats the key of line 5",
		table + "allow: a":                          "must be a list",
		table + "{allow: [A], mask: [a]}":           `has the column "a" under both allow and mask`,
		table + "{}\n      T: {}":                   `lists the table "t" twice`,
		"roles: {r: {max_scan_rows: -1}}":           "must be a whole number above 0",
		"sources: {s: {}}":                          "needs exactly one of file, folder and url",
		"sources: {s: {url: 'sqlite:a', sheet: b}}": "options that are for a file",
		"metrics: {revenue: {table: t}}":            "needs table, time and gross",
		"tls: {cert: a}":                            "needs either cert and key",
		"roles: {}\n---\nroles: {}":                 "line 2: a second document",
		"roles:\n\tr: {}":                           "line 2",

		"sources: {s: 'postgres://u:hunter2@db'}":     "must hold keys",
		"sources: {s: {'postgres://u:hunter2@db'}}":   "has an unknown key",
		"sources: {'postgres://u:hunter2@db': {}}":    "sources.(a URL)",
		"sources: {s: {url: 'mysql://u:hunter2@db'}}": "starts with none of",
		"store: ['postgres://u:hunter2@db']":          "must be a single value",
		"oidc: {client_secret: *hunter2}":             "unknown anchor",
	} {
		_, err := config.Load(folderWith(t, text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAnUnsetPasswordFailsOnlyItsSource(t *testing.T) {
	cfg := load(t, folderWith(t, `sources: {shop: {url: "postgres://u:${NOT_SET}@db/shop"}}`))
	address, err := cfg.Sources["shop"].Address()
	if address.String() != "postgres://db/shop" || err == nil || !strings.Contains(err.Error(), "NOT_SET") {
		t.Errorf("got %v, %v", address, err)
	}
}

func TestAddresses(t *testing.T) {
	for _, c := range []struct{ text, origin, template string }{
		{"postgresql://u:hunter2@DB:5432/shop?sslmode=require", "postgres://db/shop", "postgres://u:${S_PASSWORD}@DB:5432/shop?sslmode=require"},
		{"postgres://db/shop?password=hunter2&search_path=a", "postgres://db/shop?search_path=a", "postgres://db/shop?password=${S_PASSWORD}&search_path=a"},
		{"postgres://u:hunter@2@db", "postgres://db/u", "postgres://u:${S_PASSWORD}@db"},
		{"trino://u@db:8080/hive?accessToken=hunter2", "trino://db:8080/hive", "trino://u@db:8080/hive?accessToken=${S_ACCESSTOKEN}"},
	} {
		address, err := config.ParseAddress(c.text, "")
		if err != nil {
			t.Fatal(err)
		}
		if template, _ := address.Template("s"); address.String() != c.origin || template != c.template {
			t.Errorf("%s: got %s and %s", c.text, address, template)
		}
	}
	for _, text := range []string{
		"postgres://u:12/hunter2@db/shop", "postgres://u:12#hunter2@db/shop", "postgres://u:12?hunter2@db/shop", "postgres://u:hunter2%@db",
		"postgres:u:hunter2@db", "mysql://u:hunter2@db", "u:hunter2@db/shop", "host=db password=hunter2",
	} {
		if _, err := config.ParseAddress(text, ""); !config.IsURL(text) || err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestLimits(t *testing.T) {
	t.Setenv("EDOCS_MAX_SCAN_ROWS", "1e6")
	t.Setenv("EDOCS_QUERY_MEMORY", "512MiB")
	want := config.Limits{MaxRows: 200, TokenBudget: 25000, MaxScanRows: 1e6, QueryTimeout: 30 * time.Second, QueryMemory: 512 << 20}
	if got, err := config.LimitsFromEnv(); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	t.Setenv("EDOCS_QUERY_TIMEOUT", "30")
	if _, err := config.LimitsFromEnv(); err == nil || !strings.Contains(err.Error(), "EDOCS_QUERY_TIMEOUT") {
		t.Errorf("got %v", err)
	}
}

func TestWatcher(t *testing.T) {
	dir := folderWith(t, "sentinel: a")
	w, err := config.Watch(dir, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	if first := w.Current(); first != w.Current() {
		t.Error("an unchanged file was read as a new configuration")
	}
	// The edits have one size, and come within a tick of the file system's clock.
	for _, step := range []struct {
		text, want string
		broken     bool
	}{{"sentinel: b", "b", false}, {"sentinal: c", "b", true}, {"sentinel: d", "d", false}} {
		write(t, dir, step.text)
		if got := w.Current().Sentinel; got != step.want || (w.Problem() != nil) != step.broken {
			t.Errorf("after %q: got %q, %v", step.text, got, w.Problem())
		}
	}
}

// FuzzFile checks that any text is loaded or refused, and that an edit of one
// that loads changes what it was asked to, and nothing else.
func FuzzFile(f *testing.F) {
	f.Add(example, "region")
	f.Add(commented, "${HOME}")
	f.Add(shared, "name")
	f.Add("# only a comment", "a: b")
	f.Add("\xfe\xff", "x")
	f.Add("{roles: {analyst: {tables: {orders: }}}}", "null")
	f.Add("roles: &a {r: *a}", "x")
	f.Setenv("SHOP_PASSWORD", "a")
	f.Setenv("SENTINEL_HOST", "b")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text, column string) {
		write(t, dir, text)
		before, err := config.Load(dir)
		if err != nil {
			if refusal.CodeOf(err) != refusal.InvalidArguments {
				t.Fatalf("got %v, want a refusal", err)
			}
			return
		}
		if column == "" || column != strings.ToValidUTF8(column, "") {
			return
		}
		if err := decide(t, dir, config.Decision{Column: column, Access: config.Hash}); err != nil {
			if !reflect.DeepEqual(before, load(t, dir)) {
				t.Fatalf("a failed edit changed the file: %v", err)
			}
			return
		}
		want := accesses(before)
		want[[3]string{"analyst", "orders", config.Fold(column)}] = string(config.Hash)
		if got := accesses(load(t, dir)); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}

// accesses flattens a policy. A row policy is under the empty column.
func accesses(cfg *config.Config) map[[3]string]string {
	all := map[[3]string]string{}
	for name, role := range cfg.Roles {
		for table, policy := range role.Tables {
			for column, access := range policy.Columns() {
				all[[3]string{name, table, config.Fold(column)}] = string(access)
			}
			if policy.Rows != "" {
				all[[3]string{name, table, ""}] = policy.Rows
			}
		}
	}
	return all
}

func TestWhatWasLoadedIsWatchedOnlyIfItIsCurrent(t *testing.T) {
	dir := t.TempDir()
	loaded, err := config.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	if w, err := config.Watch(dir, loaded, nil); err != nil || w.Current() != loaded {
		t.Errorf("the same text was parsed again: %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte("store: other.db"), 0o600); err != nil {
		t.Fatal(err)
	}
	if w, err := config.Watch(dir, loaded, nil); err != nil || w.Current().Store != "other.db" {
		t.Errorf("an edit after the load was missed: %v", err)
	}
}
