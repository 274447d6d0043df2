package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/query/syntax"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// block resolves a query block. The scope that it returns holds the block's columns.
func (r *resolver) block(s *syntax.Select, outer *scope) (*syntax.Select, *scope) {
	out := &syntax.Select{Distinct: s.Distinct, GroupSets: s.GroupSets}
	out.With, outer = r.with(s.With, outer)
	sc := &scope{outer: outer}
	if s.From != nil {
		out.From, sc.sources = r.source(s.From, outer)
	}

	for _, item := range s.Items {
		// Each name is looked for among those before it, so a list that is too long stops early.
		if r.selectItem(item, sc); len(sc.outputs.fields) > syntax.MaxColumns {
			break
		}
	}
	if max(len(sc.outputs.fields), len(s.GroupBy), len(s.OrderBy), len(s.DistinctOn)) > syntax.MaxColumns {
		r.refuse(syntax.ErrTooWide)
		return out, &scope{outputs: heading{open: true}}
	}
	for i, f := range sc.outputs.fields {
		out.Items = append(out.Items, syntax.Item{Expr: f.expr, Alias: syntax.OutputName(i)})
	}
	if len(out.Items) == 0 && !sc.outputs.open {
		r.refuse(mistake("the select list is empty"))
	}

	out.Where = r.condition(s.Where, sc.filter())
	r.pushDown(out.From, out.Where)

	for _, e := range s.GroupBy {
		out.GroupBy = append(out.GroupBy, r.key(e, sc, false))
	}
	for _, item := range out.Items {
		if s.GroupAll && groupable(item.Expr) {
			out.GroupBy = append(out.GroupBy, r.plain(item.Expr))
		}
	}
	sc.groups, sc.grouped = out.GroupBy, out.Grouped() || s.Having != nil
	out.Having, out.Qualify = r.condition(s.Having, sc), r.condition(s.Qualify, sc)
	for _, e := range s.DistinctOn {
		out.DistinctOn = append(out.DistinctOn, r.key(e, sc, true))
	}
	out.OrderBy = r.orderBy(s.OrderBy, out, sc)
	out.Limit, out.Offset = r.count(s.Limit, sc), r.count(s.Offset, sc)
	return out, sc
}

func groupable(e syntax.Expr) bool {
	summary := syntax.Contains(e, func(e syntax.Expr) bool { return syntax.IsAggregate(e) || syntax.IsWindow(e) })
	return !summary && (syntax.Contains(e, syntax.Is[*syntax.Column]) || syntax.Contains(e, syntax.Is[*syntax.Subquery]))
}

func (r *resolver) selectItem(item syntax.Item, sc *scope) {
	if star, ok := item.Expr.(*syntax.Star); ok {
		r.star(star, sc)
		return
	}
	before := r.spent
	f := field{aliased: item.Alias != ""}
	if name, ok := item.Expr.(*syntax.Name); ok && r.spend(1) {
		f.expr, f.name = r.named(name, sc)
	} else {
		f.expr = r.expr(item.Expr, sc)
	}
	f.nodes = r.spent - before
	if f.name = cmp.Or(item.Alias, f.name); f.name == "" {
		f.name = syntax.Label(f.expr)
	}
	sc.outputs.fields = append(sc.outputs.fields, f)
}

func (r *resolver) star(star *syntax.Star, sc *scope) {
	from := sc.sources.heading
	if star.Table != "" {
		from = heading{open: true}
		if rel := sc.sources.relation([]string{star.Table}); rel != nil {
			from = rel.heading
		} else {
			r.refuse(sc.noRelation(star.Table))
		}
	}
	if sc.outputs.open = sc.outputs.open || from.open; !r.spend(len(from.fields)) {
		return
	}
	// Naming a column here reveals no more than naming it anywhere else.
	named := func(path []string) func(field) bool {
		match := func(f field) bool { return strings.EqualFold(f.name, path[0]) }
		if len(path) > 1 {
			e := r.name(&syntax.Name{Path: path}, sc)
			return func(f field) bool { return f.expr == e }
		}
		if !from.open && !slices.ContainsFunc(from.fields, match) {
			r.refuse(sc.noColumn(path))
		}
		return match
	}
	fields := slices.Clone(from.fields)
	for _, path := range star.Exclude {
		fields = slices.DeleteFunc(fields, named(path))
	}
	for _, item := range star.Replace {
		if i := slices.IndexFunc(fields, named([]string{item.Alias})); i >= 0 {
			fields[i].expr = r.expr(item.Expr, sc)
		}
	}
	for _, item := range star.Rename {
		if i := slices.IndexFunc(fields, named(item.Expr.(*syntax.Name).Path)); i >= 0 {
			fields[i].name = item.Alias
		}
	}
	for _, f := range fields {
		r.use(f.expr)
	}
	sc.outputs.fields = append(sc.outputs.fields, fields...)
}

