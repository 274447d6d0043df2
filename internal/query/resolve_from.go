package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/query/syntax"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

// source resolves an entry of FROM.
func (r *resolver) source(s syntax.Source, outer *scope) (syntax.Source, sources) {
	switch s := s.(type) {
	case *syntax.Table:
		return r.table(s, outer)
	case *syntax.Derived:
		q, h := r.query(s.Query, outer)
		out := &syntax.Derived{Query: q, Alias: syntax.Alias{Name: r.alias("t")}}
		if _, ok := q.(*syntax.Values); ok {
			out.Alias.Columns = outputNames(len(h.fields))
		}
		if !s.Inline {
			h = r.rename(h, s.Alias.Columns)
		}
		from := only(relation{name: s.Alias.Name, heading: r.project(h, out.Alias.Name)})
		from.inline = s.Inline
		return out, from
	case *syntax.Series:
		return r.series(s, outer)
	}
	return r.join(s.(*syntax.Join), outer)
}

func only(rel relation) sources { return sources{relations: []relation{rel}, heading: rel.heading} }

func outputNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = syntax.OutputName(i)
	}
	return names
}

// rename gives a heading's first columns other names, and then makes all distinct.
func (r *resolver) rename(h heading, names []string) heading {
	if len(names) > len(h.fields) && !h.open {
		r.refuse(mistake("%d names are given for %d columns", len(names), len(h.fields)))
	}
	all := make([]string, len(h.fields))
	for i, f := range h.fields {
		all[i] = f.name
	}
	copy(all, names)
	h.fields = slices.Clone(h.fields)
	for i, name := range result.Distinct(all) {
		h.fields[i].name = name
	}
	return h
}

// project returns a query's columns as a block sees them that reads it as alias.
func (r *resolver) project(h heading, alias string) heading {
	if !r.spend(len(h.fields)) {
		return heading{open: true}
	}
	out := heading{open: h.open}
	for i, f := range h.fields {
		column := &syntax.Column{T: f.expr.Type(), Table: alias, Name: syntax.OutputName(i), Label: f.name}
		r.inherit(column, f.expr)
		r.risks[column] = r.risk(f.expr)
		out.fields = append(out.fields, field{name: f.name, expr: column})
	}
	return out
}

func (r *resolver) table(s *syntax.Table, outer *scope) (syntax.Source, sources) {
	name := s.Path[len(s.Path)-1]
	rel := relation{name: cmp.Or(s.Alias.Name, name), heading: heading{open: true}}
	for sc := outer; sc != nil && len(s.Path) == 1; sc = sc.outer {
		if sc.cte != nil && strings.EqualFold(sc.cte.name, name) {
			sc.cte.used = true
			alias := r.alias("t")
			rel.heading = r.project(r.rename(sc.cte.heading, s.Alias.Columns), alias)
			return &syntax.Table{Path: []string{sc.cte.alias}, Alias: syntax.Alias{Name: alias}}, only(rel)
		}
	}
	t := r.find(s.Path)
	if t == nil || !r.spend(len(t.Columns)/8) {
		return s, only(rel)
	}
	if s.Alias.Name == "" {
		rel.table = t
	}
	var out syntax.Source
	if r.policy != nil {
		out, rel.heading = r.raw(t)
	} else {
		out, rel.heading = r.governed(t)
	}
	if s.Alias.Columns != nil {
		rel.heading = r.rename(rel.heading, s.Alias.Columns)
		for _, f := range rel.heading.fields {
			f.expr.(*syntax.Column).Label = f.name
		}
	}
	return out, only(rel)
}

// find returns the table that a path names, or nil.
func (r *resolver) find(path []string) *Table {
	name, qualifiers := path[len(path)-1], path[:len(path)-1]
	if r.draft && r.policy == nil {
		if len(path) > 1 || !strings.EqualFold(name, Document) {
			r.refuse(refusal.New(refusal.Denied, "a function cannot read the table %s", quotePath(path)).WithHint("Select from %s.", Document))
		}
		return nil
	}
	candidates := r.view.visible[strings.ToLower(name)]
	if r.policy != nil {
		candidates = r.view.beside(r.policy.table, name)
	}
	found := slices.DeleteFunc(slices.Clone(candidates), func(t *Table) bool { return !t.within(qualifiers) })
	if exact := slices.DeleteFunc(slices.Clone(found), func(t *Table) bool { return t.Name != name }); len(exact) == 1 {
		// Letter case settles a clash only inside one schema.
		if !slices.ContainsFunc(found, func(t *Table) bool { return t.Source != exact[0].Source || t.Schema != exact[0].Schema }) {
			found = exact
		}
	}
	switch len(found) {
	case 0:
		r.refuse(r.view.noTable(path))
	case 1:
		if len(r.tables) > 0 && r.tables[0].Engine != found[0].Engine {
			r.refuse(refusal.New(refusal.Unsupported, "%s and %s are in different databases, which cannot be joined", Quote(r.tables[0].name()), Quote(found[0].name())).
				WithHint("Query each by itself. Only files can be joined across sources."))
		}
		r.tables = append(r.tables, found[0])
		return found[0]
	default:
		var names []string
		for _, t := range found[:min(len(found), 10)] {
			names = append(names, quotePath(slices.DeleteFunc([]string{t.Source, t.Schema, t.name()}, func(s string) bool { return s == "" })))
		}
		r.refuse(mistake("more than one table is named %s", quotePath(path)).WithHint("Write one of %s.", strings.Join(names, ", ")))
	}
	return nil
}

