package duckdb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	duck "github.com/duckdb/duckdb-go/v2"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/result"
)

// A conn is a connection with its prepared statements.
type conn struct {
	raw        *duck.Conn
	statements *lru.Cache[string, *statement]
	drops      int  // its instance's, when it was taken
	spoiled    bool // it must not be used again
}

// A statement is prepared so that it gives no JSON values, whose numbers the
// driver would round.
type statement struct {
	*duck.Stmt
	types []duck.TypeInfo // as they were before that
}

func newConn(raw *duck.Conn) *conn {
	statements, _ := lru.NewWithEvict(32, func(_ string, s *statement) { s.Close() }) // fails only for a size below one
	return &conn{raw: raw, statements: statements}
}

func (c *conn) close() {
	c.statements.Purge()
	c.raw.Close()
}

func (c *conn) exec(ctx context.Context, sql string) error {
	_, err := c.raw.ExecContext(ctx, sql, nil)
	return err
}

// A prepareError is a failure to parse, bind or plan.
type prepareError struct{ error }

func (e prepareError) Unwrap() error { return e.error }

// prepareOne prepares one SELECT or EXPLAIN, in case the guard has a gap.
func (c *conn) prepareOne(sql string) (*duck.Stmt, error) {
	// Unlike PrepareContext, which runs all but the last, this refuses several statements.
	prepared, err := c.raw.Prepare(sql)
	if err != nil {
		return nil, prepareError{err}
	}
	s := prepared.(*duck.Stmt)
	kind, _ := s.StatementType()
	if kind != duck.STATEMENT_TYPE_SELECT && kind != duck.STATEMENT_TYPE_EXPLAIN {
		s.Close()
		return nil, errors.New("not a query")
	}
	return s, nil
}

func (c *conn) prepare(sql string) (*statement, error) {
	if s, ok := c.statements.Get(sql); ok {
		return s, nil
	}
	prepared, err := c.prepareOne(sql)
	if err != nil {
		return nil, err
	}
	columns, _ := prepared.ColumnCount()
	current := sql
	// retype prepares the statement again, with one type in place of another wherever it occurs.
	retype := func(from, to string) (*duck.Stmt, error) {
		prepared.Close()
		items := make([]string, columns)
		for i := range items {
			items[i] = fmt.Sprintf("replace_type(#%d, %s, %s)", i+1, from, to)
		}
		current = "SELECT " + strings.Join(items, ", ") + " FROM (" + current + ")"
		return c.prepareOne(current)
	}
	types := typesOf(prepared)
	if len(types) < columns { // the driver cannot describe the type of a bare NULL
		if prepared, err = retype("NULL", "NULL::INTEGER"); err != nil {
			return nil, err
		}
		if types = typesOf(prepared); len(types) < columns {
			prepared.Close()
			return nil, &engine.Error{Class: engine.Unsupported, Message: "a column of the result has a type that cannot be returned: cast it to VARCHAR"}
		}
	}
	if slices.ContainsFunc(types, holdsJSON) {
		if prepared, err = retype("NULL::JSON", "NULL::VARCHAR"); err != nil {
			return nil, err
		}
	}
	s := &statement{prepared, types}
	c.statements.Add(sql, s)
	return s, nil
}

// typesOf returns the types of a statement's columns, as far as the driver knows them.
func typesOf(s *duck.Stmt) (types []duck.TypeInfo) {
	for {
		t, err := s.ColumnTypeInfo(len(types))
		if err != nil {
			return types
		}
		types = append(types, t)
	}
}

func named(args []string) []driver.NamedValue {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return values
}

// each calls visit with each row until it returns false.
func each(ctx context.Context, rows driver.Rows, visit func([]driver.Value) bool) error {
	defer rows.Close()
	row := make([]driver.Value, len(rows.Columns()))
	for ctx.Err() == nil {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || !visit(row) {
			return err
		}
	}
	return ctx.Err()
}

// read runs one of this package's own queries.
func (c *conn) read(ctx context.Context, sql string, args []string, visit func([]driver.Value)) error {
	s, err := c.prepare(sql)
	if err != nil {
		return err
	}
	rows, err := s.QueryContext(ctx, named(args))
	if err != nil {
		return err
	}
	return each(ctx, rows, func(row []driver.Value) bool { visit(row); return true })
}

// maxParsed is far past what the longest statement gives, unless the parser has
// copied parts of it again and again.
const maxParsed = 32 << 20

func (c *conn) parse(ctx context.Context, sql string) (parsed []byte, err error) {
	err = c.read(ctx, "SELECT CAST(json_serialize_sql(CAST($1 AS VARCHAR)) AS VARCHAR)", []string{sql}, func(row []driver.Value) {
		parsed = []byte(text(row[0]))
	})
	if len(parsed) > maxParsed {
		return nil, &engine.Error{Class: engine.OutOfMemory}
	}
	return parsed, err
}

func (c *conn) explain(ctx context.Context, q engine.Query) (plan []byte, err error) {
	s, err := c.prepareOne("EXPLAIN (FORMAT JSON) " + q.SQL)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	rows, err := s.QueryContext(ctx, named(q.Args))
	if err != nil {
		return nil, err
	}
	err = each(ctx, rows, func(row []driver.Value) bool { plan = []byte(text(row[1])); return true })
	return plan, err
}

func (c *conn) query(ctx context.Context, q engine.Query) (*result.Table, error) {
	s, err := c.prepare(q.SQL)
	if err != nil {
		return nil, err
	}
	if len(s.types) != len(q.Columns) {
		return nil, &engine.Error{Class: engine.Unsupported, Message: "unnest of a struct is not supported: name its fields"}
	}
	rows, err := s.QueryContext(ctx, named(q.Args))
	if err != nil {
		return nil, err
	}
	for i, t := range s.types {
		q.Columns[i].Type = typeName(t, rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
	}
	b, more := result.NewBuilder(q.Columns), false
	err = each(ctx, rows, func(row []driver.Value) bool {
		if more = q.Full(b); more {
			return false
		}
		for i, value := range row {
			encode(b, s.types[i], value)
		}
		b.EndRow()
		return true
	})
	if err != nil {
		return nil, err
	}
	t := b.Table()
	t.More = more
	return t, nil
}

func text(v driver.Value) string {
	s, _ := v.(string)
	return s
}