func (r *resolver) condition(e syntax.Expr, sc *scope) syntax.Expr {
	if e == nil {
		return nil
	}
	return r.filtersBy(syntax.Coerce(r.plain(r.expr(e, sc)), syntax.TypeNamed("BOOLEAN")))
}

// key resolves what a block groups or sorts by: a position, a name or an expression.
// A name means a column of the result first only in sorting.
func (r *resolver) key(e syntax.Expr, sc *scope, sorting bool) syntax.Expr {
	outputs := sc.outputs.fields
	if name, ok := e.(*syntax.Name); ok && (sorting && len(name.Path) == 1 || sc.sources.inline) {
		found := sc.outputs.find(name.Path[len(name.Path)-1])
		if i := slices.IndexFunc(found, func(f field) bool { return f.aliased }); len(found) > 0 {
			return r.plain(r.reuse(found[max(i, 0)]))
		}
	}
	if call, ok := e.(*syntax.Call); ok && sc.sources.inline {
		// After a UNION, count(*) names the column that was written so.
		lenient := r.view.resolver(r.ctx, r.inputs)
		lenient.policy, lenient.pins = r.policy, r.pins
		if found := sc.outputs.find(syntax.Label(lenient.expr(call, &scope{sources: sources{heading: heading{open: true}}}))); len(found) > 0 {
			return r.plain(found[0].expr)
		}
	}
	resolved := r.expr(e, &scope{outer: sc.outer, sources: sc.sources, outputs: sc.outputs, groups: sc.groups, grouped: sc.grouped, key: true})
	if _, quoted := syntax.StringOf(resolved); quoted && sorting && !syntax.Is[*syntax.Name](e) {
		return r.refuse(mistake("sorting by a text value has no effect").WithHint("Write a column's name bare, or in double quotes."))
	}
	if n, ok := syntax.IntegerOf(resolved); ok && syntax.Is[*syntax.Literal](e) && !sc.outputs.open {
		if n < 1 || n > int64(len(outputs)) {
			return r.refuse(mistake("there is no column %d to group or sort by: the select list has %d", n, len(outputs)))
		}
		resolved = r.reuse(outputs[n-1])
	}
	return r.plain(resolved)
}

// reuse returns the expression of a column of the select list, for another clause.
func (r *resolver) reuse(f field) syntax.Expr {
	if !r.spend(f.nodes) {
		return unresolved()
	}
	return f.expr
}

func (r *resolver) orderBy(orders []syntax.Order, s *syntax.Select, sc *scope) []syntax.Order {
	var resolved []syntax.Order
	add := func(o syntax.Order, e syntax.Expr) {
		b := r.baseOf(e)
		o.Expr, o.NeverNull = e, b != nil && b.notNull && !sc.sources.outerJoin && s.GroupSets == nil
		resolved = append(resolved, o)
	}
	for _, o := range orders {
		if !syntax.Is[*syntax.Star](o.Expr) {
			add(o, r.key(o.Expr, sc, true))
			continue
		}
		for _, item := range s.Items {
			add(o, r.plain(item.Expr))
		}
	}
	return resolved
}

// count resolves a LIMIT or OFFSET.
func (r *resolver) count(e syntax.Expr, sc *scope) syntax.Expr {
	if e == nil {
		return nil
	}
	e = r.expr(e, sc)
	if text, ok := syntax.StringOf(e); ok && syntax.Number(text) != nil {
		e = syntax.Number(text)
	}
	if n, ok := syntax.IntegerOf(e); ok && n >= 0 {
		return syntax.Integer(min(n, 1<<60))
	}
	if e.Type().Kind != syntax.Null && !syntax.Contains(e, syntax.Is[*syntax.Param]) {
		r.refuse(refusal.New(refusal.Unsupported, "LIMIT and OFFSET take a whole number that is not negative").
			WithHint("To cut by a computed rank, use QUALIFY row_number() OVER (…) <= n."))
	}
	return nil
}
