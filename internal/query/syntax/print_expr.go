package syntax

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// Label names a result column after the resolved expression that has no alias.
func Label(e Expr) string {
	const longest = 64
	p := printer{dialect: dialects[engine.DuckDB], label: true, limit: 2 * longest}
	p.expr(e)
	label := p.out.String()
	if strings.HasPrefix(label, "(") && strings.HasSuffix(label, ")") && p.err == nil {
		label = label[1 : len(label)-1]
	}
	if len(label) > longest {
		label = strings.ToValidUTF8(label[:longest], "") + "…"
	}
	return label
}

// expr writes e so that no operator around it can split it.
func (p *printer) expr(e Expr) {
	if p.err != nil {
		return
	}
	switch e := e.(type) {
	case *Literal:
		p.literal(e)
	case *Arg:
		p.arg(e)
	case *Column:
		switch {
		case p.label:
			p.write(e.Label)
		case e.Table == "":
			p.identifier(e.Name)
		default:
			p.write(strings.ReplaceAll(cmp.Or(e.Read, "%s"), "%s", engine.Quote(e.Table)+"."+engine.Quote(e.Name)))
		}
	case *Call:
		p.call(e)
	case *Cast:
		p.cast(e)
	case *Case:
		p.write("CASE")
		for i := range e.When {
			p.clause(" WHEN ", e.When[i])
			p.clause(" THEN ", e.Then[i])
		}
		p.clause(" ELSE ", e.Else)
		p.write(" END")
	case *Subquery:
		p.subquery(e)
	case *Lambda:
		p.write("lambda ")
		each(p, ", ", e.Params, p.identifier)
		p.clause(": ", e.Body)
	default:
		p.fail(errUnknown)
	}
}

func (p *printer) literal(l *Literal) {
	quoted := func() { p.write("'", strings.ReplaceAll(l.Text, "'", "''"), "'") }
	switch kind := l.T.Kind; {
	case kind == Null:
		p.write("NULL")
	case kind == Text:
		quoted()
	case kind == Bool:
		p.write(strings.ToUpper(l.Text))
	case p.native && l.T.in(numbers), kind == Decimal, kind == Int && l.T != hugeint:
		if strings.HasPrefix(l.Text, "-") {
			p.write("(", l.Text, ")")
		} else {
			p.write(l.Text)
		}
	default:
		p.value(l.T, quoted)
	}
}

func (p *printer) arg(a *Arg) {
	p.value(a.T, func() {
		if _, seen := p.numbers[a.Index]; !seen || p.placeholder == "?" {
			p.args = append(p.args, a.Index)
			p.numbers[a.Index] = len(p.args)
		}
		p.write(strings.Replace(p.placeholder, "#", strconv.Itoa(p.numbers[a.Index]), 1))
	})
}

// value writes text, as [Convert] spells it, as a value of type t.
func (p *printer) value(t Type, text func()) {
	template, _ := p.template("value("+string(t.Kind)+")", "value")
	before, after, _ := strings.Cut(template, "{0}")
	p.write(before)
	text()
	p.expand(after, &Call{T: t})
}

func (p *printer) typeName(t Type) string {
	if p.native {
		return t.Name
	}
	name := cmp.Or(p.types[t.Name], p.types[string(t.Kind)])
	if name == "" {
		p.lacks("the type " + t.Name)
	}
	if t.Kind == Decimal && t.Scale >= 0 {
		return strings.Replace(name, "(p,s)", strings.TrimPrefix(t.Name, "DECIMAL"), 1)
	}
	return strings.TrimSuffix(name, "(p,s)")
}

