package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A Policy is what every role sees, for the owner.
type Policy struct {
	Roles  []string      `json:"roles"`
	Tables []TablePolicy `json:"tables"`
	// Problems are the sources that cannot be read, the guesses made in reading
	// files, and the parts of the policy that fit nothing.
	Problems []*refusal.Error `json:"problems,omitempty"`
}

// A TablePolicy is what every role sees of one table.
type TablePolicy struct {
	Name string `json:"name"`
	// Missing says that the policy lists the table, and no open source has it.
	Missing bool              `json:"missing,omitempty"`
	Columns []ColumnPolicy    `json:"columns"`
	Rows    map[string]string `json:"rows,omitempty"` // row policies, by role
}

// A ColumnPolicy is what every role sees of one column.
type ColumnPolicy struct {
	Name   string                   `json:"name"`
	Type   string                   `json:"type,omitempty"`
	Access map[string]config.Access `json:"access"` // by role
	New    bool                     `json:"new,omitempty"`
}

// Policy returns what the given roles see. None means every role.
func (c *Catalog) Policy(ctx context.Context, roles ...string) (Policy, error) {
	for _, role := range roles {
		if err := c.CheckRole(role); err != nil {
			return Policy{}, err
		}
	}
	o, err := c.overview(ctx)
	if err != nil {
		return Policy{}, err
	}
	if len(roles) == 0 {
		roles = rolesOf(o.snap.cfg)
	}
	p := Policy{Roles: roles, Tables: []TablePolicy{}, Problems: c.problems(ctx, o, roles)}
	for _, t := range o.tables {
		p.Tables = append(p.Tables, t.policy(roles))
	}
	return p, nil
}

func (t *overviewTable) policy(roles []string) TablePolicy {
	shown := TablePolicy{Name: t.name, Missing: t.live == nil, Rows: map[string]string{}}
	for _, column := range t.columns {
		shown.Columns = append(shown.Columns, ColumnPolicy{column.Name, column.Type, map[string]config.Access{}, t.isNew(column)})
	}
	for _, role := range roles {
		if g := t.grants[role]; g != nil && g.Rows != "" {
			shown.Rows[role] = g.Rows
		}
		for _, column := range shown.Columns {
			column.Access[role] = t.grants[role].of(column.Name)
		}
	}
	return shown
}

// Unreadable says why each source that has been tried cannot be read, for the owner.
func (c *Catalog) Unreadable() []*refusal.Error {
	var problems []*refusal.Error
	for _, e := range c.snapshot().entries {
		if e.state.err != nil {
			problems = append(problems, e.cause())
		}
	}
	return problems
}

func (c *Catalog) problems(ctx context.Context, o *overview, roles []string) []*refusal.Error {
	problems := c.Unreadable()
	if err := c.file.Problem(); err != nil {
		problems = append(problems, refusal.Invalid("the last good policy is in force: %v", err))
	}
	if err := c.Agree(ctx); err != nil {
		problems = append(problems, refusal.Of(err))
	}
	allOpen := !c.only && !slices.ContainsFunc(o.snap.entries, func(e *entry) bool { return !e.ready() })
	for _, t := range o.tables {
		if t.live == nil && o.snap.policies().ambiguous[config.Fold(t.name)] {
			problems = append(problems, refusal.Invalid("the policy for %s fits several tables, and so governs none", t.name).
				WithHint("Write it as SOURCE.TABLE or SOURCE.SCHEMA.TABLE."))
		} else if t.live == nil && allOpen {
			problems = append(problems, refusal.Invalid("no source has the table %s", t.name))
		}
		if t.live != nil {
			for _, note := range t.live.notes {
				problems = append(problems, t.live.guess(note))
			}
		}
		for _, role := range roles {
			if stray := t.stray(role); stray != nil {
				problems = append(problems, refusal.Invalid("%s lists columns that %s does not have: %s", role, t.name, strings.Join(stray, ", ")))
			}
		}
	}
	for _, role := range roles {
		v, err := c.view(ctx, o.snap, role)
		if err == nil {
			err = v.guarded().Check(ctx)
		}
		if err != nil {
			problems = append(problems, refusal.Invalid("%s: %v", role, err))
		}
	}
	return problems
}

// An overview is every table that a source or the policy has. The policy of a
// source that is down can be read and changed all the same.
type overview struct {
	snap   *snapshot
	tables []*overviewTable
}

type overviewTable struct {
	name    string
	live    *table // nil if only the policy has it
	columns []engine.Column
	grants  map[string]*grant // by role
}

