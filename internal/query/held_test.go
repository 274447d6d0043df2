package query_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/query"
	"github.com/edocs-dev/edocs/internal/query/querytest"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

// Only the columns that a statement names are loaded, however it comes to name them.
func TestADerivedTableHasEveryColumnThatIsRead(t *testing.T) {
	guard := query.New(querytest.Worker(t, 0))
	document := querytest.Must(result.Decode([]byte(`{"columns":[{"name":"Id","type":"BIGINT"},{"name":"a \"b\" 'c'\\\né","type":"VARCHAR"},` +
		`{"name":"","type":"BOOLEAN"},{"name":"range","type":"DOUBLE"},{"name":"cells","type":"DATE"}],` +
		`"rows":[[1,"x",true,0.5,"2026-03-01"],[1,"y",null,null,null]]}`)))
	for sql, want := range map[string]string{
		"select count(*) from document":                                              `[[2]]`,
		"select count(*) from document a, document b":                                `[[4]]`,
		"select 'range' from document limit 1":                                       `[["range"]]`,
		"select ID from document where range > 0":                                    `[[1]]`,
		"select * exclude (id, range) from document where cells > date '2020-01-01'": `[["x",true,"2026-03-01"]]`,
		"select count(*) from (select distinct * from document)":                     `[[2]]`,
		"select count(*) from document a natural join document b":                    `[[1]]`,
		"select max(q) from document d(p, q)":                                        `[["y"]]`,
	} {
		out, err := guard.RunDerived(t.Context(), document, query.Statement{SQL: sql}, query.Limits{})
		if err != nil {
			t.Errorf("%s: %v", sql, err)
		} else if got := string(out.Table.Page(0, 10, 1000).Rows); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestADerivedTableIsLoadedInOrderAndWholeOrNotAtAll(t *testing.T) {
	guard := query.New(querytest.Worker(t, 0))
	document := mustRun(t, guard.View(query.Policy{}), querytest.Whole("select n, repeat('x', 100) as text from range(100000) t(n)")).Bytes()
	all := query.Statement{SQL: "from document"}
	out, err := guard.RunDerived(t.Context(), querytest.Must(result.Decode(document)), all, query.Limits{})
	if err != nil || !bytes.Equal(out.Table.Bytes(), document) {
		t.Errorf("the identity changed the bytes: %v", err)
	}
	for _, row := range []string{"[7,", "[99999,"} {
		damaged := querytest.Must(result.Decode(bytes.Replace(document, []byte(row), []byte(`["secret",`), 1)))
		if _, err := guard.RunDerived(t.Context(), damaged, all, query.Limits{}); refusal.CodeOf(err) != refusal.Engine || strings.Contains(err.Error(), "secret") {
			t.Errorf("with a bad cell at %s got %v", row, err)
		}
	}
}