func (p *printer) cast(c *Cast) {
	name, from := "cast", c.Expr.Type()
	if c.Try {
		name = "try_cast"
	}
	call := &Call{T: c.T, Args: []Expr{c.Expr}}
	l, constant := c.Expr.(*Literal)
	switch {
	case c.Exact && !p.native:
		call.Args[0] = &Cast{T: c.T, Expr: c.Expr}
		p.expand("CAST({0} AS {type})", call)
		return
	case p.native && c.Implicit, from == c.T && !p.native:
		p.expr(c.Expr)
		return
	case p.native:
		p.expand(strings.ToUpper(name)+"({0} AS {type})", call)
		return
	case from.Kind == Null && c.T.Kind != Unknown:
		p.expand("CAST(NULL AS {type})", call)
		return
	case c.Implicit && from.in(numbers) && c.T.in(numbers) && c.T.Kind != Double:
		p.expr(c.Expr)
		return
	case constant && from.Kind == Text:
		if text, ok := Convert(*l, c.T); ok && c.T.Kind != Int && c.T.Kind != Decimal {
			p.literal(&Literal{T: c.T, Text: text})
			return
		}
	case c.Implicit && wider(from, c.T).Kind == Unknown && c.T.Kind != JSON:
		p.lacks("mixing " + describe(from) + " with " + describe(c.T))
	}
	template, ok := p.template(name + "(" + string(from.Kind) + "," + string(c.T.Kind) + ")")
	if !ok {
		p.lacks(strings.ToUpper(name) + " from " + describe(from) + " to " + describe(c.T))
	}
	p.expand(template, call)
}

func describe(t Type) string { return cmp.Or(t.Name, "another type") }

func (p *printer) subquery(s *Subquery) {
	switch {
	case p.label:
		p.write("subquery")
	case s.Op == "exists":
		p.write("(EXISTS ")
		p.nested(s.Query)
		p.write(")")
	case s.Op == "=":
		p.clause("(", s.Left)
		p.write(" IN ")
		p.nested(s.Query)
		p.write(")")
	case s.Op != "":
		p.use("ANY or ALL with a subquery")
		p.write("(")
		p.sortable(s.Left)
		p.write(" ", s.Op, " ANY ")
		p.nested(s.Query)
		p.write(")")
	case p.onlyRow != "" && !oneRow(s.Query):
		p.write("(SELECT ", p.onlyRow, "(s.", engine.Quote(OutputName(0)), ") FROM ")
		p.nested(s.Query)
		p.write(" AS s)")
	default:
		p.nested(s.Query)
	}
}

func (p *printer) call(c *Call) {
	if !p.native && c.T.Kind == Unknown {
		p.lacksCall(c)
		return
	}
	if !p.native && c.portable != nil {
		p.expr(c.portable)
		return
	}
	candidates := []string{form(c), c.Name}
	if !p.native && len(c.Args) > 0 {
		// A template for the kind of the result, or else of the first argument, comes first.
		candidates = append([]string{c.Name + "→" + string(c.T.Kind), c.Name + "(" + string(c.Args[0].Type().Kind) + ")"}, candidates...)
	}
	template, ok := p.template(candidates...)
	switch {
	case !ok && template == never:
		p.lacksCall(c)
	case !ok:
		template = c.Name + "{(}{*}{)}"
	case !strings.Contains(template, "{(}") && (c.Distinct || c.Filter != nil || c.OrderBy != nil || c.Over != nil):
		p.lacks("that clause with " + c.Name)
	}
	p.expand(template, c)
}

// lacksCall blames the innermost call that only DuckDB has.
func (p *printer) lacksCall(c *Call) {
	types := make([]string, len(c.Args))
	for i, arg := range c.Args {
		if arg.Type().Kind == Unknown {
			p.expr(arg)
		}
		types[i] = describe(arg.Type())
	}
	p.lacks(c.Name + "(" + strings.Join(types[:min(len(types), 6)], ", ") + ") in this form")
}

