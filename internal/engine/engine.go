// Package engine is the small read-only interface that every database sits
// behind. An engine connects on first use and again after a drop. It trusts the
// SQL it is given, so only the guard in package query may call Query and Estimate.
package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

// An Engine is one database. It is safe for concurrent use, and cancelling a
// context stops the work in the database too.
//
// A database that cannot be reached gives a refusal with the code unavailable,
// and a statement that fails gives an [*Error].
type Engine interface {
	Kind() Kind
	// Tables reads the tables and views as they are now.
	Tables(ctx context.Context) ([]Table, error)
	// Estimate asks the planner about a query, without running it.
	Estimate(ctx context.Context, q Query) (Estimate, error)
	Query(ctx context.Context, q Query) (*result.Table, error)
	Close() error
}

// A Kind is a make of database.
type Kind string

// The engines.
const (
	DuckDB   Kind = "duckdb"
	SQLite   Kind = "sqlite"
	Postgres Kind = "postgres"
	Trino    Kind = "trino"
)

// A Table describes a table or view.
type Table struct {
	Catalog     string // the engine's own handle for the database, if it needs one; not for display
	Schema      string // empty on SQLite
	Name        string
	Comment     string
	View        bool
	Rows        int64 // an estimate; negative if unknown
	Columns     []Column
	PrimaryKey  []string
	ForeignKeys []ForeignKey
}

// A Column describes a column.
type Column struct {
	Name    string
	Type    string // as callers' SQL names it: BIGINT, VARCHAR, DECIMAL(10,2), DATE, JSON…
	Native  string // as the database names it
	Read    string // if set, SQL that reads the column %s as Type, and cannot fail
	Comment string
	NotNull bool
}

// A ForeignKey says that Columns refer to columns of another table.
type ForeignKey struct {
	Columns    []string
	Schema     string
	Table      string
	References []string
}

// A Query is a statement in the engine's own dialect.
type Query struct {
	SQL  string
	Args []string // the SQL casts each to its type
	// Catalogs are those of the tables that the statement reads.
	Catalogs []string
	// Columns names the result's columns. DuckDB reports their types; other
	// engines are told them, and encode their own nearest types to match.
	Columns []result.Column
	// Reading stops, and the table has More set, at the first row that finds
	// MaxRows rows or MaxBytes bytes before it. Zero is no limit.
	MaxRows, MaxBytes int
}

// Quote returns name as an identifier, which every engine spells alike.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Full reports whether b has no room for another row.
func (q *Query) Full(b *result.Builder) bool {
	return q.MaxRows > 0 && b.Len() >= q.MaxRows || q.MaxBytes > 0 && b.Size() >= q.MaxBytes
}

// An Estimate is a planner's view of a query.
type Estimate struct {
	Rows float64  // the most rows that any step is expected to touch; negative if the planner cannot say
	Plan []string // the steps, outermost first; they quote no SQL or value
}

// MaxSteps is the most steps that an estimate lists.
const MaxSteps = 40

// Step adds a step to the plan, at a depth below the outermost.
func (e *Estimate) Step(depth int, name string, rows float64) {
	if len(e.Plan) < MaxSteps {
		e.Plan = append(e.Plan, fmt.Sprintf("%s%s: about %.0f rows", strings.Repeat(" ", min(depth, 10)), strings.ToLower(name), rows))
	}
}

// Unreachable returns the refusal for a database that cannot be reached. The cause
// may name hosts and users, so only the log and the owner's commands see it.
func Unreachable(cause error) error {
	return fmt.Errorf("%w: %w", refusal.New(refusal.Unavailable, "the source cannot be reached").WithHint("Try again shortly."), cause)
}

// An Error is a statement's failure in the database.
type Error struct {
	Class   Class
	Message string // the database's words, which may quote a cell
}

func (e *Error) Error() string { return e.Message }

// A Class is a kind of failure, in words that give away no value.
type Class string

// The classes of failure.
const (
	Invalid     Class = "the query does not fit the types of its columns"
	Unsupported Class = "the database cannot run this form of query"
	Conversion  Class = "a value could not be converted"
	Arithmetic  Class = "a value was out of range"
	OutOfMemory Class = "the query needed more memory than the limit"
	OutOfTime   Class = "the query ran out of time"
	Failed      Class = "the query failed"
)
