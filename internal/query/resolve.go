package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/edocs-dev/edocs/internal/query/syntax"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A resolver builds the tree that is printed. It copies nothing of the caller's
// but values and the names on closed lists. After a violation it carries on, so
// that a preview can list them all.
type resolver struct {
	ctx    context.Context
	view   *View
	inputs *inputs
	policy *rowPolicy // set while a row policy is resolved, which sees everything
	draft  bool       // there is no table and no values yet: only the form is checked

	tables     []*Table
	reads      []*read
	bases      map[*syntax.Column]*base
	unused     map[syntax.Expr]func() // exposes a column on its first use
	secrets    map[syntax.Expr]secret
	labels     map[string]string    // what the caller calls each generated name
	risks      map[syntax.Expr]risk // of the columns of subqueries, and of subqueries
	fallible   bool                 // some condition might fail
	args       []argument
	pins       pins
	violations []*refusal.Error
	fault      error // something went wrong that is not the statement's doing
	aliases    int
	spent      int
	repeated   int // those of them that are copies
}

func (v *View) resolver(ctx context.Context, in *inputs) *resolver {
	return &resolver{
		ctx: ctx, view: v, inputs: in, pins: pins{}, labels: map[string]string{}, risks: map[syntax.Expr]risk{},
		bases: map[*syntax.Column]*base{}, unused: map[syntax.Expr]func(){}, secrets: map[syntax.Expr]secret{},
	}
}

const (
	maxViolations = 20
	// maxNodes bounds the resolved tree, which stars, aliases and some calls can double at each step.
	maxNodes = 200_000
	// maxRepeated bounds the nodes that DuckDB will copy, each of which it binds again.
	maxRepeated = 20_000
)

// refuse records a violation, and returns an expression to carry on with.
func (r *resolver) refuse(err error) syntax.Expr {
	e, ok := errors.AsType[*refusal.Error](err)
	switch {
	case !ok || e.Code == refusal.Unavailable:
		r.fault = cmp.Or(r.fault, err)
	case len(r.violations) < maxViolations && !slices.ContainsFunc(r.violations, func(seen *refusal.Error) bool { return *seen == *e }):
		r.violations = append(r.violations, e)
	}
	return unresolved()
}

// unresolved stands for what could not be resolved. Nothing more is said of it.
func unresolved() syntax.Expr { return &syntax.Param{} }

func mistake(format string, args ...any) *refusal.Error {
	return refusal.New(refusal.Syntax, format, args...)
}

// spend reports whether the tree has room for n more nodes.
func (r *resolver) spend(n int) bool {
	if err := r.ctx.Err(); err != nil {
		r.fault = err
		return false
	}
	if r.spent = min(r.spent+n, maxNodes); r.spent == maxNodes {
		r.refuse(refusal.New(refusal.TooLarge, "the query grows too large when its stars, aliases and nested calls are written out").
			WithHint("Select fewer columns, or name inner parts in a WITH clause."))
	}
	return r.spent < maxNodes
}

// repeat is spend for nodes that the engine will write out a second time.
func (r *resolver) repeat(n int) bool {
	if r.repeated += n; r.repeated > maxRepeated {
		n = maxNodes
	}
	return r.spend(n)
}

func (r *resolver) alias(prefix string) string {
	r.aliases++
	return prefix + strconv.Itoa(r.aliases)
}

// query resolves q, and returns its columns.
func (r *resolver) query(q syntax.Query, outer *scope) (syntax.Query, heading) {
	switch q := q.(type) {
	case *syntax.Select:
		s, sc := r.block(q, outer)
		return s, sc.outputs
	case *syntax.SetOp:
		op := &syntax.SetOp{Op: q.Op}
		var headings []heading
		for _, operand := range q.Operands {
			resolved, h := r.query(operand, outer)
			op.Operands, headings = append(op.Operands, resolved), append(headings, h)
		}
		h := r.unite(op, headings)
		for _, f := range h.fields {
			if !strings.HasPrefix(op.Op, "UNION") { // the others compare rows
				r.filtersBy(r.plain(f.expr))
			}
		}
		return op, h
	}
	values := &syntax.Values{}
	var headings []heading
	for _, row := range q.(*syntax.Values).Rows {
		var h heading
		row = r.exprs(row, &scope{outer: outer})
		for i, e := range row {
			h.fields = append(h.fields, field{name: "col" + strconv.Itoa(i), expr: e})
		}
		values.Rows, headings = append(values.Rows, row), append(headings, h)
	}
	return values, r.unite(values, headings)
}