// expand writes a template; see [dialect].
func (p *printer) expand(template string, c *Call) {
	for p.err == nil {
		text, rest, found := strings.Cut(template, "{")
		if p.write(text); !found {
			return
		}
		var field string
		field, template, _ = strings.Cut(rest, "}")
		first, separator, many := strings.Cut(field, "*")
		n, _ := strconv.Atoi(first)
		switch {
		case field == "type":
			p.write(p.typeName(c.T))
		case field == "name of type":
			p.write(c.T.Name)
		case strings.HasSuffix(field, " sorted"):
			p.sortable(c.Args[field[0]-'0'])
		case field == "scale":
			p.write(strconv.Itoa(max(c.T.Scale, 0)))
		case field == "its scale":
			p.write(strconv.Itoa(c.Args[0].Type().Scale))
		case field == "(":
			p.write("(")
			if c.Distinct {
				p.write("DISTINCT ")
			}
		case field == ")", field == "]":
			p.closeCall(c, field == ")")
		case many && n <= len(c.Args):
			p.arguments(c, n, cmp.Or(separator, ", "))
		case n < len(c.Args):
			p.expr(c.Args[n])
		default:
			p.fail(refusal.New(refusal.Syntax, "%s has too few arguments", c.Name))
		}
	}
}

func (p *printer) arguments(c *Call, first int, separator string) {
	for i := first; i < len(c.Args); i++ {
		if i > first {
			p.write(separator)
		}
		if c.Names != nil && c.Names[i] != "" {
			p.write(engine.Quote(c.Names[i]), " := ")
		}
		p.expr(c.Args[i])
	}
}

func (p *printer) closeCall(c *Call, canWindow bool) {
	p.orderBy(" ORDER BY ", nil, c.OrderBy)
	if c.IgnoreNulls {
		p.write(" IGNORE NULLS")
	}
	p.write(")")
	if c.Filter != nil {
		p.clause(" FILTER (WHERE ", c.Filter)
		p.write(")")
	}
	w := c.Over
	if w == nil {
		return
	}
	if !p.native && (!canWindow || c.Distinct || c.OrderBy != nil) {
		p.lacks("this use of " + c.Name + " over a window")
	}
	if c.Filter != nil {
		p.use("FILTER over a window")
	}
	p.write(" OVER (")
	gap := ""
	if w.PartitionBy != nil {
		p.write("PARTITION BY ")
		each(p, ", ", w.PartitionBy, p.expr)
		gap = " "
	}
	p.orderBy(gap+"ORDER BY ", nil, w.OrderBy)
	if w.Unit != "" {
		p.write(" ", w.Unit, " BETWEEN ")
		each(p, " AND ", []Bound{w.Start, w.End}, func(b Bound) {
			if b.Offset != nil {
				p.checkRange(w, b.Offset.Type())
				p.expr(b.Offset)
				p.write(" ")
			}
			p.write(b.Words)
		})
	}
	if w.Exclude != "" {
		p.use("EXCLUDE in a frame")
		p.write(" EXCLUDE ", w.Exclude)
	}
	p.write(")")
}

// checkRange refuses a frame whose offset the engine would measure otherwise than
// DuckDB. SQLite ignores one from text, as its dates are, and has no exact decimals.
func (p *printer) checkRange(w *Window, offset Type) {
	if p.native || w.Unit != "RANGE" || len(w.OrderBy) != 1 {
		return
	}
	key := w.OrderBy[0].Expr.Type()
	if key.Kind == Decimal {
		p.use("RANGE with an offset over DECIMAL")
	}
	timed := key.in(moments) || key.Kind == Time || key.Kind == Interval
	if fits := key.in(numbers) && offset.in(numbers) || timed && offset.Kind == Interval; !fits {
		p.lacks("RANGE with an offset of " + describe(offset) + " over " + describe(key))
	}
}

// oneRow reports whether q is sure to give at most one row.
func oneRow(q Query) bool {
	s, ok := q.(*Select)
	if !ok {
		return false
	}
	limit, limited := IntegerOf(s.Limit)
	return limited && limit <= 1 || s.From == nil || s.GroupBy == nil && slices.ContainsFunc(s.Items, func(item Item) bool {
		return Contains(item.Expr, IsAggregate)
	})
}
