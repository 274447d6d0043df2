package query_test

import (
	"path/filepath"
	"testing"

	"github.com/edocs-dev/edocs/internal/engine/sqlite"
	"github.com/edocs-dev/edocs/internal/query"
	"github.com/edocs-dev/edocs/internal/query/querytest"
)

// SQLite lets any column hold any value, and has no dates or decimals.

func sqliteScript(t *testing.T, script string) *querytest.Source {
	path := filepath.Join(t.TempDir(), "data.db")
	querytest.Exec(t, "sqlite3", path, script)
	s := querytest.Open(t, querytest.Worker(t, 0), querytest.Must(sqlite.Open(sqlite.Config{Path: path})))
	s.Path = path
	return s
}

func wantAnswers(t *testing.T, view *query.View, answers map[string]string) {
	t.Helper()
	for sql, want := range answers {
		if got := answer(t, view, inBerlin(sql)); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestSQLiteTextThatIsNoBooleanIsNotTrue(t *testing.T) {
	s := sqliteScript(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, public BOOLEAN, flag INTEGER);
		INSERT INTO t (public) VALUES (1), (-1), (' Yes'), ('t'), (0), ('N'), ('no'), ('FALSE'), (''), ('private'), (x'00'), (NULL);
		UPDATE t SET flag = public`)
	for policy, want := range map[string]string{
		"public": "[[1],[2],[3],[4]]", "public = true": "[[1],[2],[3],[4]]", "flag::BOOLEAN": "[[1],[2],[3],[4]]", "NOT public": "[[5],[6],[7],[8]]",
	} {
		view := s.View(map[string]querytest.Grant{"t": {Allow: []string{"id"}, Rows: policy}})
		if got := answer(t, view, inBerlin("from t order by id")); got != want {
			t.Errorf("under %s: got %s, want %s", policy, got, want)
		}
	}
}

func TestSQLiteNumbersWithNoDeclaredTypeNeverSortAsText(t *testing.T) {
	t.Parallel()
	s := sqliteScript(t, `CREATE TABLE t (n INTEGER, blank);
		WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 1500) INSERT INTO t (n) SELECT NULL FROM r;
		INSERT INTO t (n) VALUES (9), (100);
		CREATE VIEW late AS SELECT n + 0 AS total FROM t;
		CREATE TABLE work (steps INTEGER); INSERT INTO work VALUES (1e15);
		CREATE VIEW slow AS SELECT n + 0 AS total FROM t WHERE n NOT NULL AND
			(WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r, work WHERE i < steps) SELECT count(*) FROM r)`)
	for _, table := range s.Tables {
		if table.Name == "t" && table.Columns[1].Type != "VARCHAR" {
			t.Errorf("a column with no values is %s", table.Columns[1].Type)
		}
	}
	querytest.Exec(t, "sqlite3", s.Path, "UPDATE work SET steps = 1; UPDATE t SET blank = n")
	wantAnswers(t, s.View(nil), map[string]string{
		"select max(total), sum(total) from late": "[[100,109]]",
		"select max(blank) from t":                "[[100]]",

		"select total from slow order by total":                   "[[9],[100]]",
		"select max(total::BIGINT), max(total::DOUBLE) from slow": "[[100,100]]",
		"select count(*) from slow where total::VARCHAR = '9'":    "[[1]]",
		"select max(total) from slow":                             "unsupported",
		"select count(*) from slow where total > '10'":            "unsupported",
		"select count(*) from slow where total":                   "unsupported",
		"select count(*) from slow where total in (select '9')":   "unsupported",
		"select count(*) from slow where '9' in (from slow)":      "unsupported",
		"select total from slow union select '9' order by 1":      "unsupported",
		"select case when true then total else '9' end from slow": "unsupported",
		"select count(*) from slow a join slow b using (total)":   "unsupported",
	})
}

func TestSQLiteRefusesARangeThatItCannotMeasure(t *testing.T) {
	s := sqliteScript(t, `CREATE TABLE t (id INTEGER, born DATE, price DECIMAL(5,2), name TEXT);
		INSERT INTO t VALUES (1, '2025-01-01', 1.0, 'a'), (2, '2025-01-05', 1.1, 'b'), (9, '2025-03-01', 5, 'c')`)
	answers := map[string]string{}
	for frame, want := range map[string]string{
		"id range 1 preceding":                           "[[1],[2],[1]]",
		"born rows 1 preceding":                          "[[1],[2],[2]]",
		"born range unbounded preceding":                 "[[1],[2],[3]]",
		"born - date '2025-01-01' range 7 preceding":     "[[1],[2],[1]]",
		"born range 7 preceding":                         "unsupported",
		"born range between current row and 7 following": "unsupported",
		"born range interval 7 day preceding":            "unsupported",
		"born range '7 days' preceding":                  "unsupported",
		"price range 0.1 preceding":                      "unsupported",
		"name range 1 preceding":                         "unsupported",
	} {
		answers["select count(*) over (order by "+frame+") from t order by id"] = want
	}
	wantAnswers(t, s.View(nil), answers)
}

func TestSQLiteTextAmongNumbersIsNoLargeNumber(t *testing.T) {
	s := sqliteScript(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, level INTEGER, price DECIMAL(5, 2)); CREATE TABLE none (n INTEGER);
		INSERT INTO t (level, price) VALUES (1, 1.5), (5, 2.5), ('', ''), ('n/a', NULL), (NULL, NULL)`)
	for policy, want := range map[string]string{
		"level >= 3": "[[2]]", "3 < level": "[[2]]", "NOT level < 3": "[[2]]", "level <> 1": "[[2]]", "level NOT BETWEEN 0 AND 2": "[[2]]",
		"level - 1 < 3": "[[1]]", "price > 2": "[[2]]", "level = 5": "[[2]]", "id IN (SELECT id FROM t WHERE level > 3)": "[[2]]",
	} {
		view := s.View(map[string]querytest.Grant{"t": {Allow: []string{"id"}, Rows: policy}})
		if got := answer(t, view, inBerlin("from t order by id")); got != want {
			t.Errorf("under %s: got %s, want %s", policy, got, want)
		}
	}
	wantAnswers(t, s.View(nil), map[string]string{
		"select max(price), avg(price), count(price) from t": `[["2.50",2,2]]`,
		"select id from t where price > 2":                   "[[2]]",
		"select level from t where id in (3, 4) order by id": `[[null],["n/a"]]`,
	})
}
