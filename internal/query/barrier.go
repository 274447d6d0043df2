package query

import (
	"slices"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/query/syntax"
)

// An optimiser mixes only conditions with a row policy. Select lists and aggregates
// are computed from rows that have passed it. So where no condition can fail, the
// barrier guards nothing, and without it the optimiser can use indexes for joins
// and sorting, and skip rows that will not join.

// openBarriers takes away the barriers that a statement does not need. A policy that
// is not simple may be applied late, as a join, so it always keeps its own.
func (r *resolver) openBarriers(top *syntax.Select) {
	var needless []*read
	switch r.engine().Kind() {
	case engine.DuckDB:
		if !r.fallible {
			needless = r.reads
		}
	case engine.Postgres, engine.SQLite:
		needless = r.harmlessReads(top)
	}
	for _, rd := range needless {
		if rd.simple {
			rd.block.Where, rd.source.Barrier = rd.policy, false
		}
	}
}

// harmlessReads returns the reads of a block that joins only tables, on harmless
// conditions. PostgreSQL and SQLite need so narrow a rule because they run a
// subquery when the first row asks for it, which may be a hidden one.
func (r *resolver) harmlessReads(s *syntax.Select) []*read {
	sources, conditions := flatten(s)
	if s.Having != nil || s.Qualify != nil || slices.ContainsFunc(conditions, func(e syntax.Expr) bool { return !r.harmless(e) }) {
		return nil
	}
	var reads []*read
	for _, source := range sources {
		rd := r.readOf(source)
		if rd == nil || rd.table.View {
			return nil
		}
		reads = append(reads, rd)
	}
	return reads
}

func (r *resolver) readOf(source syntax.Source) *read {
	if i := slices.IndexFunc(r.reads, func(rd *read) bool { return rd.source == source }); i >= 0 {
		return r.reads[i]
	}
	return nil
}

// flatten returns the sources that a block joins, and the conjuncts of all its conditions.
func flatten(s *syntax.Select) (sources []syntax.Source, conditions []syntax.Expr) {
	var walk func(syntax.Source)
	walk = func(source syntax.Source) {
		if j, ok := source.(*syntax.Join); ok {
			walk(j.Left)
			walk(j.Right)
			conditions = append(conditions, syntax.Conjuncts(j.On)...)
		} else if source != nil {
			sources = append(sources, source)
		}
	}
	walk(s.From)
	return sources, append(conditions, syntax.Conjuncts(s.Where)...)
}

// filtersBy notes a condition of the caller's, wherever it is, and returns it.
func (r *resolver) filtersBy(e syntax.Expr) syntax.Expr {
	r.fallible = r.fallible || r.policy == nil && r.risk(e) == risky
	return e
}

// A risk is what DuckDB could do with an expression on a hidden row.
type risk int

const (
	risky  risk = iota // fail
	safe               // nothing that shows
	sealed             // never compute it, since it needs an aggregate of rows that have passed
)

// total are functions that have an answer for every value, when those that follow
// the first are small literals.
var total = map[string]bool{
	"lower": true, "upper": true, "length": true, "trim": true, "substr": true, "like": true, "ilike": true, "contains": true,
	"starts_with": true, "ends_with": true, "year": true, "quarter": true, "month": true, "day": true,
}

func (r *resolver) risk(e syntax.Expr) risk {
	if b := r.baseOf(e); b != nil && b.read != nil && !b.read.table.View || syntax.Is[*syntax.Literal](e) || syntax.Is[*syntax.Arg](e) || syntax.FixedMoment(e) {
		return safe
	}
	c, ok := e.(*syntax.Call)
	if known, seen := r.risks[e]; seen || !ok {
		return known
	}
	r.risks[e] = r.riskOfCall(c)
	return r.risks[e]
}

func (r *resolver) riskOfCall(c *syntax.Call) risk {
	if syntax.IsAggregate(c) && c.Name != "grouping" || syntax.IsWindow(c) {
		return sealed
	}
	all := func(args []syntax.Expr, ok func(syntax.Expr) bool) bool {
		return !slices.ContainsFunc(args, func(e syntax.Expr) bool { return !ok(e) })
	}
	if c.T.Kind == syntax.Unknown || len(c.Args) == 0 || !all(c.Args, func(e syntax.Expr) bool { return r.risk(e) != risky }) {
		return risky
	}
	first, common := c.Args[0], syntax.Common(c.Args...)
	switch {
	case c.Name == "is null", c.Name == "is not null":
		return safe
	case c.Name == "and", c.Name == "or", c.Name == "not":
		if all(c.Args, func(e syntax.Expr) bool { return e.Type().Kind == syntax.Bool }) {
			return safe
		}
	case comparisons[c.Name]:
		if all(c.Args, func(e syntax.Expr) bool { return r.risk(e) == sealed || widens(e.Type(), common) }) {
			return safe
		}
	case total[c.Name]:
		if !syntax.Is[*syntax.Literal](first) && (c.Name == "substr" || len(c.Args) <= 2) && all(c.Args[1:], small(c.Name == "substr")) {
			return safe
		}
	case c.Name == "+", c.Name == "-", c.Name == "*", c.Name == "/":
		if all(c.Args, small(true)) {
			return safe
		}
		if slices.ContainsFunc(c.Args, func(e syntax.Expr) bool { return r.risk(e) == sealed }) &&
			all(c.Args, func(e syntax.Expr) bool {
				return r.risk(e) == sealed || syntax.Is[*syntax.Literal](e) && e.Type().Kind != syntax.Text
			}) {
			return sealed
		}
	}
	return risky
}

// small returns a test for a short literal: an integer, or else text.
func small(integer bool) func(syntax.Expr) bool {
	return func(e syntax.Expr) bool {
		n, isInteger := syntax.IntegerOf(e)
		text, isText := syntax.StringOf(e)
		return integer && isInteger && n >= 0 && n < 10_000 || !integer && isText && len(text) <= maxHarmlessPattern
	}
}

// widens reports whether every value of one type converts to another.
func widens(from, to syntax.Type) bool {
	const half = 19 // of a decimal's digits; a BIGINT has as many
	switch {
	case from == to:
		return true
	case from.Name == "HUGEINT" || from.Name == "UBIGINT" || from.Kind != syntax.Int && from.Kind != syntax.Decimal:
		return false
	case to.Kind == syntax.Decimal:
		return to.Scale >= 0 && to.Scale <= half && from.Width-from.Scale <= half
	}
	return to.Kind == syntax.Int || to.Kind == syntax.Double
}