func (c *Catalog) overview(ctx context.Context) (*overview, error) {
	_ = c.Agree(ctx) // a file that is not in force can be read all the same
	c.catchUp(ctx)
	all := func(*entry) bool { return true }
	for _, e := range c.snapshot().entries {
		e.source.expire()
	}
	snap, err := c.open(ctx, all, briefly)
	if err == nil && len(snap.tables) == 0 {
		snap, err = c.open(ctx, all, fully)
	}
	if err != nil {
		return nil, err
	}
	o := &overview{snap: snap}
	bound := map[[2]string]bool{}
	for i, name := range shortNames(snap.tables) {
		t := snap.overviewOf(snap.tables[i], name)
		for role, g := range t.grants {
			bound[[2]string{role, g.key}] = true
		}
		o.tables = append(o.tables, t)
	}
	if !c.only {
		o.addMissing(bound)
	}
	slices.SortStableFunc(o.tables, func(a, b *overviewTable) int { return strings.Compare(unquote(a.name), unquote(b.name)) })
	return o, nil
}

func (snap *snapshot) overviewOf(live *table, name string) *overviewTable {
	t := &overviewTable{name: name, live: live, columns: live.Columns, grants: map[string]*grant{}}
	for role, grants := range snap.policies().roles {
		if g := grants[live]; g != nil {
			t.grants[role] = g
		}
	}
	return t
}

// addMissing adds a table for each entry of a role that is not bound to one.
func (o *overview) addMissing(bound map[[2]string]bool) {
	missing := map[string]*overviewTable{}
	for _, role := range rolesOf(o.snap.cfg) {
		for key, policy := range o.snap.cfg.Roles[role].Tables {
			if bound[[2]string{role, key}] {
				continue
			}
			t := missing[config.Fold(key)]
			if t == nil {
				t = &overviewTable{name: key, grants: map[string]*grant{}}
				missing[config.Fold(key)] = t
			}
			for column := range policy.Columns() {
				if t.isNew(engine.Column{Name: column}) {
					t.columns = append(t.columns, engine.Column{Name: column})
				}
			}
			t.grants[role] = newGrant(key, policy)
		}
	}
	o.tables = slices.AppendSeq(o.tables, maps.Values(missing))
}

// stray returns the columns that a role is given and the table does not have.
func (t *overviewTable) stray(role string) (stray []string) {
	if t.grants[role] == nil {
		return nil
	}
	has := make(map[string]bool, len(t.columns))
	for _, column := range t.columns {
		has[config.Fold(column.Name)] = true
	}
	for column, access := range t.grants[role].Columns() {
		if access != config.Deny && !has[config.Fold(column)] {
			stray = append(stray, column)
		}
	}
	return stray
}

// keyFor returns the key of a role's entry for the table, whether or not it has one yet.
func (t *overviewTable) keyFor(role string) string {
	if g := t.grants[role]; g != nil {
		return g.key
	}
	return t.live.key()
}

func (t *overviewTable) spellings() []string {
	if t.live != nil {
		spellings := t.live.spellings()
		return spellings[:]
	}
	key := config.Fold(t.name)
	return []string{key, key[strings.LastIndex(key, ".")+1:]}
}

// column finds TABLE.COLUMN. Either may hold a dot, so each table is tried in turn.
func (o *overview) column(role, name string) (*overviewTable, engine.Column, error) {
	var tables, holders []*overviewTable
	found := map[*overviewTable]engine.Column{}
	for _, t := range o.tables {
		for _, spelling := range t.spellings() {
			rest, ok := strings.CutPrefix(unquote(name), spelling+".")
			if !ok {
				continue
			}
			tables = append(tables, t)
			if i := slices.IndexFunc(t.columns, func(c engine.Column) bool { return config.Fold(c.Name) == rest || unquote(c.Name) == rest }); i >= 0 {
				holders, found[t] = append(holders, t), t.columns[i]
				break
			}
		}
	}
	// While a source is down, each role's own name for a table stands by itself.
	if own := slices.DeleteFunc(slices.Clone(holders), func(t *overviewTable) bool { return t.live == nil && t.grants[role] == nil }); len(own) > 0 {
		holders = own
	}
	switch {
	case len(holders) == 1:
		return holders[0], found[holders[0]], nil
	case len(holders) > 1:
		return nil, engine.Column{}, refusal.Invalid("%s fits several tables", name).WithHint("Say which, such as %s or %s.", holders[0].name, holders[1].name)
	case len(tables) > 0:
		return nil, engine.Column{}, refusal.Invalid("there is no column %s", name).WithHint("`edocs policy show` lists the columns of %s.", tables[0].name)
	}
	return nil, engine.Column{}, refusal.Invalid("%s is not TABLE.COLUMN of a table that is served", name).WithHint("`edocs policy show` lists the tables and their columns.")
}
