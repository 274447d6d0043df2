package syntax

import (
	"slices"
	"strconv"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// OutputName is the name of a resolved query's column i, from zero. It is what
// PostgreSQL and SQLite call the columns of VALUES.
func OutputName(i int) string { return "column" + strconv.Itoa(i+1) }

// lower restates QUALIFY and DISTINCT ON, which only DuckDB has in full, as a
// filter over a subquery.
func lower(s *Select) *Select {
	if s.Qualify == nil && s.DistinctOn == nil {
		return s
	}
	inner := *s
	inner.With, inner.Items, inner.Distinct, inner.DistinctOn = nil, nil, false, nil
	inner.Qualify, inner.OrderBy, inner.Limit, inner.Offset = nil, nil, nil, nil
	expose := func(e Expr) Expr {
		n := position(&inner, e)
		if n == 0 {
			inner.Items = append(inner.Items, Item{e, OutputName(len(inner.Items))})
			n = len(inner.Items)
		}
		return &Column{T: e.Type(), Table: "q", Name: OutputName(n - 1)}
	}

	outer := &Select{With: s.With, Distinct: s.Distinct, Limit: s.Limit, Offset: s.Offset}
	outer.From = &Derived{Query: &inner, Alias: Alias{Name: "q"}}
	for _, item := range s.Items {
		outer.Items = append(outer.Items, Item{expose(item.Expr), item.Alias})
	}
	for _, o := range s.OrderBy {
		o.Expr = expose(o.Expr)
		outer.OrderBy = append(outer.OrderBy, o)
	}
	if s.Qualify != nil {
		outer.Where = expose(s.Qualify)
	}
	if s.DistinctOn != nil {
		window := &Window{OrderBy: outer.OrderBy}
		for _, e := range s.DistinctOn {
			window.PartitionBy = append(window.PartitionBy, expose(e))
		}
		outer.Qualify = Apply("=", Typed(&Call{Name: "row_number", Over: window}), Integer(1))
	}
	return lower(outer)
}

// checkGroups refuses a column that is neither grouped nor aggregated, for which
// SQLite would pick any row's value.
func checkGroups(s *Select) error {
	if !s.Grouped() {
		return nil
	}
	own := map[string]bool{}
	for sources := []Source{s.From}; len(sources) > 0; sources = sources[1:] {
		switch source := sources[0].(type) {
		case *Join:
			sources = append(sources, source.Left, source.Right)
		case *Table:
			own[source.Alias.Name] = true
		case *Derived:
			own[source.Alias.Name] = true
		}
	}
	clauses := *s
	clauses.Where = nil
	for pending := clauses.Exprs(); len(pending) > 0; pending = pending[1:] {
		e := pending[0]
		if IsAggregate(e) || slices.ContainsFunc(s.GroupBy, func(key Expr) bool { return Equal(key, e) }) {
			continue
		}
		if c, ok := e.(*Column); ok && own[c.Table] {
			return refusal.New(refusal.Engine, "column %s must appear in the GROUP BY clause or be part of an aggregate function", engine.Quote(c.Label)).
				WithHint("Add it to GROUP BY, or use any_value(%s).", engine.Quote(c.Label))
		}
		pending = append(pending, Operands(e)...)
	}
	return nil
}
