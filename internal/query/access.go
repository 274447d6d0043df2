package query

import (
	"cmp"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/query/syntax"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A read is one reference to a table. It becomes a subquery that exposes only what
// the role sees, already masked, so a hidden value is not there to be named.
type read struct {
	table  *Table
	source *syntax.Derived
	block  *syntax.Select
	policy syntax.Expr // nil if the table has none
	// simple says that the row policy is harmless (rows.go), and that the table is
	// not a view, whose own expressions could be anything.
	simple bool
}

// A base is a column of a read that the role sees as it is stored.
type base struct {
	read    *read
	stored  *syntax.Column // inside the subquery
	notNull bool
}

func (r *resolver) baseOf(e syntax.Expr) *base {
	c, _ := e.(*syntax.Column)
	return r.bases[c]
}

// raw returns a table as it is stored.
func (r *resolver) raw(t *Table) (*syntax.Table, heading) {
	// The name is always qualified, so that no CTE can stand in for it.
	path := slices.DeleteFunc([]string{t.Catalog, t.Schema, t.Name}, func(s string) bool { return s == "" })
	source := &syntax.Table{Path: path, Alias: syntax.Alias{Name: r.alias("t")}}
	var h heading
	for _, c := range t.Columns {
		column := &syntax.Column{T: syntax.TypeNamed(c.Type), Table: source.Alias.Name, Name: c.Name, Label: c.Name, Read: c.Read}
		r.bases[column] = &base{stored: column}
		h.fields = append(h.fields, field{name: c.Name, expr: column})
	}
	return source, h
}

// governed returns a table as the role sees it.
func (r *resolver) governed(t *Table) (syntax.Source, heading) {
	stored, all := r.raw(t)
	rd := &read{table: t, block: &syntax.Select{From: stored}}
	rd.source = &syntax.Derived{Query: rd.block, Alias: syntax.Alias{Name: r.alias("t")}}
	r.reads = append(r.reads, rd)
	r.restrict(rd, all)

	var h heading
	for i, c := range t.Columns {
		if !t.sees(c.Name) {
			continue
		}
		inner := all.fields[i].expr.(*syntax.Column)
		column := &syntax.Column{T: inner.T, Table: rd.source.Alias.Name, Name: r.alias("c"), Label: c.Name}
		if access := t.Access[c.Name]; access == Allow {
			r.bases[column] = &base{read: rd, stored: inner, notNull: c.NotNull}
		} else {
			column.T = varchar
			r.secrets[column], r.risks[column] = secret{access, c.Name}, safe
		}
		r.unused[column] = func() {
			rd.block.Items = append(rd.block.Items, syntax.Item{Expr: r.shown(inner, t.Access[c.Name]), Alias: column.Name})
		}
		h.fields = append(h.fields, field{name: c.Name, expr: column})
	}
	return rd.source, h
}

// use puts a column into its read's subquery. Not every engine drops the others.
func (r *resolver) use(e syntax.Expr) {
	if c, ok := e.(*syntax.Column); ok {
		r.labels[c.Table+"."+c.Name] = c.Label
		if r.unused[e] != nil {
			r.labels[c.Name] = c.Label // a read's names are unique in the statement
		}
	}
	if expose, ok := r.unused[e]; ok {
		delete(r.unused, e)
		expose()
	}
}

var varchar = syntax.TypeNamed("VARCHAR")

const (
	stars = "***"
	// pseudonymLength is in hex digits: 80 bits, so that a billion values do not
	// collide, and too few of SHA-256's for its length extension.
	pseudonymLength = 20
)

// shown returns what the role sees of a stored column. None of it can fail.
func (r *resolver) shown(c *syntax.Column, access Access) syntax.Expr {
	switch access {
	case Allow:
		return c
	case Hash:
		if len(r.view.policy.HashKey) == 0 {
			return r.refuse(errors.New("the policy hashes a column, but has no key"))
		}
		text := *c
		if c.T.Kind != syntax.Text {
			text.T, text.Read = varchar, "CAST("+cmp.Or(c.Read, "%s")+" AS varchar)"
		}
		key := r.bind(argument{constant: *syntax.String(hex.EncodeToString(r.view.policy.HashKey)), types: []syntax.Type{varchar}, secret: true})
		return syntax.Apply("substr", syntax.Apply("sha256", syntax.Apply("||", key, &text)), syntax.Integer(1), syntax.Integer(pseudonymLength))
	}
	mask := &syntax.Case{Else: syntax.NullLiteral()}
	if c.T.Kind == syntax.Text {
		mask.When = []syntax.Expr{syntax.Apply(">", syntax.Apply("length", c), syntax.Integer(2))}
		mask.Then = []syntax.Expr{syntax.Apply("||", syntax.Apply("substr", c, syntax.Integer(1), syntax.Integer(2)), syntax.String(stars))}
	}
	mask.When, mask.Then = append(mask.When, syntax.Apply("is not null", c)), append(mask.Then, syntax.String(stars))
	return syntax.TypedCase(mask)
}

// A secret marks an expression whose value comes from a masked or hashed column.
//
// The checks on secrets guard no data, since the engine has only the mask to work
// with. They stop a caller from taking an answer about masks for one about people.
type secret struct {
	access Access
	column string
}

// inherit marks e with the strictest secret of its parts.
func (r *resolver) inherit(e syntax.Expr, parts ...syntax.Expr) {
	for _, part := range parts {
		if s, ok := r.secrets[part]; ok && r.secrets[e].access != Mask {
			r.secrets[e] = s
		}
	}
}

// plain refuses a masked e, and returns e. Rows are picked, grouped and sorted
// only by what is plain.
func (r *resolver) plain(e syntax.Expr) syntax.Expr {
	if r.secrets[e].access == Mask {
		r.readable(e)
	}
	return e
}

// readable refuses a masked or hashed e.
func (r *resolver) readable(e syntax.Expr) {
	switch s := r.secrets[e]; s.access {
	case Mask:
		r.refuse(refusal.New(refusal.MaskedColumn, "%s is masked, so it can only be shown in the select list", Quote(s.column)).
			WithHint("Filter, join, group and sort by another column. To show it for a group, select any_value(%s).", Quote(s.column)))
	case Hash:
		r.refuse(refusal.New(refusal.MaskedColumn, "%s holds pseudonyms, not the real values", Quote(s.column)).
			WithHint("It can be shown, grouped, counted, and compared for equality with a hashed column or with a pseudonym from an earlier result."))
	}
}

// carriers are the functions whose result shows their first arguments, and how
// many; zero is all.
var carriers = map[string]int{
	"||": 0, "concat": 0, "concat_ws": 0, "coalesce": 0, "format": 0, "printf": 0, "row": 0, "struct_pack": 0, "list_value": 0, "json_object": 0,
	"upper": 1, "lower": 1, "trim": 1, "ltrim": 1, "rtrim": 1, "left": 1, "substr": 1, "any_value": 1, "arbitrary": 1, "first": 1, "last": 1,
	"min": 1, "max": 1, "arg_min": 1, "arg_max": 1, "list": 1, "string_agg": 1,
	"lag": 1, "lead": 1, "first_value": 1, "last_value": 1, "nth_value": 1,
}

// checked types a call, if the access of its arguments allows it.
func (r *resolver) checked(c *syntax.Call) syntax.Expr {
	carried, carrier := carriers[c.Name]
	for i, arg := range c.Args {
		switch {
		case r.secrets[arg].access == "", c.Name == "count" && !c.Distinct:
		case carrier && (carried == 0 || i < carried), c.Name == "if" && i > 0:
			r.inherit(c, arg)
		case r.secrets[arg].access == Hash && r.comparesPseudonyms(c):
		default:
			r.readable(arg)
		}
	}
	if r.policy != nil {
		r.onlyNumbers(c)
	}
	return syntax.Typed(c)
}

func (r *resolver) comparesPseudonyms(c *syntax.Call) bool {
	switch c.Name {
	case "count", "approx_count_distinct", "is null", "is not null", "grouping":
		return true
	case "=", "<>", "in", "is distinct from", "is not distinct from":
		return !slices.ContainsFunc(c.Args, func(e syntax.Expr) bool {
			text, _ := syntax.StringOf(e)
			_, err := hex.DecodeString(text)
			pseudonym := err == nil && len(text) == pseudonymLength
			return !pseudonym && r.secrets[e].access != Hash && e.Type().Kind != syntax.Null && !syntax.Is[*syntax.Param](e)
		})
	case "<", ">", "<=", ">=": // as in a.email < b.email, to list each pair once
		return r.secrets[c.Args[0]].access == Hash && r.secrets[c.Args[len(c.Args)-1]].access == Hash
	}
	return false
}

// engine returns the engine that the statement's tables are in.
func (r *resolver) engine() engine.Engine {
	if len(r.tables) == 0 {
		return r.view.guard.duck
	}
	return r.tables[0].Engine
}