// within reports whether [source.][schema.] qualifies t.
func (t *Table) within(qualifiers []string) bool {
	is := func(i int, name string) bool { return t.As != Document && strings.EqualFold(qualifiers[i], name) }
	switch len(qualifiers) {
	case 0:
		return true
	case 1:
		return is(0, t.Source) || is(0, t.Schema)
	}
	return len(qualifiers) == 2 && is(0, t.Source) && is(1, t.Schema)
}

// beside returns the tables of a name, hidden or not, that t's row policy can read.
func (v *View) beside(t *Table, name string) []*Table {
	var found []*Table
	for i := range v.policy.Tables {
		if other := &v.policy.Tables[i]; other.Engine == t.Engine && (strings.EqualFold(other.Name, name) || strings.EqualFold(other.As, name)) {
			found = append(found, other)
		}
	}
	return found
}

// noTable is the answer for a hidden table and for one that does not exist.
func (v *View) noTable(path []string) *refusal.Error {
	var names []string
	for _, tables := range v.visible {
		names = append(names, tables[0].name())
	}
	err := refusal.New(refusal.Denied, "there is no table %s that this role may see", quotePath(path))
	if len(names) == 0 {
		return err.WithHint("The role may see no table. Ask the owner.")
	}
	return err.WithHint("The tables are %s.", nearest(path[len(path)-1], names))
}

func (r *resolver) series(s *syntax.Series, outer *scope) (syntax.Source, sources) {
	call := &syntax.Call{Name: s.Call.Name, Args: r.exprs(s.Call.Args, &scope{outer: outer})}
	if s.Call.Names != nil {
		r.refuse(syntax.Known(s.Call))
	}
	for _, arg := range call.Args {
		r.plain(arg)
	}
	h := heading{fields: []field{{name: call.Name, expr: syntax.TypedSeries(call)}}}
	if call.Name == "json_each" {
		h.fields = []field{{name: "key", expr: call}, {name: "value", expr: call}, {name: "type", expr: call}}
	} else if s.Ordinality {
		h.fields = append(h.fields, field{name: "ordinality", expr: syntax.Apply("count_star")})
	}
	alias := syntax.Alias{Name: r.alias("t"), Columns: outputNames(len(h.fields))}
	h = r.project(r.rename(h, s.Alias.Columns), alias.Name)
	rel := relation{name: cmp.Or(s.Alias.Name, call.Name), heading: h, series: len(h.fields) > 0}
	return &syntax.Series{Call: call, Alias: alias, Ordinality: s.Ordinality}, only(rel)
}

func (r *resolver) join(j *syntax.Join, outer *scope) (syntax.Source, sources) {
	out := &syntax.Join{Kind: j.Kind}
	var left, right sources
	var lateral bool
	out.Left, left = r.source(j.Left, outer)
	out.Right, right = r.source(j.Right, &scope{outer: outer, sources: left, reached: &lateral})
	if d, ok := out.Right.(*syntax.Derived); ok {
		d.Lateral = lateral
	}
	for _, rel := range right.relations {
		if twin := left.relation([]string{rel.name}); rel.name != "" && twin != nil && (twin.table == nil || rel.table == nil || twin.table == rel.table) {
			r.refuse(mistake("two tables in FROM are named %s", Quote(rel.name)).WithHint("Give each an alias of its own."))
		}
	}

	both := sources{
		relations: slices.Concat(left.relations, right.relations),
		heading:   heading{slices.Concat(left.heading.fields, right.heading.fields), left.heading.open || right.heading.open},
		outerJoin: left.outerJoin || right.outerJoin || j.Kind != syntax.InnerJoin && j.Kind != syntax.CrossJoin,
	}
	r.spend(len(both.heading.fields) / 8)
	using := j.Using
	for _, f := range left.heading.fields {
		if j.Natural && len(right.heading.find(f.name)) > 0 {
			using = append(slices.Clip(using), f.name)
		}
	}
	switch {
	case j.On != nil:
		out.On = r.condition(j.On, &scope{outer: outer, sources: both, filters: true})
	case len(using) > 0:
		out.On, both.heading.fields = r.using(j.Kind, using, left, right)
	case j.Kind != syntax.CrossJoin && !both.heading.open:
		r.refuse(mistake("the join has no columns in common").WithHint("Give it an ON condition."))
	}
	r.pushDownOn(out)
	if j.Kind == syntax.SemiJoin || j.Kind == syntax.AntiJoin {
		return out, left
	}
	return out, both
}

// using returns the condition of JOIN … USING, and the columns of the join, in
// which each pair has become one.
func (r *resolver) using(kind syntax.JoinKind, names []string, left, right sources) (syntax.Expr, []field) {
	fields := slices.Concat(left.heading.fields, right.heading.fields)
	var conditions []syntax.Expr
	for i, name := range names {
		a := r.name(&syntax.Name{Path: []string{name}}, &scope{sources: left})
		b := r.name(&syntax.Name{Path: []string{name}}, &scope{sources: right})
		comparison := "="
		if i == len(names)-1 && (kind == syntax.AsOfJoin || kind == syntax.AsOfLeftJoin) {
			comparison = ">="
		}
		conditions = append(conditions, r.filtersBy(r.apply(comparison, a, b)))
		fields = slices.DeleteFunc(fields, func(f field) bool { return f.expr == b })
		if k := slices.IndexFunc(fields, func(f field) bool { return f.expr == a }); k >= 0 && kind == syntax.RightJoin {
			fields[k].expr = b
		} else if k >= 0 && kind == syntax.FullJoin {
			fields[k].expr, fields[k].nodes = r.apply("coalesce", a, b), fields[k].nodes+2
		}
	}
	return syntax.And(conditions...), fields
}
