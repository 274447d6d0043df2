package query

import (
	"strings"

	"github.com/edocs-dev/edocs/internal/query/syntax"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func (r *resolver) exprs(list []syntax.Expr, sc *scope) []syntax.Expr {
	var resolved []syntax.Expr
	for _, e := range list {
		resolved = append(resolved, r.expr(e, sc))
	}
	return resolved
}

func (r *resolver) expr(e syntax.Expr, sc *scope) syntax.Expr {
	if !r.spend(1) {
		return unresolved()
	}
	switch e := e.(type) {
	case *syntax.Literal, *syntax.Param:
		return r.constant(e)
	case *syntax.Name:
		return r.name(e, sc)
	case *syntax.Call:
		return r.call(e, sc)
	case *syntax.Cast:
		c := &syntax.Cast{T: e.T, Expr: r.expr(e.Expr, sc), Try: e.Try}
		if c.T.Kind != syntax.Text {
			r.readable(c.Expr)
		}
		r.inherit(c, c.Expr)
		return syntax.TypedCast(c)
	case *syntax.Case:
		c := &syntax.Case{When: r.exprs(e.When, sc), Then: r.exprs(e.Then, sc), Else: r.expr(e.Else, sc)}
		for _, when := range c.When {
			r.plain(when)
		}
		r.inherit(c, c.Then...)
		r.inherit(c, c.Else)
		return syntax.TypedCase(c)
	case *syntax.Subquery:
		return r.subquery(e, sc)
	}
	return r.refuse(refusal.New(refusal.Unsupported, "* is not supported inside an expression").WithHint("Name a column, as in count(t.id)."))
}

// keywords are names that stand for a call where no column has them.
var keywords = map[string]string{"current_date": "current_date", "current_timestamp": "now", "localtimestamp": "current_localtimestamp"}

func (r *resolver) name(n *syntax.Name, sc *scope) syntax.Expr {
	e, _ := r.named(n, sc)
	return e
}

// named resolves a name, and also returns what a column that selects it is called.
func (r *resolver) named(n *syntax.Name, sc *scope) (syntax.Expr, string) {
	last := n.Path[len(n.Path)-1]
	for s := sc; s != nil; s = s.outer {
		if !r.spend((len(s.sources.heading.fields) + len(s.outputs.fields)) / 256) {
			return unresolved(), last
		}
		found, rest := s.lookup(n.Path)
		if len(found) == 0 {
			continue
		}
		if len(found) > 1 {
			return r.refuse(mistake("more than one table has a column %s", quotePath(n.Path)).WithHint("Write it as table.column.")), last
		}
		if s.reached != nil {
			*s.reached = true
		}
		e := r.reuse(found[0])
		if found[0].aliased && !sc.key && syntax.Contains(e, isRandom) {
			return r.refuse(refusal.New(refusal.Unsupported, "%s would be drawn at random again here", quotePath(n.Path)).WithHint("Compute it in a subquery.")), last
		}
		r.use(e)
		if len(rest) == 0 {
			return e, found[0].name
		}
		for _, part := range rest {
			e = r.apply("[]", e, syntax.String(part))
		}
		return e, last
	}
	if function, ok := keywords[strings.ToLower(n.Path[0])]; ok && len(n.Path) == 1 {
		return syntax.Apply(function), last
	}
	if !r.spend(maxNodes / 1000) { // a hint takes some finding
		return unresolved(), last
	}
	return r.refuse(sc.noColumn(n.Path)), last
}

func isRandom(e syntax.Expr) bool {
	c, ok := e.(*syntax.Call)
	return ok && c.Name == "random"
}

// apply returns a call on resolved arguments, if their access allows it.
func (r *resolver) apply(name string, args ...syntax.Expr) syntax.Expr {
	return r.checked(&syntax.Call{Name: name, Args: args})
}

func (r *resolver) call(c *syntax.Call, sc *scope) syntax.Expr {
	if c.Name == "in list" {
		return r.inList(c, sc)
	}
	if err := syntax.Known(c); err != nil {
		r.refuse(err)
	}
	if syntax.IsAggregate(c) && sc.grouped {
		inner := *sc
		inner.grouped = false
		sc = &inner
	}
	out := &syntax.Call{Name: c.Name, Names: c.Names, Distinct: c.Distinct, IgnoreNulls: c.IgnoreNulls}
	before := r.spent
	out.Args, out.OrderBy = r.arguments(c, sc), r.orders(c.OrderBy, sc)
	if repeating[c.Name] && !r.repeat(r.spent-before) {
		return unresolved()
	}
	out.Filter = r.condition(c.Filter, sc)
	if w := c.Over; w != nil {
		over := *w
		over.PartitionBy, over.OrderBy = r.exprs(w.PartitionBy, sc), r.orders(w.OrderBy, sc)
		for _, e := range over.PartitionBy {
			r.plain(e)
		}
		for _, bound := range []*syntax.Bound{&over.Start, &over.End} {
			if bound.Offset != nil {
				bound.Offset = r.plain(r.expr(bound.Offset, sc))
			}
		}
		out.Over = &over
	}
	return r.checked(out)
}

// repeating are the functions whose arguments DuckDB writes out twice, so that its
// work doubles with each that is nested in another.
var repeating = map[string]bool{
	"nullif": true, "between": true, "split_part": true, "fmod": true, "array_to_string": true,
	"json_group_array": true, "json_group_object": true, "weighted_avg": true, "wavg": true,
}

var comparisons = map[string]bool{"=": true, "<>": true, "<": true, "<=": true, ">": true, ">=": true, "between": true, "in": true}

// arguments resolves a call's arguments. Constants that filter a table's column
// become parameters: there, and only there, no value changes what the query means.
func (r *resolver) arguments(c *syntax.Call, sc *scope) []syntax.Expr {
	args := make([]syntax.Expr, len(c.Args))
	var column *base
	for i, arg := range c.Args {
		if sc.filters && comparisons[c.Name] && column == nil && syntax.Is[*syntax.Name](arg) && (i == 0 || len(args) == 2) {
			args[i] = r.expr(arg, sc)
			column = r.baseOf(args[i])
		}
	}
	for i, arg := range c.Args {
		if args[i] == nil && column != nil {
			args[i] = r.lift(arg, column.stored.T)
		}
		if lambda, ok := arg.(*syntax.Lambda); ok {
			args[i] = r.lambda(lambda, sc)
		} else if args[i] == nil {
			args[i] = r.expr(arg, sc)
		}
	}
	return args
}

// inList resolves "x is in the array that a parameter holds".
func (r *resolver) inList(c *syntax.Call, sc *scope) syntax.Expr {
	value, list := r.expr(c.Args[0], sc), r.expr(c.Args[1], sc)
	elements, ok := list.(*syntax.Call)
	switch {
	case !ok:
		return r.apply("contains", list, value)
	case len(elements.Args) == 0:
		return syntax.Boolean(false)
	}
	for i, e := range elements.Args {
		if column := r.baseOf(value); column != nil && sc.filters {
			if lifted := r.lift(e, column.stored.T); lifted != nil {
				elements.Args[i] = lifted
			}
		}
	}
	return r.apply("in", append([]syntax.Expr{value}, elements.Args...)...)
}

func (r *resolver) orders(orders []syntax.Order, sc *scope) []syntax.Order {
	var resolved []syntax.Order
	for _, o := range orders {
		o.Expr = r.plain(r.expr(o.Expr, sc))
		resolved = append(resolved, o)
	}
	return resolved
}

func (r *resolver) lambda(l *syntax.Lambda, sc *scope) syntax.Expr {
	out, inner := &syntax.Lambda{}, &scope{outer: sc}
	for _, name := range l.Params {
		param := &syntax.Column{Name: r.alias("lambda_"), Label: name}
		out.Params = append(out.Params, param.Name)
		inner.sources.heading.fields = append(inner.sources.heading.fields, field{name: name, expr: param})
	}
	out.Body = r.plain(r.expr(l.Body, inner))
	return out
}

func (r *resolver) subquery(s *syntax.Subquery, sc *scope) syntax.Expr {
	q, h := r.query(s.Query, sc)
	out := &syntax.Subquery{T: syntax.TypeNamed("BOOLEAN"), Op: s.Op, Query: q}
	if s.Left != nil {
		out.Left = r.expr(s.Left, sc)
	}
	row, _ := out.Left.(*syntax.Call)
	switch {
	case s.Op == "exists":
		r.risks[out] = safe
	case h.open || len(h.fields) == 0:
		return unresolved()
	case row != nil && row.Name == "row" && len(row.Args) == len(h.fields):
		for i, f := range h.fields {
			r.filtersBy(r.apply(s.Op, row.Args[i], f.expr))
		}
	case len(h.fields) > 1:
		return r.refuse(mistake("a subquery that stands for a value must select one column, not %d", len(h.fields)))
	case s.Op == "":
		out.T = h.fields[0].expr.Type()
		r.inherit(out, h.fields[0].expr)
		r.risks[out] = r.risk(h.fields[0].expr)
	default:
		r.risks[out] = r.risk(r.filtersBy(r.apply(s.Op, out.Left, h.fields[0].expr)))
		t := syntax.Common(out.Left, &syntax.Column{T: h.fields[0].expr.Type()})
		out.Left = syntax.Coerce(out.Left, t)
		convert(q, 0, func(e syntax.Expr) syntax.Expr { return syntax.Coerce(e, t) })
	}
	return out
}
