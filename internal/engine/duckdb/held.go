package duckdb

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/result"
)

// A holder is a DB with a result as its one table.
type holder struct {
	db    *DB
	rows  *result.Table
	table engine.Table
}

// Holding returns an engine whose one table has the rows and types of t. The rows
// go to the worker with each query, and are gone when it ends.
func (db *DB) Holding(t *result.Table) (engine.Engine, engine.Table) {
	table := engine.Table{Catalog: "temp", Schema: "main", Name: "held", Rows: int64(t.Len())}
	for i, name := range heldNames(t) {
		table.Columns = append(table.Columns, engine.Column{Name: name, Type: heldType(t, i)})
	}
	return &holder{db, t, table}, table
}

func heldNames(t *result.Table) []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = strings.ReplaceAll(c.Name, "\x00", "")
		if names[i] == "" {
			names[i] = "column"
		}
	}
	return result.Distinct(names)
}

// heldType returns the type of column i. Where each decimal has a scale of its own,
// all take the largest.
func heldType(t *result.Table, i int) string {
	if t.Columns[i].Type != "DECIMAL" {
		return t.Columns[i].Type
	}
	scale := 0
	for row := range t.Len() {
		_, fraction, _ := bytes.Cut(bytes.Trim(t.Cells(row)[i], `"`), []byte{'.'})
		scale = max(scale, len(fraction))
	}
	return fmt.Sprintf("DECIMAL(38,%d)", scale)
}

func (h *holder) Kind() engine.Kind { return engine.DuckDB }
func (h *holder) Close() error      { return nil }

func (h *holder) Tables(context.Context) ([]engine.Table, error) { return []engine.Table{h.table}, nil }

func (h *holder) Estimate(ctx context.Context, q engine.Query) (engine.Estimate, error) {
	return h.db.estimate(ctx, q, h.rows)
}

func (h *holder) Query(ctx context.Context, q engine.Query) (*result.Table, error) {
	return h.db.query(ctx, q, h.rows)
}

var errCannotHold = &engine.Error{Class: engine.Unsupported, Message: "the document has a column whose type cannot be read back"}

// hold makes the table that [DB.Holding] describes, with the columns that sql may
// read: the guard writes out each one, in quotes. A row goes in as a JSON object,
// which DuckDB can turn into typed values in one parse.
func (c *conn) hold(ctx context.Context, t *result.Table, sql string) error {
	var items, types []string
	keys := make([]string, len(t.Columns))
	for i, name := range heldNames(t) {
		if name = engine.Quote(name); !strings.Contains(sql, name) {
			continue
		}
		value, readAs := decodeCell(heldType(t, i), fmt.Sprintf(`cells."%d"`, i))
		if readAs == "ANY" || nestedOddity.MatchString(readAs) {
			return errCannotHold
		}
		// A result may come from another node, so the name of a type is only ever given as a string.
		quoted, _ := json.Marshal(readAs)
		keys[i] = fmt.Sprintf(`"%d":`, i)
		items, types = append(items, value+" AS "+name), append(types, keys[i]+string(quoted))
	}
	if items == nil {
		return c.exec(ctx, fmt.Sprintf("CREATE TEMP TABLE held AS FROM range(%d)", t.Len()))
	}
	decoded := "SELECT " + strings.Join(items, ", ") + " FROM (SELECT from_json_strict(cells, " + literal("{"+strings.Join(types, ",")+"}") + ") AS cells FROM encoded)"
	if err := c.exec(ctx, "CREATE TEMP TABLE held AS WITH encoded AS (SELECT '' AS cells WHERE false) "+decoded); err != nil {
		return err
	}
	return c.appendObjects(ctx, "INSERT INTO temp.main.held "+decoded, t, keys)
}

// batchBytes is how much of a table is in DuckDB as JSON at one time.
const batchBytes = 4 << 20

// appendObjects runs a statement on each batch of t's rows, which it reads as
// encoded.cells: objects of the columns that have a key.
func (c *conn) appendObjects(ctx context.Context, statement string, t *result.Table, keys []string) error {
	varchar, err := duck.NewTypeInfo(duck.TYPE_VARCHAR)
	if err != nil {
		return err
	}
	appender, err := duck.NewQueryAppender(c.raw, statement, "encoded", []duck.TypeInfo{varchar}, []string{"cells"})
	if err != nil {
		return err
	}
	var cells []json.RawMessage
	var object []byte
	for i, batch := 0, 0; i < t.Len() && err == nil; i++ {
		cells, object = t.AppendCells(cells[:0], i), append(object[:0], '{')
		for j, cell := range cells {
			if keys[j] != "" {
				object = append(append(append(object, keys[j]...), cell...), ',')
			}
		}
		object[len(object)-1] = '}'
		err = appender.AppendRow(string(object))
		if batch += len(object); batch > batchBytes && err == nil {
			batch, err = 0, appender.FlushWithCancel(ctx)
		}
	}
	return cmp.Or(err, appender.CloseWithCancel(ctx))
}

// nestedOddity matches a type that holds one of those that from_json would misread.
var nestedOddity = regexp.MustCompile(`\b(BLOB|INTERVAL)[\[,)]`)

// decodeCell returns SQL that undoes the encoding of a cell, and the type to read the cell as.
func decodeCell(typeName, cell string) (value, readAs string) {
	switch typeName {
	case "BLOB":
		return "from_base64(" + cell + ")", "VARCHAR"
	case "JSON":
		return "CAST(" + cell + " AS JSON)", "VARCHAR"
	case "INTERVAL":
		part := func(pattern string) string {
			return "CAST(coalesce(nullif(regexp_extract(" + cell + ", '" + pattern + "', 1), ''), '0') AS DECIMAL(24,6))"
		}
		whole := func(sum string) string { return "CAST(" + sum + " AS INTEGER)" }
		return "CASE WHEN " + cell + " IS NOT NULL THEN to_months(" + whole("12 * "+part(`(-?\d+)Y`)+" + "+part(`^[^T]*?(-?\d+)M`)) +
			") + to_days(" + whole(part(`(-?\d+)D`)) + ") + to_microseconds(CAST(1000000 * (3600 * " + part(`(-?\d+)H`) +
			" + 60 * " + part(`T.*?(-?\d+)M`) + " + " + part(`(-?[\d.]+)S`) + ") AS BIGINT)) END", "VARCHAR"
	}
	return cell, typeName
}
