package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// maxPrinted stops a short statement whose aliases or rewrites nest from growing
// without bound.
const maxPrinted = 4 << 20

// Print writes a resolved query for an engine. For each of the SQL's parameters
// in order, args holds the Index of its [Arg]. Its errors are refusals.
func Print(q Query, kind engine.Kind) (sql string, args []int, err error) {
	p := printer{dialect: dialects[kind], numbers: map[int]int{}, limit: maxPrinted}
	p.query(q)
	return p.out.String(), p.args, p.err
}

// A printer keeps its first error, and then writes no more.
type printer struct {
	*dialect
	out     strings.Builder
	limit   int
	args    []int
	numbers map[int]int // an Arg's Index to its parameter's number
	label   bool        // for people to read, not for an engine
	err     error
}

func (p *printer) write(parts ...string) {
	for _, s := range parts {
		p.out.WriteString(s)
	}
	if p.out.Len() > p.limit {
		p.fail(refusal.New(refusal.TooLarge, "the query grows too large when written out").WithHint("Name its inner parts in a WITH clause."))
	}
}

func (p *printer) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// lacks refuses something that this engine has no sure way to say.
func (p *printer) lacks(what string) {
	p.fail(refusal.New(refusal.Unsupported, "%s is not supported on %s", what, p.name).
		WithHint("Write it with commoner SQL, and CAST values whose types differ."))
}

// use refuses a feature if the dialect lists it as missing.
func (p *printer) use(feature string) {
	if p.missing[feature] {
		p.lacks(feature)
	}
}

func each[T any](p *printer, separator string, list []T, write func(T)) {
	for i, v := range list {
		if i > 0 {
			p.write(separator)
		}
		write(v)
	}
}

func (p *printer) identifier(name string) { p.write(engine.Quote(name)) }

func (p *printer) query(q Query) {
	if p.err != nil {
		return
	}
	switch q := q.(type) {
	case *Select:
		if !p.native {
			q = lower(q)
		}
		p.block(q)
	case *SetOp:
		p.use(q.Op)
		each(p, " "+q.Op+" ", q.Operands, func(operand Query) {
			// SQLite takes no brackets around an operand, and gives all operators one precedence.
			if s, ok := operand.(*Select); ok && s.With == nil && s.OrderBy == nil && s.Limit == nil && s.Offset == nil {
				p.query(s)
			} else {
				p.write("SELECT * FROM ")
				p.nested(operand)
				p.write(" AS s")
			}
		})
	case *Values:
		p.write("VALUES ")
		each(p, ", ", q.Rows, p.tuple)
	default:
		p.fail(errUnknown)
	}
}

func (p *printer) nested(q Query) {
	p.write("(")
	p.query(q)
	p.write(")")
}

func (p *printer) tuple(list []Expr) {
	p.write("(")
	each(p, ", ", list, p.expr)
	p.write(")")
}

func (p *printer) clause(keyword string, e Expr) {
	if e != nil {
		p.write(keyword)
		p.expr(e)
	}
}

func (p *printer) block(s *Select) {
	if p.laxGroups {
		if err := checkGroups(s); err != nil {
			p.fail(err)
		}
	}
	p.with(s.With)
	p.write("SELECT ")
	if s.Distinct {
		p.write("DISTINCT ")
	} else if s.DistinctOn != nil {
		p.write("DISTINCT ON (")
		each(p, ", ", s.DistinctOn, func(e Expr) { p.key(s, e) })
		p.write(") ")
	}
	each(p, ", ", s.Items, func(item Item) {
		// A position in ORDER BY takes no collation, so its item carries it.
		if slices.ContainsFunc(s.OrderBy, func(o Order) bool { return Equal(o.Expr, item.Expr) }) {
			p.sortable(item.Expr)
		} else {
			p.expr(item.Expr)
		}
		p.write(" AS ", engine.Quote(item.Alias))
	})
	if s.From != nil {
		p.write(" FROM ")
		p.source(s.From)
	}
	p.clause(" WHERE ", s.Where)
	p.groups(s)
	p.clause(" HAVING ", s.Having)
	p.clause(" QUALIFY ", s.Qualify)
	p.orderBy(" ORDER BY ", s, s.OrderBy)
	switch {
	case p.offsetFirst:
		p.clause(" OFFSET ", s.Offset)
		p.clause(" LIMIT ", s.Limit)
	case s.Limit == nil && s.Offset != nil:
		p.write(p.noLimit)
		p.clause(" OFFSET ", s.Offset)
	default:
		p.clause(" LIMIT ", s.Limit)
		p.clause(" OFFSET ", s.Offset)
	}
}

