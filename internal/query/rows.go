package query

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/query/syntax"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// An optimiser is free to test the caller's conditions before the row policy. One
// that fails on a hidden row, as a cast can, then tells of that row. So a read with
// a policy is put behind a barrier: a step that keeps every row, but that no
// optimiser moves a filter past, such as a LIMIT that no table reaches.
//
// The barrier would also keep every index from the caller. Conditions that cannot
// fail, the harmless ones, are therefore copied inside it.

// A rowPolicy is a table's policy while it is being resolved.
type rowPolicy struct {
	table    *Table
	literals []syntax.Literal
}

// restrict puts the table's row policy and the barrier into a read.
func (r *resolver) restrict(rd *read, stored heading) {
	if rd.table.Where == "" {
		return
	}
	callers := r.violations
	r.violations = nil
	rd.policy = r.rowPolicy(rd.table, stored)
	rd.block.Where = rd.policy
	rd.source.Barrier = true
	rd.simple = !rd.table.View && r.harmless(rd.block.Where)

	// What is wrong with a policy is for its owner to read: it may name hidden columns.
	wrong := r.violations
	r.violations = callers
	for _, v := range wrong {
		if v.Message != errNoAttribute.Message {
			v = refusal.New(refusal.Denied, "the row policy of %s is not valid", Quote(rd.table.name())).WithHint("Ask the owner to mend it.")
		}
		r.refuse(v)
	}
}

func (r *resolver) rowPolicy(t *Table, stored heading) syntax.Expr {
	tree, shape, err := r.view.guard.parseText(r.ctx, "SELECT 1 WHERE "+t.Where)
	if err != nil {
		return r.refuse(err)
	}
	s, ok := tree.Query.(*syntax.Select)
	if !ok || s.Where == nil || !reflect.DeepEqual(s, &syntax.Select{Items: s.Items, Where: s.Where}) {
		return r.refuse(mistake("it must be one condition"))
	}
	r.policy = &rowPolicy{t, shape.Literals}
	defer func() { r.policy = nil }()
	return r.condition(s.Where, &scope{sources: only(relation{name: t.Name, table: t, heading: stored}), filters: true})
}

// measuring are the operators that would take text for a number. Equality does not, and keeps its index.
var measuring = map[string]bool{"<>": true, "<": true, "<=": true, ">": true, ">=": true, "between": true, "+": true, "-": true, "*": true, "/": true, "%": true}

// onlyNumbers makes text in an SQLite column of numbers NULL to a row policy.
// SQLite ranks it above every number, so level >= 3 would show a row that says "n/a".
func (r *resolver) onlyNumbers(c *syntax.Call) {
	if r.policy.table.Engine.Kind() != engine.SQLite || !measuring[c.Name] {
		return
	}
	for i, arg := range c.Args {
		if b, kind := r.baseOf(arg), arg.Type().Kind; b != nil && (kind == syntax.Int || kind == syntax.Decimal || kind == syntax.Double) {
			number := *arg.(*syntax.Column)
			number.Read = "iif(typeof(%s) IN ('integer', 'real'), %s, NULL)"
			c.Args[i], r.bases[&number] = &number, b
		}
	}
}

// Check reports the first row policy that is not a valid condition on its table.
// The error is for the owner, and may name hidden columns.
func (v *View) Check(ctx context.Context) error {
	for i := range v.policy.Tables {
		t := &v.policy.Tables[i]
		if t.Where == "" {
			continue
		}
		r := v.resolver(ctx, &inputs{})
		r.draft = true
		_, stored := r.raw(t)
		if r.rowPolicy(t, stored); r.fault != nil {
			return r.fault
		}
		if len(r.violations) > 0 {
			wrong := *r.violations[0]
			wrong.Message = fmt.Sprintf("the row policy of %s: %s", t.Name, wrong.Message)
			return &wrong
		}
	}
	return nil
}

// maxHarmlessPattern is well under the length at which SQLite's matcher fails.
const maxHarmlessPattern = 1000

