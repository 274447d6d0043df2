package catalog

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/query"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// policies says which table each entry of each role is about.
type policies struct {
	roles     map[string]map[*table]*grant
	ambiguous map[string]bool // folded keys that fit several tables, and so govern none
}

// A grant is one role's entry for one table.
type grant struct {
	key string // as edocs.yaml spells it
	config.TablePolicy
	access map[string]config.Access // by folded column
}

// of returns the access to a column, which is Deny unless the grant says otherwise.
func (g *grant) of(column string) config.Access {
	if g == nil || g.access[config.Fold(column)] == "" {
		return config.Deny
	}
	return g.access[config.Fold(column)]
}

// readsTables reports whether the row policy may have a subquery.
func (g *grant) readsTables() bool {
	return g != nil && strings.Contains(config.Fold(g.Rows), "from")
}

func newGrant(key string, p config.TablePolicy) *grant {
	g := &grant{key: key, TablePolicy: p, access: map[string]config.Access{}}
	for column, access := range p.Columns() {
		g.access[config.Fold(column)] = access
	}
	return g
}

// spellings returns the ways to name a table, folded, the most exact first.
// The first two name its source.
func (t *table) spellings() [4]string {
	source, name := config.Fold(t.entry.name)+".", config.Fold(t.name)
	inSchema := name
	if t.Schema != "" {
		inSchema = config.Fold(t.Schema) + "." + name
	}
	return [4]string{source + inSchema, source + name, inSchema, name}
}

// bind gives each table the most exact entry that each role has for it. A
// policy is written for one table, so an entry that two could claim is neither's.
func bind(cfg *config.Config, tables []*table) *policies {
	owners := fileOwners(cfg)
	p := &policies{roles: map[string]map[*table]*grant{}, ambiguous: map[string]bool{}}
	for name, role := range cfg.Roles {
		keys := make(map[string]string, len(role.Tables))
		for key := range role.Tables {
			keys[config.Fold(key)] = key
		}
		claims := map[string][]*table{}
		for _, t := range tables {
			for i, spelling := range t.spellings() {
				owner, owned := owners[spelling]
				mayClaim := i < 2 || !t.entry.config.Qualified && (!owned || owner == t.entry.name)
				if keys[spelling] != "" && mayClaim {
					claims[spelling] = append(claims[spelling], t)
					break
				}
			}
		}
		p.roles[name] = map[*table]*grant{}
		for spelling, claimants := range claims {
			if key := keys[spelling]; len(claimants) == 1 {
				p.roles[name][claimants[0]] = newGrant(key, role.Tables[key])
			} else {
				p.ambiguous[spelling] = true
			}
		}
	}
	return p
}

// fileOwners returns the names of the file sources, by their folded form. An
// entry with such a name is about that file, whatever else is served.
func fileOwners(cfg *config.Config) map[string]string {
	owners := map[string]string{}
	for name, s := range cfg.Sources {
		if !s.Qualified && ingest.Reads(s.File) {
			owners[config.Fold(name)] = name
		}
	}
	return owners
}

// keysOf returns the folded key of every entry of every role.
func keysOf(cfg *config.Config) map[string]bool {
	keys := map[string]bool{}
	for _, role := range cfg.Roles {
		for key := range role.Tables {
			keys[config.Fold(key)] = true
		}
	}
	return keys
}

// lists reports whether any role has decided on a column. One that none has is new.
func (p *policies) lists(t *table, column string) bool {
	column = config.Fold(column)
	for _, grants := range p.roles {
		if g := grants[t]; g != nil && g.access[column] != "" {
			return true
		}
	}
	return false
}

// bound returns a table as the guard takes it. With no grant it is hidden, but
// other tables' row policies can still read it.
func (t *table) bound(g *grant) query.Table {
	bound := query.Table{Table: t.Table, Engine: t.entry.state.data.engine, Source: t.entry.name}
	if t.name != t.Name {
		bound.As = t.name
	}
	if g == nil {
		return bound
	}
	bound.Where, bound.Access = g.Rows, map[string]query.Access{}
	for _, column := range t.Columns {
		if access := g.of(column.Name); access != config.Deny {
			bound.Access[column.Name] = query.Access(access)
		}
	}
	return bound
}

// vet refuses an edit whose new row policies do not fit the tables that are open.
// On any other table, a broken one refuses every query.
func (c *Catalog) vet(last, next *config.Config) error {
	// A missing file reads as an empty one, which must not become every replica's policy.
	if c.store.Shared() && last.Store != "" && next.Store == "" {
		return refusal.Invalid("%s is missing, or names no store", config.FileName)
	}
	snap := c.latest.Load()
	if snap == nil || !reflect.DeepEqual(last.Sources, next.Sources) {
		return nil
	}
	allOpen := !slices.ContainsFunc(snap.entries, func(e *entry) bool { return !e.ready() })
	ctx, cancel := context.WithTimeout(c.life, moment)
	defer cancel()
	for role, grants := range bind(next, snap.tables).roles {
		tables, changed := make([]query.Table, len(snap.tables)), false
		for i, t := range snap.tables {
			g := grants[t]
			if g != nil && g.Rows != "" && g.Rows != last.Roles[role].Tables[g.key].Rows && (allOpen || !g.readsTables()) {
				changed = true
			} else {
				g = nil
			}
			tables[i] = t.bound(g)
		}
		if !changed {
			continue
		}
		err := c.guard.View(query.Policy{Tables: tables, HashKey: []byte("unused")}).Check(ctx)
		if code := refusal.CodeOf(err); code != "" && code != refusal.Unavailable && code != refusal.Timeout {
			return refusal.Invalid("%s: roles.%s: %v", config.FileName, role, err)
		}
	}
	return nil
}
