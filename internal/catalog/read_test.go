package catalog

import (
	"database/sql"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/engine/duckdb"
	"github.com/edocs-dev/edocs/internal/ingest"
)

func TestPlainTablesAreWhatDuckDBDescribes(t *testing.T) {
	cache, path := &ingest.Cache{Dir: t.TempDir()}, filepath.Join(t.TempDir(), "All kinds.csv")
	const text = "Name,name,ok,n,price,ratio,day,at,moment,small\n" +
		"a,b,true,1,1.50,1e-3,2024-01-02,10:11:12,2024-01-02 10:11:12,1\n,c,false,2,22.25,2e30,2024-01-03,10:11:13,2024-01-02 10:11:13,2\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := cache.Load(t.Context(), ingest.Source{Path: path, Options: ingest.Options{Types: map[string]string{"small": "INTEGER"}}})
	if err != nil {
		t.Fatal(err)
	}
	db := duckdb.New(duckdb.Config{Folder: cache.Dir})
	defer db.Close()
	want, err := db.Attach(t.Context(), duckdb.File{Path: file.Path})
	if got := db.AttachKnown(duckdb.File{Path: file.Path}, plainTables(file)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v, %v", got, want, err)
	}
}

// An agent copies a table's name from the catalog into its query.
func TestEveryKeywordThatCannotNameATableIsQuoted(t *testing.T) {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var keywords string
	const list = "SELECT string_agg(keyword_name, ' ') FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
	if err := db.QueryRowContext(t.Context(), list).Scan(&keywords); err != nil {
		t.Fatal(err)
	}
	if bare := slices.DeleteFunc(strings.Fields(keywords), func(word string) bool { return quote(word) != word }); len(bare) > 0 {
		t.Errorf("not quoted: %s", bare)
	}
}