// unite returns the columns of a query whose rows come from several headings, and
// brings each to one type.
func (r *resolver) unite(q syntax.Query, headings []heading) heading {
	first := headings[0]
	for _, h := range headings {
		if h.open {
			return heading{fields: first.fields, open: true}
		}
		if len(h.fields) != len(first.fields) {
			r.refuse(mistake("each part of a UNION, INTERSECT, EXCEPT or VALUES must have the same number of columns"))
			return first
		}
	}
	var united heading
	for i, f := range first.fields {
		column := &syntax.Column{}
		var parts []syntax.Expr
		for _, h := range headings {
			parts = append(parts, &syntax.Column{T: h.fields[i].expr.Type()})
			r.inherit(column, h.fields[i].expr)
		}
		column.T = syntax.Common(parts...)
		convert(q, i, func(e syntax.Expr) syntax.Expr { return syntax.Coerce(e, column.T) })
		united.fields = append(united.fields, field{name: f.name, expr: column})
	}
	return united
}

// convert replaces each expression that gives q's column i.
func convert(q syntax.Query, i int, with func(syntax.Expr) syntax.Expr) {
	switch q := q.(type) {
	case *syntax.Select:
		if i < len(q.Items) {
			old, converted := q.Items[i].Expr, with(q.Items[i].Expr)
			q.Items[i].Expr = converted
			if k := slices.IndexFunc(q.OrderBy, func(o syntax.Order) bool { return o.Expr == old }); k >= 0 && q.Distinct {
				q.OrderBy[k].Expr = converted // DISTINCT can sort only by what it selects
			}
		}
	case *syntax.SetOp:
		for _, operand := range q.Operands {
			convert(operand, i, with)
		}
	case *syntax.Values:
		for _, row := range q.Rows {
			if i < len(row) {
				row[i] = with(row[i])
			}
		}
	}
}

// with resolves a WITH clause. Each of its queries sees those before it.
func (r *resolver) with(ctes []*syntax.CTE, outer *scope) ([]*syntax.CTE, *scope) {
	var resolved []*syntax.CTE
	for _, c := range ctes {
		named := &cte{name: c.Name, alias: r.alias("w")}
		inner := &scope{outer: outer, cte: named}
		out := &syntax.CTE{Alias: syntax.Alias{Name: named.alias}, Materialized: c.Materialized}
		if op, ok := c.Query.(*syntax.SetOp); ok && c.Recursive {
			out.Query, out.Recursive = r.recursive(op, c.Columns, inner)
		} else {
			out.Query, named.heading = r.query(c.Query, outer)
			named.heading = r.rename(named.heading, c.Columns)
		}
		for i := 0; out.Recursive && i < len(named.heading.fields); i++ {
			out.Columns = append(out.Columns, syntax.OutputName(i))
		}
		resolved, outer = append(resolved, out), inner
	}
	return resolved, outer
}

// recursive resolves a union whose second part may read the CTE of sc, and
// reports whether it does. If so, the first part decides the types.
func (r *resolver) recursive(op *syntax.SetOp, columns []string, sc *scope) (syntax.Query, bool) {
	first, h := r.query(op.Operands[0], sc.outer)
	sc.cte.heading = r.rename(h, columns)
	step, stepHeading := r.query(op.Operands[1], sc)
	union := &syntax.SetOp{Op: op.Op, Operands: []syntax.Query{first, step}}
	if !sc.cte.used || len(h.fields) != len(stepHeading.fields) {
		sc.cte.heading = r.rename(r.unite(union, []heading{h, stepHeading}), columns)
		return union, false
	}
	r.fallible = true // its columns are also what the step makes of them
	for i, f := range h.fields {
		t := f.expr.Type()
		convert(union, i, func(e syntax.Expr) syntax.Expr { return &syntax.Cast{T: t, Expr: e, Implicit: true, Exact: true} })
		r.inherit(f.expr, stepHeading.fields[i].expr)
	}
	return union, true
}
