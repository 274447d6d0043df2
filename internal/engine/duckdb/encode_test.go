package duckdb

import (
	"errors"
	"testing"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/result"
)

// BenchmarkLargeResult times the worker's side of returning a result, and of holding one.
func BenchmarkLargeResult(b *testing.B) {
	connector, err := duck.NewConnector("", nil)
	if err != nil {
		b.Fatal(err)
	}
	defer connector.Close()
	raw, err := connector.Connect(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	c := newConn(raw.(*duck.Conn))
	defer c.close()
	for name, value := range map[string]string{
		"integer": "n * 7919", "decimal": "n::DECIMAL(18,2)", "double": "n / 8", "text": "'customer ' || n", "date": "DATE '2020-01-01' + (n % 2000)::INTEGER",
	} {
		q := engine.Query{SQL: "SELECT v, v, v, v, v FROM (SELECT " + value + " AS v FROM range(200000) AS t(n))", Columns: make([]result.Column, 5)}
		t, err := c.query(b.Context(), q)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(name+"/encode", func(b *testing.B) {
			for b.SetBytes(int64(t.Size())); b.Loop(); {
				if _, err := c.query(b.Context(), q); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/hold", func(b *testing.B) {
			for b.SetBytes(int64(t.Size())); b.Loop(); {
				if err := errors.Join(c.hold(b.Context(), t, `"column" "column_1" "column_2" "column_3" "column_4"`), c.exec(b.Context(), "DROP TABLE held")); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