// harmless reports whether a condition cannot fail, whatever its columns hold. It
// compares stored columns with each other, or with values already checked to be
// of their type.
func (r *resolver) harmless(e syntax.Expr) bool {
	c, ok := e.(*syntax.Call)
	if !ok {
		return e.Type().Kind == syntax.Bool && (r.baseOf(e) != nil || syntax.Is[*syntax.Literal](e))
	}
	if len(c.Args) == 0 {
		return false
	}
	switch first := c.Args[0]; c.Name {
	case "and", "or", "not":
		return !slices.ContainsFunc(c.Args, func(arg syntax.Expr) bool { return !r.harmless(arg) })
	case "is null", "is not null":
		return r.baseOf(first) != nil
	case "like":
		pattern, ok := syntax.StringOf(c.Args[len(c.Args)-1])
		return ok && len(c.Args) == 2 && len(pattern) <= maxHarmlessPattern && r.baseOf(first) != nil && first.Type().Kind == syntax.Text
	}
	return comparisons[c.Name] && c.T.Kind == syntax.Bool && !slices.ContainsFunc(c.Args, func(arg syntax.Expr) bool {
		a, b := arg.Type(), c.Args[0].Type()
		stored := r.baseOf(arg) != nil || syntax.Is[*syntax.Arg](arg) || a.Kind == syntax.Bool && syntax.Is[*syntax.Literal](arg)
		return !syntax.FixedMoment(arg) && (!stored || a != b && (a.Kind != syntax.Int || b.Kind != syntax.Int))
	})
}

// pushDown copies the harmless parts of a condition on from's rows inside the
// barriers of the reads that they test.
func (r *resolver) pushDown(from syntax.Source, condition syntax.Expr) {
	for _, part := range syntax.Conjuncts(condition) {
		if !r.harmless(part) {
			continue
		}
		var reads []*read
		syntax.Contains(part, func(e syntax.Expr) bool {
			if b := r.baseOf(e); b != nil && !slices.Contains(reads, b.read) {
				reads = append(reads, b.read)
			}
			return false
		})
		// If the policy can fail, a filter before it would let the caller choose on which rows.
		if len(reads) == 1 && reads[0] != nil && reads[0].simple && keepsOnly(from, reads[0].source) {
			reads[0].block.Where = syntax.And(append(syntax.Conjuncts(reads[0].block.Where), r.inside(part))...)
		}
	}
}

// pushDownOn does the same for a join's condition, on the sides that it filters.
func (r *resolver) pushDownOn(j *syntax.Join) {
	if j.Kind == syntax.InnerJoin || j.Kind == syntax.RightJoin {
		r.pushDown(j.Left, j.On)
	}
	if j.Kind == syntax.InnerJoin || j.Kind == syntax.LeftJoin {
		r.pushDown(j.Right, j.On)
	}
}

// keepsOnly reports whether dropping rows of part only drops rows of from. It is
// not so on the side of an outer join that is padded with NULLs.
func keepsOnly(from, part syntax.Source) bool {
	j, ok := from.(*syntax.Join)
	if !ok {
		return from == part
	}
	left := j.Kind != syntax.RightJoin && j.Kind != syntax.FullJoin
	right := j.Kind == syntax.InnerJoin || j.Kind == syntax.CrossJoin || j.Kind == syntax.RightJoin
	return left && keepsOnly(j.Left, part) || right && keepsOnly(j.Right, part)
}

// inside restates a harmless condition on the stored columns.
func (r *resolver) inside(e syntax.Expr) syntax.Expr {
	if b := r.baseOf(e); b != nil {
		return b.stored
	}
	c, ok := e.(*syntax.Call)
	if !ok {
		return e
	}
	args := make([]syntax.Expr, len(c.Args))
	for i, arg := range c.Args {
		args[i] = r.inside(arg)
	}
	return syntax.Apply(c.Name, args...)
}
