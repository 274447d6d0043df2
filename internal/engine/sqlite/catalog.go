package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/engine"
)

func (d *database) Tables(ctx context.Context) ([]engine.Table, error) {
	var tables []engine.Table
	var definitions []string
	var t engine.Table
	var definition string
	err := engine.Scan(ctx, d.db, `
		SELECT l.name, l.type <> 'table', s.sql FROM pragma_table_list l JOIN sqlite_schema s ON s.name = l.name AND s.type IN ('table', 'view')
		WHERE l.schema = 'main' AND l.type <> 'shadow' AND l.name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY 1`,
		nil, []any{&t.Name, &t.View, &definition}, func() {
			tables, definitions = append(tables, engine.Table{Catalog: "main", Name: t.Name, View: t.View}), append(definitions, definition)
		})
	if err != nil {
		return nil, classify(err, engine.Failed)
	}
	for i := range tables {
		// A broken view, or a virtual table whose module is missing, is left out.
		if err := d.describe(ctx, &tables[i], definitions[i]); err != nil && (!tables[i].View || ctx.Err() != nil) {
			return nil, classify(err, engine.Failed)
		}
	}
	byName := map[string]int{}
	for i, t := range slices.Backward(tables) {
		byName[strings.ToLower(t.Name)] = i
	}
	for _, t := range tables {
		for i := range t.ForeignKeys {
			key := &t.ForeignKeys[i]
			if k, ok := byName[strings.ToLower(key.Table)]; ok {
				if key.Table = tables[k].Name; slices.Contains(key.References, "") {
					key.References = tables[k].PrimaryKey
				}
			}
		}
	}
	return slices.DeleteFunc(tables, func(t engine.Table) bool { return len(t.Columns) == 0 }), nil
}

func (d *database) describe(ctx context.Context, t *engine.Table, definition string) error {
	var c engine.Column
	var keyPosition int
	key := map[int]string{}
	err := engine.Scan(ctx, d.db, `SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid`,
		[]any{t.Name}, []any{&c.Name, &c.Native, &c.NotNull, &keyPosition}, func() {
			t.Columns, key[keyPosition] = append(t.Columns, c), c.Name
		})
	if err != nil {
		return err
	}
	for i := 1; key[i] != ""; i++ {
		t.PrimaryKey = append(t.PrimaryKey, key[i])
	}
	// The catalog does not say which column has a collation of its own.
	collated := t.View || strings.Contains(strings.ToUpper(definition), "COLLATE")
	patience := sampleTime
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.Type, c.Read = declared(c.Native); c.Type == "" {
			c.Type, c.Read = d.sampled(ctx, t.Name, c.Name, &patience)
		}
		if (c.Type == "VARCHAR" || c.Type == untyped) && collated {
			c.Read = "(" + cmp.Or(c.Read, "%s") + " COLLATE BINARY)"
		}
	}

	var position int
	var parent, from, to string
	err = engine.Scan(ctx, d.db, `SELECT seq, "table", "from", coalesce("to", '') FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq`,
		[]any{t.Name}, []any{&position, &parent, &from, &to}, func() {
			if position == 0 {
				t.ForeignKeys = append(t.ForeignKeys, engine.ForeignKey{Table: parent})
			}
			key := &t.ForeignKeys[len(t.ForeignKeys)-1]
			key.Columns, key.References = append(key.Columns, from), append(key.References, to)
		})
	if t.Rows = -1; err != nil || t.View {
		return err
	}
	if err := d.findBlanks(ctx, t); err != nil {
		return err
	}
	return d.count(ctx, t)
}

// findBlanks has empty text read as NULL, in the columns of numbers that hold it. An
// import of CSV leaves it for a missing value, and SQLite ranks it above every number.
// Other columns are left bare, for their indexes.
func (d *database) findBlanks(ctx context.Context, t *engine.Table) error {
	var numbers []*engine.Column
	var names, tests []string
	for i, c := range t.Columns {
		if c.Type == "BIGINT" || c.Type == "DOUBLE" || strings.HasPrefix(c.Type, "DECIMAL") {
			name := "t." + engine.Quote(c.Name)
			numbers, names, tests = append(numbers, &t.Columns[i]), append(names, name), append(tests, "total("+name+" = '') > 0")
		}
	}
	if numbers == nil {
		return nil
	}
	blank := make([]any, len(numbers))
	for i := range blank {
		blank[i] = new(bool)
	}
	err := d.db.QueryRowContext(ctx, fmt.Sprintf("SELECT %s FROM (SELECT %s FROM main.%s t LIMIT 10000) t",
		strings.Join(tests, ", "), strings.Join(names, ", "), engine.Quote(t.Name))).Scan(blank...)
	for i, c := range numbers {
		if *blank[i].(*bool) {
			c.Read = "nullif(%s, '')"
		}
	}
	return err
}