func (p *printer) with(ctes []*CTE) {
	if len(ctes) == 0 {
		return
	}
	p.write("WITH ")
	if slices.ContainsFunc(ctes, func(c *CTE) bool { return c.Recursive }) {
		p.write("RECURSIVE ")
	}
	each(p, ", ", ctes, func(c *CTE) {
		p.alias(c.Alias)
		p.write(" AS ")
		if c.Materialized && !p.missing["MATERIALIZED"] {
			p.write("MATERIALIZED ")
		}
		p.nested(c.Query)
	})
	p.write(" ")
}

func (p *printer) alias(a Alias) {
	p.identifier(a.Name)
	if a.Columns != nil {
		p.write(" (")
		each(p, ", ", a.Columns, p.identifier)
		p.write(")")
	}
}

// position returns where e is in the select list, from one, or else zero.
func position(s *Select, e Expr) int {
	if s == nil {
		return 0
	}
	return 1 + slices.IndexFunc(s.Items, func(item Item) bool { return Equal(item.Expr, e) })
}

// key writes what a block groups by. A bare constant there would be read as a position.
func (p *printer) key(s *Select, e Expr) {
	switch n := position(s, e); {
	case n > 0 && p.native && !Is[*Column](e):
		p.write(strconv.Itoa(n)) // so that a subquery or random() is the same one
	case Is[*Literal](e):
		p.write("CAST(")
		p.expr(e)
		p.write(" AS ", p.typeName(e.Type()), ")")
	default:
		p.expr(e)
	}
}

func (p *printer) groups(s *Select) {
	switch {
	case s.GroupSets != nil:
		p.use("ROLLUP, CUBE or GROUPING SETS")
		p.write(" GROUP BY GROUPING SETS (")
		each(p, ", ", s.GroupSets, func(set []int) {
			p.write("(")
			each(p, ", ", set, func(i int) {
				if !Is[*Column](s.GroupBy[i]) {
					p.use("an expression in a grouping set")
				}
				p.key(s, s.GroupBy[i])
			})
			p.write(")")
		})
		p.write(")")
	case s.GroupBy != nil:
		p.write(" GROUP BY ")
		each(p, ", ", s.GroupBy, func(e Expr) { p.key(s, e) })
	}
}

// orderBy writes the keys of a block s, or with none those of a window or aggregate.
func (p *printer) orderBy(keyword string, s *Select, orders []Order) {
	if len(orders) > 0 {
		p.write(keyword)
	}
	each(p, ", ", orders, func(o Order) {
		switch n := position(s, o.Expr); {
		case n > 0:
			p.write(strconv.Itoa(n))
		case Is[*Literal](o.Expr):
			p.key(nil, o.Expr)
		default:
			p.sortable(o.Expr)
		}
		if o.Descending {
			p.write(" DESC")
		}
		if o.NullsFirst {
			p.write(" NULLS FIRST")
		} else if !o.NeverNull && !p.native {
			p.write(" NULLS LAST")
		}
	})
}

// sortable writes e so that text sorts by code point.
func (p *printer) sortable(e Expr) {
	p.expr(e)
	if e.Type().Kind == Text {
		p.write(p.collate)
	}
}

func (p *printer) source(s Source) {
	switch s := s.(type) {
	case *Table:
		each(p, ".", s.Path, p.identifier)
		p.write(" AS ", engine.Quote(s.Alias.Name))
	case *Derived:
		if s.Lateral {
			p.use("LATERAL")
			p.write("LATERAL ")
		}
		p.write("(")
		if p.query(s.Query); s.Barrier && !p.native {
			p.write(" LIMIT 9223372036854775807")
		}
		p.write(") AS ")
		if p.missing["column aliases"] {
			p.identifier(s.Alias.Name) // only VALUES has them, and they are the engine's own
		} else {
			p.alias(s.Alias)
		}
		if s.Barrier && p.native { // DuckDB would read the table behind a LIMIT on one thread
			p.write(" TABLESAMPLE 100 PERCENT (system)")
		}
	case *Series:
		p.expr(s.Call)
		if s.Ordinality {
			p.write(" WITH ORDINALITY")
		}
		p.write(" AS ")
		p.alias(s.Alias)
	case *Join:
		p.use(string(s.Kind))
		p.source(s.Left)
		if s.Kind == CrossJoin {
			p.write(p.crossJoin)
		} else {
			p.write(" ", string(s.Kind), " ")
		}
		if _, ok := s.Right.(*Join); ok {
			p.write("(")
			p.source(s.Right)
			p.write(")")
		} else {
			p.source(s.Right)
		}
		p.clause(" ON ", s.On)
	default:
		p.fail(errUnknown)
	}
}
