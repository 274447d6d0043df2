package catalog

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/query"
	"github.com/edocs-dev/edocs/internal/rank"
)

// A listing is the descriptions of a view's tables.
type listing struct {
	tables, main   []*Description
	byName         map[string][]*Description // under each folded spelling
	awaitingReview bool
}

func (v *view) list() *listing {
	l := &listing{byName: map[string][]*Description{}}
	policies := v.snap.policies()
	grants := policies.roles[v.role]
	described := map[*table]*Description{}
	var visible []*table
	for _, t := range v.snap.tables {
		d := t.describe(grants[t])
		for _, column := range t.Columns {
			d.AwaitingReview = d.AwaitingReview || !policies.lists(t, column.Name)
		}
		l.awaitingReview = l.awaitingReview || d.AwaitingReview
		if len(d.Columns) == 0 {
			continue
		}
		described[t], visible, l.tables = d, append(visible, t), append(l.tables, d)
		spellings := t.spellings()
		for _, spelling := range slices.Compact(spellings[:]) {
			if !slices.Contains(l.byName[spelling], d) {
				l.byName[spelling] = append(l.byName[spelling], d)
			}
		}
	}
	for i, name := range shortNames(visible) {
		described[visible[i]].Name = name
	}
	for _, t := range visible {
		for _, key := range t.ForeignKeys {
			target := l.byName[config.Fold(strings.Join(slices.DeleteFunc([]string{t.entry.name, key.Schema, key.Table}, isEmpty), "."))]
			if len(target) == 1 && described[t].shows(key.Columns...) && target[0].shows(key.References...) {
				described[t].Relations = append(described[t].Relations, Relation{key.Columns, target[0].Name, key.References})
			}
		}
	}
	slices.SortStableFunc(l.tables, func(a, b *Description) int { return strings.Compare(unquote(a.Name), unquote(b.Name)) })
	l.main = slices.SortedStableFunc(slices.Values(l.tables), func(a, b *Description) int { return cmp.Compare(b.weight(), a.weight()) })
	return l
}

// weight is greatest for tables of facts, which are long and wide and refer to others.
func (d *Description) weight() float64 {
	rows := float64(d.Rows)
	if d.RowPolicy {
		rows = 1e4 // unknown, but worth a policy
	}
	return math.Log1p(rows) + math.Log1p(float64(len(d.Columns))) + math.Log1p(float64(len(d.Relations)))
}

func isEmpty(s string) bool { return s == "" }

func (t *table) describe(g *grant) *Description {
	d := &Description{Source: t.entry.name, Comment: t.Comment, View: t.View, Columns: t.columns(g)}
	if d.RowPolicy = g != nil && g.Rows != ""; !d.RowPolicy {
		d.Rows = max(t.Rows, 0)
	}
	if d.shows(t.PrimaryKey...) {
		d.PrimaryKey = t.PrimaryKey
	}
	// A guess names lines and says what is in them, so it is for those who see all of that.
	for _, note := range t.notes {
		if !d.RowPolicy && (note.Column == "" || g.of(note.Column) == config.Allow) {
			d.Guesses = append(d.Guesses, note)
		}
	}
	return d
}

func (t *table) columns(g *grant) []Column {
	columns := []Column{}
	for _, c := range t.Columns {
		if access := g.of(c.Name); access != config.Deny {
			columns = append(columns, Column{Name: c.Name, Type: c.Type, Access: access, Comment: c.Comment})
		}
	}
	return columns
}

func (d *Description) shows(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(d.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	})
}

// shortNames returns the shortest name of each table that fits none of the others.
func shortNames(tables []*table) []string {
	fitting := map[string]map[*table]bool{}
	for _, t := range tables {
		for _, spelling := range t.spellings() {
			if fitting[spelling] == nil {
				fitting[spelling] = map[*table]bool{}
			}
			fitting[spelling][t] = true
		}
	}
	names := make([]string, len(tables))
	for i, t := range tables {
		source, schema, name := quote(t.entry.name)+".", "", quote(t.name)
		if t.Schema != "" {
			schema = quote(t.Schema) + "."
		}
		written, spellings := [4]string{source + schema + name, source + name, schema + name, name}, t.spellings()
		names[i] = written[0]
		for _, j := range []int{2, 1, 3} { // the last that fits is the one preferred
			if len(fitting[spellings[j]]) == 1 {
				names[i] = written[j]
			}
		}
	}
	return names
}

var (
	plainName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	// reserved holds DuckDB's keywords that cannot name a table without quotes.
	reserved = strings.Fields(`all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check collate
		collation column columns concurrently constraint create cross default deferrable desc describe distinct do else end except
		false fetch for foreign freeze from full generated glob group having ilike in initially inner intersect into is isnull join
		lambda lateral leading left like limit map natural not notnull null offset on only or order outer overlaps pivot pivot_longer
		pivot_wider placing positional primary qualify references returning right select semi show similar some struct summarize
		symmetric table tablesample then to trailing true try_cast tuple union unique unpack unpivot using variadic verbose when
		where window with`)
)

func quote(name string) string {
	if plainName.MatchString(name) && !slices.Contains(reserved, config.Fold(name)) {
		return name
	}
	return query.Quote(name)
}

var unquoter = strings.NewReplacer(`""`, `"`, `"`, "")

// unquote returns the folded spelling of a name as a query would write it.
func unquote(name string) string { return config.Fold(unquoter.Replace(strings.TrimSpace(name))) }

func indexOf(descriptions []*Description) *rank.Index {
	at := make(map[string]int, len(descriptions))
	for i, d := range descriptions {
		at[d.Name] = i
	}
	tables := make([]rank.Table, len(descriptions))
	for i, d := range descriptions {
		tables[i] = rank.Table{Name: d.Name, Comment: d.Comment}
		for _, c := range d.Columns {
			tables[i].Columns = append(tables[i].Columns, rank.Column{Name: c.Name, Type: c.Type, Comment: c.Comment})
		}
		for _, r := range d.Relations {
			tables[i].Related = append(tables[i].Related, at[r.Table])
		}
	}
	return rank.New(tables)
}
