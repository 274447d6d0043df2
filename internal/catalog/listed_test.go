package catalog_test

import (
	"testing"
	"time"
)

func TestADatabasesTablesAreListedAgain(t *testing.T) {
	o := newOwner(t)
	create := func(table string) { o.database("sqlite3", "shop.db", "CREATE TABLE "+table+" AS SELECT 1 AS id") }
	const policy = "sources: {shop: {file: DATA/shop.db}}\nroles: {r: {tables: {a: {allow: [id]}, b: {allow: [id]}, c: {allow: [id]}}}}"
	create("a")
	o.configure(policy)
	s := o.serve()
	s.want("r", "SELECT id FROM a", "[[1]]")

	create("b")
	o.configure(policy + "\ngroups: {}")
	s.want("r", "SELECT id FROM b", "[[1]]")

	create("c")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if rows, err := s.outcome("r", "SELECT id FROM c"); rows == "[[1]]" {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("with no edit, a new table gives %s, %v", rows, err)
		}
	}
}
