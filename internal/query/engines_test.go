package query_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/engine/duckdb"
	"github.com/edocs-dev/edocs/internal/engine/sqlite"
	"github.com/edocs-dev/edocs/internal/livefile"
	"github.com/edocs-dev/edocs/internal/query/querytest"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

// The engines that need no server are tested here, where DuckDB is linked already.

// TestEnginesAreReadOnlyWithoutTheGuard gives them what the guard never would.
func TestEnginesAreReadOnlyWithoutTheGuard(t *testing.T) {
	onEachShop(t, func(t *testing.T, s *querytest.Source) {
		orders, outside := s.Tables[1].Catalog+".orders", filepath.Join(t.TempDir(), "outside")
		if err := os.WriteFile(outside+".txt", []byte("private"), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, sql := range []string{
			"DELETE FROM " + orders + " RETURNING id", "SELECT 1; DELETE FROM " + orders + " RETURNING id",
			"COPY (SELECT 1) TO '" + outside + "'", "VACUUM INTO '" + outside + "'", "ATTACH '" + outside + "' AS other",
			"SELECT content FROM read_text('" + outside + ".txt')", "SET enable_external_access = true",
		} {
			q := engine.Query{SQL: sql, Catalogs: []string{s.Tables[1].Catalog}, Columns: []result.Column{{Name: "a"}}}
			if _, err := s.Engine.Query(t.Context(), q); err == nil {
				t.Errorf("%s was run", sql)
			}
		}
		if _, err := os.Stat(outside); err == nil || answer(t, s.View(nil), inBerlin("select count(*) from orders")) != "[[9]]" {
			t.Error("something was written")
		}
	})
}

func TestDuckDBFiles(t *testing.T) {
	s := querytest.Script(t, "CREATE TABLE a AS SELECT 1 AS id")
	owners := filepath.Join(t.TempDir(), "it's mine.duckdb")
	querytest.Exec(t, "duckdb", owners, `CREATE TYPE mood AS ENUM ('sad', 'glad');
		CREATE TABLE p (id INTEGER PRIMARY KEY, mood mood NOT NULL); CREATE TABLE b (id INTEGER REFERENCES p (id));
		CREATE VIEW v AS SELECT id FROM p; COMMENT ON COLUMN p.mood IS 'today'; COMMENT ON TABLE p IS 'people'; INSERT INTO p VALUES (1, 'glad')`)
	tables := querytest.Must(s.Worker.Attach(t.Context(), duckdb.File{Path: owners, Shared: true}))
	b, p, v := tables[0], tables[1], tables[2]
	if mood := p.Columns[1]; p.Comment != "people" || p.Rows != 1 || p.PrimaryKey[0] != "id" || b.ForeignKeys[0].Table != "p" || !v.View ||
		mood.Type != "VARCHAR" || mood.Comment != "today" || !mood.NotNull {
		t.Errorf("got %+v", tables)
	}
	s.Tables = append(s.Tables, tables...)
	view, r := s.View(nil), inBerlin("select count(*), min(mood) from a, v join p using (id)")
	if got := answer(t, view, r); got != `[[1,"glad"]]` {
		t.Errorf("got %s", got)
	}
	querytest.Exec(t, "duckdb", owners, "INSERT INTO p VALUES (2, 'sad')") // fails if the worker still holds the file
	if got := answer(t, view, r); got != `[[2,"glad"]]` {
		t.Errorf("after the owner wrote: got %s", got)
	}

	querytest.Exec(t, "duckdb", owners, "ALTER TABLE b ADD hidden INTEGER")
	changed := querytest.Source{Guard: s.Guard, Engine: s.Worker, Tables: querytest.Must(s.Worker.Attach(t.Context(), duckdb.File{Path: owners, Shared: true}))}
	stale := changed.View(map[string]querytest.Grant{"b": {Allow: []string{"id"}, Rows: "hidden = 1"}})
	querytest.Exec(t, "duckdb", owners, "ALTER TABLE b DROP hidden")
	if _, err := stale.Run(t.Context(), inBerlin("from b")); err == nil || strings.Contains(err.Error(), "hidden") {
		t.Errorf("after the policy's column was dropped: got %v", err)
	}

	s.Worker.Detach(s.Path)
	if got := answer(t, view, r); got != `[[2,"glad"]]` || len(querytest.Must(s.Worker.Tables(t.Context()))) != 3 {
		t.Errorf("a query planned before its file was detached gives %s", got)
	}
	if _, err := s.Worker.Attach(t.Context(), duckdb.File{Path: owners + ".missing"}); refusal.CodeOf(err) != refusal.Unavailable {
		t.Errorf("a missing file gives %v", err)
	}
}

// A file that has not changed for a while stays attached between queries.
func TestADuckDBFileAtRestIsItsOwnersToWrite(t *testing.T) {
	t.Parallel()
	s := querytest.Script(t, "CREATE TABLE a AS SELECT 1 AS id")
	changes := map[string]func(path string){
		"checkpointed": func(path string) { querytest.Exec(t, "duckdb", path, "UPDATE checkpointed SET n = 2") },
		"logged": func(path string) {
			querytest.Exec(t, "duckdb", path, "PRAGMA disable_checkpoint_on_shutdown; UPDATE logged SET n = 2")
		},
		"replaced": func(path string) {
			querytest.Exec(t, "duckdb", path+".new", "CREATE TABLE replaced AS SELECT 2 AS n")
			querytest.Must(0, os.Rename(path+".new", path))
		},
		// The connection that read it last has a statement on it, and is busy.
		"meanwhile": func(path string) {
			ctx, cancel := context.WithCancel(t.Context())
			var slow sync.WaitGroup
			defer slow.Wait()
			defer cancel()
			slow.Go(func() {
				_, _ = s.View(nil).Run(ctx, inBerlin("select sum(i % 7) from range(9000000000) t(i)"))
			})
			time.Sleep(300 * time.Millisecond)
			querytest.Exec(t, "duckdb", path, "UPDATE meanwhile SET n = 2")
			if got := answer(t, s.View(nil), inBerlin("from meanwhile")); got != "[[2]]" {
				t.Errorf("beside a slow query: got %s", got)
			}
		},
		"written": func(path string) {
			writer := querytest.Must(sql.Open("duckdb", path))
			defer writer.Close()
			querytest.Must(writer.Exec("UPDATE written SET n = 2"))
			if _, err := s.View(nil).Run(t.Context(), inBerlin("from written")); refusal.CodeOf(err) != refusal.Unavailable {
				t.Errorf("while its owner has it open: got %v", err)
			}
		},
	}
	dir := t.TempDir()
	for name := range changes {
		querytest.Exec(t, "duckdb", filepath.Join(dir, name), "CREATE TABLE "+name+" AS SELECT 1 AS n")
		s.Tables = append(s.Tables, querytest.Must(s.Worker.Attach(t.Context(), duckdb.File{Path: filepath.Join(dir, name), Shared: true}))...)
	}
	view := s.View(nil)
	for name, change := range changes {
		path := filepath.Join(dir, name)
		for !livefile.Settled(querytest.Must(os.Stat(path))) {
			time.Sleep(50 * time.Millisecond)
		}
		for _, want := range []string{"[[1]]", "[[1]]", "[[2]]"} {
			if want == "[[2]]" {
				change(path)
			}
			if got := answer(t, view, inBerlin("from "+name)); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func TestSQLiteAsPeopleUseIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	create := func(script string) {
		draft := filepath.Join(filepath.Dir(path), "draft.db")
		querytest.Exec(t, "sqlite3", draft, script)
		if err := os.Rename(draft, path); err != nil {
			t.Fatal(err)
		}
	}
	const schema = `CREATE TABLE p (a INTEGER, b TEXT COLLATE NOCASE, PRIMARY KEY (b, a));
		CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, day DATE, ok BOOLEAN, n NUMERIC, price DECIMAL(5, 2), loose, b, a, FOREIGN KEY (b, a) REFERENCES P);
		CREATE VIEW v AS SELECT id * 1.5 AS x FROM t WHERE 'A' LIKE 'a'; CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone;`
	create(schema + `INSERT INTO p VALUES (1, 'Up');
		INSERT INTO t (id, at, day, ok, n, price, loose) VALUES
			(1, '2025-06-01 09:00:00', '2025-06-01', 1, 3, 1.5, 'a'), (2, '2025-06-01T11:00:00.000+02:00', '2025-06-01 00:00:00', 't', 2.5, 1.005, 7),
			(3, 1748768400, 20250601, 'FALSE', NULL, 2, NULL), (4, 1748768400000, 'soon', NULL, NULL, 'n/a', NULL), (5, 2460827.875, NULL, 0, NULL, NULL, NULL)`)
	s := querytest.Open(t, querytest.Worker(t, 0), querytest.Must(sqlite.Open(sqlite.Config{Path: path})))
	if want := []engine.ForeignKey{{Columns: []string{"b", "a"}, Table: "p", References: []string{"b", "a"}}}; len(s.Tables) != 3 || !reflect.DeepEqual(s.Tables[1].ForeignKeys, want) {
		t.Fatalf("got %+v", s.Tables)
	}
	view := s.View(nil)
	for sql, want := range map[string]string{
		`select "at", count(*) from t where "at" = '2025-06-01 09:00' group by 1`: `[["2025-06-01T09:00:00",5]]`,
		"select day, count(*) from t group by 1":                                  `[["2025-06-01",3],["soon",1],[null,1]]`,
		"select ok, price, loose from t":                                          `[[true,"1.50","a"],[true,"1.005","7"],[false,"2.00",null],[null,"n/a",null],[false,null,null]]`,
		"select n / 2, round(n) from t where id < 3":                              `[[1.5,3],[1.25,3]]`,
		"select count(*) from p where b = 'up'":                                   `[[0]]`,
		"select sum(x) from v":                                                    `[[22.5]]`,
	} {
		if got := answer(t, view, inBerlin(sql)); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}

	count := inBerlin("select count(*) from t")
	if os.Remove(path) != nil || answer(t, view, count) != "unavailable" {
		t.Errorf("with no file: got %s", answer(t, view, count))
	}
	if create(schema); answer(t, view, count) != "[[0]]" {
		t.Errorf("with a new file: got %s", answer(t, view, count))
	}
}

func TestDuckDBFolderThatIsMadeLater(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(t.TempDir(), link); err != nil {
		t.Fatal(err)
	}
	folder := filepath.Join(link, "cache")
	worker := duckdb.New(duckdb.Config{Folder: folder, TempDir: t.TempDir()})
	defer worker.Close()
	querytest.Must(worker.Parse(t.Context(), "select 1"))
	for _, name := range []string{"a", "b"} {
		path := filepath.Join(folder, name, "data.duckdb")
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		querytest.Exec(t, "duckdb", path, "CREATE TABLE "+name+" AS SELECT 2 AS n")
		querytest.Must(worker.Attach(t.Context(), duckdb.File{Path: path}))
	}
	if got := answer(t, querytest.Open(t, worker, worker).View(nil), inBerlin("select a.n + b.n from a, b")); got != "[[4]]" {
		t.Errorf("got %s", got)
	}
}
