package gateway_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/backup"
	"github.com/edocs-dev/edocs/internal/gateway"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
	"github.com/edocs-dev/edocs/internal/store/storetest"
)

func TestEveryRouteHasARate(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.stop()
	g, err := gateway.Open(t.Context(), s.file, slog.New(slog.DiscardHandler))
	must(t, err)
	defer g.Close()
	handler, err := g.Start(t.Context())
	must(t, err)
	for i, route := range []string{
		"GET /", "GET /healthz", "GET /readyz", "GET /assets/none", "GET /nowhere", "PUT /healthz", "GET /oauth/callback/acme", "GET /oauth/authorize",
		"POST /oauth/token", "POST /oauth/revoke", "POST /oauth/register", "GET /.well-known/oauth-authorization-server", "POST /mcp", "POST /mcp/", "POST /mcp?foreign",
	} {
		method, path, _ := strings.Cut(route, " ")
		status := 0
		for n := 0; n < 20_000 && status != http.StatusTooManyRequests; n++ {
			w, r := httptest.NewRecorder(), httptest.NewRequest(method, s.url+path, nil)
			if r.RemoteAddr = fmt.Sprintf("192.0.2.%d:1", i); r.URL.RawQuery != "" {
				r.Header.Set("Origin", "https://other.example")
			}
			handler.ServeHTTP(w, r)
			status = w.Code
		}
		if status != http.StatusTooManyRequests {
			t.Errorf("%s goes on answering %d", route, status)
		}
	}
}

// The test finds the tables itself, so a new one that Sweep does not name fails it.
func TestEveryTableWithAnExpiryIsSwept(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, ""), t.Context()
	s.stop()
	s.location = filepath.Join(t.TempDir(), "gateway.db") // SQLite can describe its tables
	s.save()
	s.start()
	db := storetest.OpenAt(t, s.location)
	tables, err := store.All(ctx, db, store.Column[string],
		"SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name LIKE 'expires%' ORDER BY t.rowid")
	if err != nil || len(tables) < 4 {
		t.Fatalf("the tables with an expiry are %v, %v", tables, err)
	}
	must(t, db.Write(ctx, func(tx *store.Tx) error {
		for _, table := range tables {
			// Every number is 1, a time long past. Every text is valid JSON, and the key of the other rows.
			values, err := store.All(ctx, tx, store.Column[string], "SELECT iif(type = 'TEXT', '''null''', '1') FROM pragma_table_info($1)", table)
			if err = errors.Join(err, tx.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%s)", table, strings.Join(values, ", ")))); err != nil {
				return err
			}
		}
		return nil
	}))
	must(t, s.Sweep(ctx))
	for _, table := range tables {
		if left, err := store.Exists(ctx, db, "SELECT 1 FROM "+table); left || err != nil {
			t.Errorf("%s is not swept: %v", table, err)
		}
	}
}

func TestARestoredGatewayServesItsGrants(t *testing.T) {
	t.Parallel()
	acme, empty := newTenant(t, "acme", stateless), storetest.Location(t)
	s := newSite(t, "", acme.entry())
	alice, bob, file := s.connect("acme", "alice"), s.connect("acme", "bob"), filepath.Join(t.TempDir(), "gateway.zip")
	profile := alice.call("edocs_gateway_profile").Text()
	must(t, backup.WriteGateway(t.Context(), s.location, file))
	carol := s.connect("acme", "carol")
	bob.Revoke(bob.Tokens.Refresh)
	eventually(t, "the revocation", func() bool { status, err := s.Status(t.Context()); return err == nil && status.Revocations == 0 })

	if err := backup.RestoreGateway(t.Context(), file, s.location); refusal.CodeOf(err) != refusal.InvalidArguments {
		t.Errorf("a restore over a store in use gave %v", err)
	}
	if _, err := backup.Restore(t.Context(), file, t.TempDir(), ""); refusal.CodeOf(err) != refusal.InvalidArguments {
		t.Errorf("a restore as a node gave %v", err)
	}
	s.stop()
	s.location = empty
	s.save()
	must(t, backup.RestoreGateway(t.Context(), file, s.location))
	s.start()

	alice.Tokens = alice.Refresh(alice.Tokens.Refresh)
	if alice.wantUser("acme/alice"); alice.call("edocs_gateway_profile").Text() != profile {
		t.Error("Alice's profile has changed")
	}
	if ended, later := bob.call("whoami").Status, carol.call("whoami").Status; ended != http.StatusUnauthorized || later != http.StatusUnauthorized {
		t.Errorf("a grant that has ended since the backup got %d, and one made since %d", ended, later)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