// count counts a small table. For a large one it takes the lesser of two bounds:
// the span of the row ids, and what the file has room for.
func (d *database) count(ctx context.Context, t *engine.Table) error {
	const small = 100_000
	name := "main." + engine.Quote(t.Name)
	err := d.db.QueryRowContext(ctx, fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d)", name, small)).Scan(&t.Rows)
	if err != nil || t.Rows < small {
		return err
	}
	err = d.db.QueryRowContext(ctx, "SELECT page_count * page_size / ? FROM pragma_page_count, pragma_page_size", 6+2*len(t.Columns)).Scan(&t.Rows)
	var span int64
	if d.db.QueryRowContext(ctx, fmt.Sprintf("SELECT (SELECT max(_rowid_) FROM %s) - (SELECT min(_rowid_) FROM %[1]s) + 1", name)).Scan(&span) == nil {
		t.Rows = min(t.Rows, span)
	}
	return err
}

var decimalType = regexp.MustCompile(`^(?:DECIMAL|NUMERIC)\(([1-9]|[12]\d|3[0-8]),(\d|1[0-5])\)$`)

const asText = "CAST(%s AS TEXT)"

// declared returns the type that a declaration stands for, or none if it does not
// say. Dates are stored in many spellings, so they are read into one.
func declared(native string) (typeName, read string) {
	name := strings.ToUpper(strings.ReplaceAll(native, " ", ""))
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	switch digits := decimalType.FindStringSubmatch(name); {
	case digits != nil:
		return "DECIMAL(" + digits[1] + "," + digits[2] + ")", ""
	case name == "DATE":
		return "DATE", "iif(%s GLOB '????-??-??', %s, edocs_stored_time(%s, 10))"
	case has("DATETIME", "TIMESTAMP"):
		return "TIMESTAMP", "iif(%s GLOB '????-??-?? ??:??:??', %s, edocs_stored_time(%s, 26))"
	case has("BOOL"):
		return "BOOLEAN", "iif(typeof(%s) IN ('text', 'blob'), edocs_cast(%s, 'BOOLEAN', TRUE), %s <> 0)"
	case name == "JSON":
		return "JSON", asText
	case has("INT"):
		return "BIGINT", ""
	case has("CHAR", "CLOB", "TEXT"):
		return "VARCHAR", ""
	case has("REAL", "FLOA", "DOUBLE", "NUMERIC", "DECIMAL"):
		return "DOUBLE", ""
	case has("BLOB"):
		return "BLOB", ""
	}
	return "", ""
}

// untyped is the type of a column whose values could not be seen. The guard
// computes nothing from it without a CAST, where a guess could give a wrong answer.
const untyped = "ANY"

// sampleTime bounds each look at a column's values: a view can run without end.
const sampleTime = time.Second

// sampled judges a column by its first values, as is needed for what a view computes.
// If its first rows have none, it searches on for as long as patience lasts.
func (d *database) sampled(ctx context.Context, table, column string, patience *time.Duration) (typeName, read string) {
	values := fmt.Sprintf("SELECT t.%s AS v FROM main.%s t", engine.Quote(column), engine.Quote(table))
	kinds, err := d.kinds(ctx, values, sampleTime)
	if err == nil && kinds == "" {
		start := time.Now()
		kinds, err = d.kinds(ctx, values+" WHERE t."+engine.Quote(column)+" IS NOT NULL", *patience)
		*patience -= time.Since(start)
	}
	if err != nil {
		return untyped, ""
	}
	switch kinds {
	case "integer":
		return "BIGINT", ""
	case "real", "integer,real":
		return "DOUBLE", ""
	case "blob":
		return "BLOB", ""
	case "": // not cast, so that numbers which come later sort as numbers
		return "VARCHAR", ""
	}
	return "VARCHAR", asText
}

// kinds lists the storage classes, other than NULL, in the first rows of a query.
func (d *database) kinds(ctx context.Context, values string, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var kinds sql.NullString
	err := d.db.QueryRowContext(ctx, fmt.Sprintf(
		"SELECT group_concat(DISTINCT typeof(v) ORDER BY typeof(v)) FROM (%s LIMIT 1000) WHERE v IS NOT NULL", values)).Scan(&kinds)
	return kinds.String, err
}
