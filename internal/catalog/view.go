package catalog

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/query"
	"github.com/edocs-dev/edocs/internal/random"
	"github.com/edocs-dev/edocs/internal/rank"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// A view is a snapshot as one role sees it. Its parts are made on first use.
type view struct {
	snap *snapshot
	role string

	byWord map[string][]*entry // the entries that a word in a statement may be a table of
	always []*entry            // those that any statement may need

	policy    query.Policy
	guarded   func() *query.View
	listing   func() *listing
	index     func() *rank.Index
	documents sync.Map // *table to *query.View
}

func (c *Catalog) view(ctx context.Context, snap *snapshot, role string) (*view, error) {
	if v, ok := snap.views.Load(role); ok {
		return v.(*view), nil
	}
	if !slices.Contains(rolesOf(snap.cfg), role) {
		return nil, errNoRole(role).WithHint("Ask the node's owner for a role that exists.")
	}
	v := &view{snap: snap, role: role}
	v.policy.Limits = c.queryLimits()
	if most := snap.cfg.Roles[role].MaxScanRows; most > 0 {
		v.policy.Limits.MaxScanRows = most
	}
	grants, hashes := snap.policies().roles[role], false
	for _, t := range snap.tables {
		v.policy.Tables = append(v.policy.Tables, t.bound(grants[t]))
		hashes = hashes || grants[t] != nil && len(grants[t].Hash) > 0
	}
	if hashes {
		var err error
		if v.policy.HashKey, err = c.hashKey(ctx, role); err != nil {
			return nil, err
		}
	}
	v.locate()
	v.guarded = sync.OnceValue(func() *query.View { return c.guard.View(v.policy) })
	v.listing = sync.OnceValue(v.list)
	v.index = sync.OnceValue(func() *rank.Index { return indexOf(v.listing().tables) })
	first, _ := snap.views.LoadOrStore(role, v)
	return first.(*view), nil
}

func (c *Catalog) queryLimits() query.Limits {
	return query.Limits{MaxRows: c.limits.MaxRows, MaxScanRows: c.limits.MaxScanRows, Timeout: c.limits.QueryTimeout}
}

// hashKey returns the key of a role's pseudonyms. Each role has its own, so two
// cannot join what they were given.
func (c *Catalog) hashKey(ctx context.Context, role string) ([]byte, error) {
	if key, ok := c.hashKeys.Load(role); ok {
		return key.([]byte), nil
	}
	const read = "SELECT secret FROM catalog_hash_keys WHERE role = $1"
	key, err := store.One(ctx, c.store, store.Column[[]byte], read, role)
	if errors.Is(err, store.ErrNotFound) {
		err = c.store.Write(ctx, func(tx *store.Tx) error {
			err := tx.Exec("INSERT INTO catalog_hash_keys (role, secret) VALUES ($1, $2) ON CONFLICT DO NOTHING", role, random.Secret("hash"))
			if err == nil {
				key, err = store.One(ctx, tx, store.Column[[]byte], read, role)
			}
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	c.hashKeys.Store(role, key)
	return key, nil
}

// locate works out from the policy alone which sources a statement may need, so
// that no other is opened, checked for changes or waited for.
func (v *view) locate() {
	byName := map[string][]*entry{}
	for _, e := range v.snap.entries {
		byName[config.Fold(e.name)] = append(byName[config.Fold(e.name)], e)
	}
	owners := fileOwners(v.snap.cfg)
	holders := func(key string) []*entry {
		if source, _, ok := strings.Cut(key, "."); ok && byName[source] != nil {
			return byName[source]
		}
		if owners[key] != "" {
			return byName[key]
		}
		return slices.DeleteFunc(slices.Clone(v.snap.entries), func(e *entry) bool { return e.config.Qualified || !e.mayHold(key) })
	}
	v.byWord = map[string][]*entry{}
	for key, policy := range v.snap.cfg.Roles[v.role].Tables {
		if len(policy.Allow)+len(policy.Mask)+len(policy.Hash) == 0 {
			continue
		}
		key = config.Fold(key)
		entries := holders(key)
		if (&grant{TablePolicy: policy}).readsTables() {
			for word := range wordsOf(policy.Rows) {
				for _, e := range v.snap.entries {
					if !e.isDataFile() || e.mayHold(word) {
						entries = append(slices.Clip(entries), e)
					}
				}
			}
		}
		if words := slices.Collect(wordsOf(key[strings.LastIndex(key, ".")+1:])); len(words) > 0 {
			v.byWord[words[0]] = union(v.byWord[words[0]], entries)
		} else {
			v.always = union(v.always, entries)
		}
	}
}

func (e *entry) isDataFile() bool { return e.source.table != "" }

// mayHold reports whether a folded key may be one of the entry's tables. Only a
// data file's name says anything of them.
func (e *entry) mayHold(key string) bool {
	name := key[strings.LastIndex(key, ".")+1:]
	return !e.isDataFile() || name == config.Fold(e.name) || name == e.source.table || strings.HasPrefix(name, e.source.table+"_") // a sheet
}

// needs returns the entries that a statement may read.
func (v *view) needs(sql string) []*entry {
	entries := slices.Clip(v.always)
	for word := range wordsOf(sql) {
		entries = union(entries, v.byWord[word])
		for _, e := range v.snap.fresh { // no policy says what these hold
			if e.mayHold(word) {
				entries = union(entries, []*entry{e})
			}
		}
	}
	return entries
}

func wordsOf(sql string) iter.Seq[string] {
	return strings.FieldsFuncSeq(config.Fold(sql), func(r rune) bool {
		return r < unicode.MaxASCII && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func union(a, b []*entry) []*entry {
	for _, e := range b {
		if !slices.Contains(a, e) {
			a = append(a, e)
		}
	}
	return a
}

// unavailable is what a caller is told of an entry that cannot be read.
func (c *Catalog) unavailable(e *entry) *refusal.Error {
	if c.local && e.state.err != nil {
		return e.cause()
	}
	return refusal.New(refusal.Unavailable, "the source %s cannot be read at present", e.label()).
		WithHint("Try again later. The server's log has the cause.")
}

// label names an entry for a caller, who is not told paths or addresses.
func (e *entry) label() string {
	switch {
	case e.name != "":
		return e.name
	case e.source.path != "":
		return ingest.TableName(e.source.path)
	}
	return ingest.TableName(e.source.address.Name() + ".db")
}
