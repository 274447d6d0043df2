package query_test

import (
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/query/querytest"
)

func TestAColumnKeepsItsName(t *testing.T) {
	long := strings.Repeat("How likely are you to recommend us? ", 5) + "Why?"
	view := querytest.Script(t, `CREATE TABLE t AS SELECT 1 AS Id, 2 AS "(a) net (USD)", 3 AS "`+long+`"`).View(nil)
	for sql, want := range map[string]string{
		`with s as (select "` + long + `" from t) select "` + long + `" from s`: long,
		`select "(a) net (USD)" from t`:                                         "(a) net (USD)",
		"select t.ID from t":                                                    "Id",
		"select n from t c(n)":                                                  "n",
		"select sum(n) from t c(n)":                                             "sum(n)",
		"select id as n, n from t":                                              "n",
		"select ID from t full join t u using (id)":                             "Id",
		"select s.k from (select {'k': 1} as s from t)":                         "k",
		"select current_date":                                                   "current_date",
	} {
		out, err := view.Run(t.Context(), inBerlin(sql))
		if err != nil {
			t.Errorf("%s: %v", sql, err)
		} else if got := out.Table.Columns[len(out.Table.Columns)-1].Name; got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}
