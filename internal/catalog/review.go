package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/starter"
)

// A Finding is a column that awaits the owner's review.
type Finding struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	// New says that no role lists the column, which is hidden from all until it is
	// accepted. Otherwise the starter policy was unsure, and Access is in force.
	New    bool          `json:"new"`
	Role   string        `json:"role"`
	Access config.Access `json:"access"`
	Reason string        `json:"reason"`

	keys map[string]string // by role: the entries that accepting it changes
}

// Review returns the new and the doubtful columns, for the owner.
func (c *Catalog) Review(ctx context.Context) ([]Finding, error) {
	o, err := c.overview(ctx)
	if err != nil {
		return nil, err
	}
	findings := []Finding{}
	for _, t := range o.tables {
		findings = append(append(findings, c.newColumns(ctx, t)...), t.doubts()...)
	}
	return findings, ctx.Err()
}

func (c *Catalog) newColumns(ctx context.Context, t *overviewTable) []Finding {
	if t.live == nil || !slices.ContainsFunc(t.columns, t.isNew) {
		return nil
	}
	// Accepting a column must not hand back a table that the owner took from a role.
	keys := map[string]string{}
	for _, role := range []string{config.Admin, config.Analyst} {
		if g := t.grants[role]; g != nil {
			keys[role] = g.key
		} else if len(t.grants) == 0 {
			keys[role] = t.live.key()
		}
	}
	verdicts := starter.Judge(t.live.Name, c.sample(ctx, t.live.entry.state.data.engine, t.live.Table))
	var findings []Finding
	for i, column := range t.columns {
		f := Finding{Table: t.name, Column: column.Name, New: true, Role: config.Analyst, Access: verdicts[i].Access, Reason: verdicts[i].Reason, keys: keys}
		switch {
		case !t.isNew(column):
			continue
		case len(keys) == 0:
			f.Role, f.Access, f.Reason = slices.Min(slices.Collect(maps.Keys(t.grants))), config.Deny, "its table's policy was written by hand"
			f.keys = map[string]string{f.Role: t.grants[f.Role].key}
		case keys[config.Analyst] == "":
			f.Role, f.Access, f.Reason = config.Admin, config.Allow, "analyst does not see its table"
		}
		findings = append(findings, f)
	}
	return findings
}

func (t *overviewTable) isNew(column engine.Column) bool {
	for _, g := range t.grants {
		if g.access[config.Fold(column.Name)] != "" {
			return false
		}
	}
	return true
}

func (t *overviewTable) doubts() []Finding {
	var findings []Finding
	for _, role := range slices.Sorted(maps.Keys(t.grants)) {
		g := t.grants[role]
		for _, column := range slices.Sorted(maps.Keys(g.Review)) {
			findings = append(findings, Finding{
				Table: t.name, Column: column, Role: role, Access: g.of(column), Reason: g.Review[column],
				keys: map[string]string{role: g.key},
			})
		}
	}
	return findings
}

// Accept settles findings of [Catalog.Review] as they were proposed. A new column
// is allowed to admin too, if admin sees its table.
func (c *Catalog) Accept(ctx context.Context, actor string, findings []Finding) error {
	if len(findings) == 0 {
		return nil
	}
	err := c.edit(ctx, func(editor *config.Editor) error {
		for _, f := range findings {
			for _, role := range slices.Sorted(maps.Keys(f.keys)) {
				d := config.Decision{Column: f.Column, Access: f.Access}
				if role != f.Role {
					d.Access = config.Allow
				}
				// What the owner has decided since the review stands.
				present := newGrant("", editor.Config.Roles[role].Tables[f.keys[role]])
				d.Access = cmp.Or(present.access[config.Fold(f.Column)], d.Access)
				editor.Decide(role, f.keys[role], d)
			}
		}
		return nil
	})
	if err == nil {
		c.recordChange(ctx, audit.Event{Action: "policy.accept", Actor: actor, Detail: struct {
			Columns []Finding `json:"columns"`
		}{findings}})
	}
	return err
}

// A Change is a column's access, before and after.
type Change struct {
	Role   string        `json:"role"`
	Table  string        `json:"table"`
	Column string        `json:"column"`
	Was    config.Access `json:"was"`
	Access config.Access `json:"access"`

	key string
}

// SetAccess gives a role some access to columns, each named as TABLE.COLUMN. It
// changes all of them or none.
func (c *Catalog) SetAccess(ctx context.Context, actor, role string, access config.Access, columns ...string) ([]Change, error) {
	if !slices.Contains(config.Accesses, access) {
		return nil, refusal.Invalid("access is one of allow, mask, hash and deny")
	}
	if err := c.CheckRole(role); err != nil {
		return nil, err
	}
	o, err := c.overview(ctx)
	if err != nil {
		return nil, err
	}
	var changes, alsoAdmin []Change
	for _, name := range columns {
		t, column, err := o.column(role, name)
		if err != nil {
			return nil, err
		}
		if t.live == nil && t.grants[role] == nil {
			// A second entry for one table could replace the one that has the row policy.
			return nil, refusal.New(refusal.Unavailable, "%s cannot be given %s while no source has it", role, t.name).WithHint("`edocs policy show` says why.")
		}
		changes = append(changes, Change{role, t.name, column.Name, t.grants[role].of(column.Name), access, t.keyFor(role)})
		// This settles a new column, which would otherwise stay hidden from admin for good.
		if t.isNew(column) && role == config.Analyst && t.grants[config.Admin] != nil {
			alsoAdmin = append(alsoAdmin, Change{config.Admin, t.name, column.Name, config.Deny, config.Allow, t.keyFor(config.Admin)})
		}
	}
	changes = append(changes, alsoAdmin...)
	err = c.edit(ctx, func(editor *config.Editor) error {
		for _, change := range changes {
			editor.Decide(change.Role, change.key, config.Decision{Column: change.Column, Access: change.Access})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.recordChange(ctx, audit.Event{Action: "policy." + string(access), Actor: actor, Subject: strings.Join(columns, ", "), Detail: struct {
		Changes []Change `json:"changes"`
	}{changes}})
	return changes, nil
}
