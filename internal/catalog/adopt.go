package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/starter"
)

// adopt writes the new sources that have been judged to edocs.yaml, each with its
// starter policy, and returns a snapshot that has them. One that cannot be
// written counts as a source that cannot be read.
func (c *Catalog) adopt(ctx context.Context) *snapshot {
	c.adopting.Lock()
	defer c.adopting.Unlock()
	snap := c.snapshot()
	judged := slices.DeleteFunc(slices.Clone(snap.fresh), func(e *entry) bool { return e.state.data == nil || e.state.data.verdicts == nil })
	if len(judged) == 0 && (len(snap.unlisted) == 0 || c.file.Problem() != nil) {
		return snap
	}
	_ = c.Agree(ctx) // a file that differs may be on its way to the same outcome
	var added []string
	err := c.amend(context.WithoutCancel(ctx), func(editor *config.Editor) error {
		a := newAdoption(editor)
		err := a.write(judged, snap.unlisted)
		added = a.added
		return err
	})
	if err != nil && !errors.Is(err, ErrOtherPolicy) {
		for _, e := range judged {
			e.source.publish(&state{err: fmt.Errorf("write its starter policy: %w", err), due: time.Now().Add(schemaLife)})
		}
		return c.snapshot()
	}
	if len(added) > 0 {
		c.recordChange(ctx, audit.Event{Action: "policy.start", Actor: "node", Subject: added[0], Detail: struct {
			Sources []string `json:"sources"`
		}{added}})
		slog.Info("wrote a starter policy; `edocs policy review` lists what it was unsure of", "file", filepath.Join(c.dir, config.FileName), "sources", len(added))
	}
	snap = c.snapshot()
	if guessed := func(t *table) bool { return len(t.notes) > 0 && slices.Contains(added, t.entry.name) }; !c.local && slices.ContainsFunc(snap.tables, guessed) {
		slog.Info("some guesses were made in reading the files; `edocs policy show` lists them")
	}
	return snap
}

// recordChange logs an edit of edocs.yaml, which has happened whether or not it can be.
func (c *Catalog) recordChange(ctx context.Context, e audit.Event) {
	if err := c.audit.Write(ctx, e); err != nil {
		c.warn("a change of policy could not be recorded", "error", err)
	}
}

// An adoption is one edit that adds sources.
type adoption struct {
	editor  *config.Editor
	origins map[string]bool // of the sources in the file, which another process may just have written
	sources map[string]bool // names that a new source must not take
	tables  map[string]bool // names that the file has a policy for
	added   []string
}

func newAdoption(editor *config.Editor) *adoption {
	a := &adoption{editor: editor, origins: map[string]bool{}, sources: map[string]bool{}, tables: map[string]bool{}}
	for name, s := range editor.Config.Sources {
		a.origins[list(name, s).origin], a.sources[config.Fold(name)] = true, true
	}
	if len(a.sources) == 0 {
		return a // roles written before there was any source are meant for the first
	}
	for key := range keysOf(editor.Config) {
		for qualifier, rest, ok := strings.Cut(key, "."); ok; qualifier, rest, ok = strings.Cut(key, ".") {
			a.sources[qualifier], a.tables[key], key = true, true, rest
		}
		a.tables[key] = true
	}
	return a
}

func (a *adoption) write(entries []*entry, folders []*named) error {
	for _, e := range entries {
		if !a.origins[e.source.origin] {
			if err := a.addSource(e); err != nil {
				return err
			}
		}
	}
	for _, n := range folders {
		if !a.origins[n.origin] {
			a.origins[n.origin] = true
			name := a.take(ingest.TableName(n.origin+".dir") + "_folder")
			if err := a.editor.AddSource(name, config.Source{Folder: n.origin, Starter: true}); err != nil {
				return err
			}
		}
	}
	return nil
}

// take returns a name for a source, as near to the given one as is free.
func (a *adoption) take(wanted string) string {
	name := wanted
	for n := 2; a.sources[name]; n++ {
		name = fmt.Sprint(wanted, "_", n)
	}
	a.sources[name] = true
	return name
}

func (a *adoption) addSource(e *entry) error {
	data, name := e.state.data, a.take(e.label())
	s := config.Source{File: e.source.c.portable(e.source.path)}
	if s.File == "" {
		var variables []string
		if s.URL, variables = e.source.address.Template(name); len(variables) > 0 {
			slog.Info("passwords are not saved; to serve this source without naming it, set a variable", "source", name, "variable", strings.Join(variables, ", "))
		}
	}
	s.Qualified = slices.ContainsFunc(data.tables, func(t engine.Table) bool { return a.tables[config.Fold(t.Name)] }) ||
		data.file != nil && a.tables[name]
	if err := a.editor.AddSource(name, s); err != nil {
		return err
	}
	a.added = append(a.added, name)

	tables, claims := make([]*table, len(data.tables)), map[string]int{}
	for i, t := range data.tables {
		tables[i] = &table{Table: t, name: t.Name, entry: &entry{name: name, config: s}}
		a.tables[config.Fold(t.Name)] = true
		claims[tables[i].spellings()[0]]++
	}
	written := bind(a.editor.Config, tables).roles
	for i, t := range tables {
		for _, role := range []string{config.Admin, config.Analyst} {
			// Names that differ only in letter case cannot be told apart, so neither is served.
			if written[role][t] == nil && claims[t.spellings()[0]] == 1 {
				a.editor.Decide(role, t.key(), decisions(role, t.Columns, data.verdicts[i])...)
			}
		}
	}
	return nil
}

// key returns what a new entry for the table is written under: a name that will
// never come to mean another.
func (t *table) key() string {
	switch s := t.entry.config; {
	case t.name == t.entry.name && !s.Qualified && ingest.Reads(s.File):
		return t.name
	case t.Schema == "" || t.Schema == "main":
		return t.entry.name + "." + t.name
	}
	return t.entry.name + "." + t.Schema + "." + t.name
}

// decisions returns a role's starter policy for some columns. Columns whose names
// differ only in letter case share the strictest verdict.
func decisions(role string, columns []engine.Column, verdicts []starter.Verdict) []config.Decision {
	var all []config.Decision
	at := map[string]int{}
	for i, column := range columns {
		d := config.Decision{Column: column.Name, Access: config.Allow}
		if role != config.Admin {
			if d.Access = verdicts[i].Access; verdicts[i].Doubtful {
				d.Doubt = verdicts[i].Reason
			}
		}
		j, seen := at[config.Fold(column.Name)]
		switch {
		case column.Name == "":
		case !seen:
			at[config.Fold(column.Name)], all = len(all), append(all, d)
		case slices.Index(config.Accesses, d.Access) > slices.Index(config.Accesses, all[j].Access):
			all[j] = d
		}
	}
	return all
}
