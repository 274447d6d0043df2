package catalog

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A patience is how long a call waits for a source that is loading. However
// short, it waits for a file that has changed, whose old rows must not be served.
type patience int

const (
	// barely waits a moment for a source's first load, and not for a later one.
	barely patience = iota
	// briefly waits for files, and a moment for servers.
	briefly
	fully
)

const moment = 3 * time.Second

// open brings up to date those entries of the present snapshot that which picks.
func (c *Catalog) open(ctx context.Context, which func(*entry) bool, p patience) (*snapshot, error) {
	snap := c.snapshot()
	picked := slices.DeleteFunc(slices.Clone(snap.entries), func(e *entry) bool { return !which(e) })
	return c.await(ctx, snap, picked, p)
}

// await brings some entries up to date, and returns a snapshot that has them.
func (c *Catalog) await(ctx context.Context, snap *snapshot, entries []*entry, p patience) (*snapshot, error) {
	var waits []wait
	for _, e := range entries {
		st := e.source.state.Load()
		outdated, isFile := e.source.outdated(st), e.source.path != ""
		if !outdated && !st.isDue() {
			continue
		}
		w := wait{source: e.source, since: time.Now(), whole: p == fully || isFile && outdated && (p == briefly || e.name != "")}
		if w.load = e.source.refresh(); w.whole || outdated || p == briefly && st.err == nil {
			waits = append(waits, w)
		}
	}
	for _, w := range waits {
		if err := w.finish(ctx); err != nil {
			return nil, err
		}
	}
	if len(waits) > 0 || snap.changes != c.changes.Load() {
		snap = c.snapshot()
	}
	if len(snap.fresh) > 0 || len(snap.unlisted) > 0 {
		snap = c.adopt(ctx)
	}
	return snap, nil
}

// A wait is one call's, for one source.
type wait struct {
	source *source
	load   *load
	since  time.Time
	whole  bool // else for a moment
}

func (w wait) finish(ctx context.Context) error {
	var enough <-chan time.Time
	if !w.whole {
		enough = time.After(time.Until(w.load.started.Add(moment)))
	}
	select {
	case <-enough:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-w.load.done:
	}
	// A load that was already running may have read the file before its last change.
	if w.load.started.Before(w.since) && w.source.outdated(w.source.state.Load()) {
		w.load, w.since = w.source.refresh(), time.Time{}
		return w.finish(ctx)
	}
	return nil
}

// under calls try with a role's view, once the sources that a statement may need
// are up to date. It does not wait long for a source unless try fails without it.
func (c *Catalog) under(ctx context.Context, role, sql string, try func(*view) error) error {
	if err := c.Agree(ctx); err != nil {
		return err
	}
	var v *view
	var err error
	for tries := 1; ; tries++ {
		if v, err = c.viewFor(ctx, c.snapshot(), role, sql, barely); err != nil {
			return err
		}
		if err = try(v); !c.overtaken(err, v, tries) {
			break
		}
	}
	switch code := refusal.CodeOf(err); {
	case code == refusal.Denied && len(v.needs(sql)) == 0:
		// The table is misspelt, and a useful hint needs all the others.
		if _, err := c.await(ctx, v.snap, v.all(), barely); err != nil {
			return err
		}
	case code == refusal.Denied, code == refusal.Engine: // a table may be loading, or have been altered
	default:
		return err
	}
	c.catchUp(ctx)
	later, waitErr := c.viewFor(ctx, c.snapshot(), role, sql, fully)
	if waitErr != nil {
		return waitErr
	}
	if later != v {
		err = try(later)
	}
	if refusal.CodeOf(err) == refusal.Denied {
		for _, e := range later.needs(sql) {
			if e.state.err != nil && !e.ready() && later.mayExplain(e, sql) {
				return c.unavailable(e)
			}
		}
	}
	return err
}

// overtaken reports whether a try failed because a file was replaced after its view
// was taken, and is worth another. A load deletes the old copy before it announces
// the new, so the snapshot alone does not tell.
func (c *Catalog) overtaken(err error, v *view, tries int) bool {
	const maxTries = 8
	if refusal.CodeOf(err) != refusal.Unavailable || tries >= maxTries {
		return false
	}
	changed := func(e *entry) bool { return e.state.changed != nil && e.state.changed() }
	return slices.ContainsFunc(v.snap.entries, changed) || !c.isCurrent(v.snap)
}

func (c *Catalog) viewFor(ctx context.Context, snap *snapshot, role, sql string, p patience) (*view, error) {
	v, err := c.view(ctx, snap, role)
	if err != nil {
		return nil, err
	}
	if snap, err = c.await(ctx, snap, v.needs(sql), p); err != nil || snap == v.snap {
		return v, err
	}
	return c.view(ctx, snap, role)
}

// mayExplain reports whether a statement may have been denied for want of an
// entry: it names a table that could be there, and that no open source has.
func (v *view) mayExplain(e *entry, sql string) bool {
	for word := range wordsOf(sql) {
		mayHold := slices.Contains(v.byWord[word], e) || e.name == "" && e.mayHold(word) && (e.isDataFile() || len(v.snap.tables) == 0)
		if mayHold && (len(v.listing().byName[word]) == 0 || strings.Contains(config.Fold(sql), config.Fold(e.name)+".")) {
			return true
		}
	}
	return false
}
