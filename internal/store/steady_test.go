package store_test

import (
	"errors"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/edocs-dev/edocs/internal/store"
	"github.com/edocs-dev/edocs/internal/store/storetest"
)

func TestASteadyAnswerEndsWithAWriteToItsTables(t *testing.T) {
	db := storetest.Open(t)
	must(t, db.Migrate(t.Context(), "test", migrations("CREATE TABLE one (k TEXT PRIMARY KEY, v TEXT NOT NULL); CREATE TABLE two (k TEXT PRIMARY KEY, v TEXT NOT NULL)")))
	db.Own()
	writes := rapid.SampledFrom([]string{
		"INSERT INTO one VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = $2",
		"insert into\n\ttwo values ($1, $2) on conflict do nothing",
		"UPDATE two SET v = $2 WHERE k = $1",
		"DELETE  FROM one WHERE k = $1 OR v = $2",
		"WITH old AS (SELECT k FROM one WHERE v = $2) DELETE FROM two WHERE k = $1 OR k IN (SELECT k FROM old)",
	})
	reads := []string{"SELECT v FROM one WHERE k = $1", "SELECT one.v || two.v FROM one, two WHERE one.k = $1 AND two.k = one.v"}
	words, undo := []string{"a", "b"}, errors.New("undo")
	rapid.Check(t, func(rt *rapid.T) {
		statement, k, v := writes.Draw(rt, "write"), rapid.SampledFrom(words).Draw(rt, "k"), rapid.SampledFrom(words).Draw(rt, "v")
		outcome := rapid.SampledFrom([]error{nil, nil, undo}).Draw(rt, "outcome")
		err := db.Write(t.Context(), func(tx *store.Tx) error { return errors.Join(tx.Exec(statement, k, v), outcome) })
		if !errors.Is(err, outcome) {
			rt.Fatal(err)
		}
		for _, query := range reads {
			for _, k := range words {
				got, gotErr := store.One(t.Context(), db.Steady(), store.Column[string], query, k)
				want, wantErr := store.One(t.Context(), db, store.Column[string], query, k)
				if got != want || !errors.Is(gotErr, wantErr) {
					rt.Fatalf("%s with %s: got %q, %v; want %q, %v", query, k, got, gotErr, want, wantErr)
				}
			}
		}
	})
}

// A read that began before a commit must not leave its answer for those that come after.
func TestASteadyReadSeesEveryAcknowledgedWrite(t *testing.T) {
	db := storetest.Open(t)
	must(t, db.Migrate(t.Context(), "test", migrations(counter)))
	db.Own()
	read := func() (int, error) {
		return store.One(t.Context(), db.Steady(), store.Column[int], "SELECT n FROM counter")
	}
	var others sync.WaitGroup
	defer others.Wait()
	for want := range 200 {
		others.Go(func() {
			for range 50 {
				_, _ = read()
			}
		})
		_, err := db.Exec(t.Context(), "UPDATE counter SET n = $1", want)
		if got, readErr := read(); got != want || errors.Join(err, readErr) != nil {
			t.Fatalf("got %d, %v; want %d", got, errors.Join(err, readErr), want)
		}
	}
}

func TestOnlyAnOwnedSQLiteStoreRemembers(t *testing.T) {
	location := storetest.Location(t)
	db, other := storetest.OpenAt(t, location), storetest.OpenAt(t, location)
	must(t, db.Migrate(t.Context(), "test", migrations(counter)))
	var seen string
	for i := range 4 {
		if i == 2 {
			db.Own()
		}
		_, err := other.Exec(t.Context(), "UPDATE counter SET n = $1", i)
		n, readErr := store.One(t.Context(), db.Steady(), store.Column[int], "SELECT n FROM counter")
		must(t, errors.Join(err, readErr))
		seen += strconv.Itoa(n)
	}
	if want := map[bool]string{false: "0122", true: "0123"}[db.Shared()]; seen != want {
		t.Errorf("saw %s, want %s", seen, want)
	}
}
