package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A Column is a column as one role sees it.
type Column struct {
	Name    string        `json:"name"`
	Type    string        `json:"type"`
	Access  config.Access `json:"access"`
	Comment string        `json:"comment,omitempty"`
}

// A Description is a table as one role sees it. Callers share it, so it is read-only.
type Description struct {
	Name    string `json:"name"` // the shortest that means this table in a query, quoted if need be
	Source  string `json:"source"`
	Comment string `json:"comment,omitempty"`
	View    bool   `json:"view,omitempty"`
	// Rows is an estimate. It is left out under a row policy, since it counts hidden rows.
	Rows           int64         `json:"estimated_rows,omitempty"`
	RowPolicy      bool          `json:"row_policy,omitempty"`
	Columns        []Column      `json:"columns"`
	PrimaryKey     []string      `json:"primary_key,omitempty"`
	Relations      []Relation    `json:"relations,omitempty"`
	Guesses        []ingest.Note `json:"guesses,omitempty"`
	AwaitingReview bool          `json:"columns_await_review,omitempty"`
}

// A Relation says that Columns refer to the columns References of Table.
type Relation struct {
	Columns    []string `json:"columns"`
	Table      string   `json:"table"`
	References []string `json:"references"`
}

// A Listing is the tables that a role sees.
type Listing struct {
	Tables []*Description // by name
	Main   []*Description // the same, with those that questions are most often about first
	// Unavailable names the sources whose tables are missing, because they are
	// still loading or cannot be read.
	Unavailable []*refusal.Error
	// AwaitingReview says that there are new columns or tables, hidden for now.
	AwaitingReview bool
}

// A Match is a table that a search found.
type Match struct {
	*Description
	Matched []int // the columns that fit the question, best first
}

// List returns the tables that a caller sees, by name.
func (c *Catalog) List(ctx context.Context, caller Caller) (Listing, error) {
	call := c.begin(caller, "catalog.list")
	_, l, err := c.list(ctx, caller.Role)
	return l, call.end(ctx, err)
}

// Search ranks the tables that a caller sees for a question, and returns those
// that fit it at all, with the whole listing.
func (c *Catalog) Search(ctx context.Context, caller Caller, question string) ([]Match, Listing, error) {
	call := c.begin(caller, "catalog.search")
	call.About = question
	v, l, err := c.list(ctx, caller.Role)
	var matches []Match
	if err == nil {
		for _, hit := range v.index().Search(question) {
			matches = append(matches, Match{l.Tables[hit.Table], hit.Columns})
		}
	}
	return matches, l, call.end(ctx, err)
}

// Describe returns one table that a caller sees.
func (c *Catalog) Describe(ctx context.Context, caller Caller, name string) (*Description, error) {
	call := c.begin(caller, "catalog.describe")
	call.About = name
	var found *Description
	err := c.under(ctx, caller.Role, name, func(v *view) (err error) {
		found, err = v.describe(name)
		return err
	})
	return found, call.end(ctx, err)
}

// Guesses returns, as warnings, the guesses that were made in reading the files
// that a statement names, as far as a role may see them.
func (c *Catalog) Guesses(ctx context.Context, role, sql string) (guesses []*refusal.Error) {
	v, err := c.viewInForce(ctx, role)
	if err != nil {
		return nil // the statement's own refusal says why
	}
	words := slices.Collect(wordsOf(sql))
	for _, t := range v.snap.tables {
		if len(t.notes) == 0 || !slices.Contains(words, config.Fold(t.name)) {
			continue
		}
		d := t.describe(v.snap.policies().roles[role][t])
		for _, note := range d.Guesses {
			if note.Column == "" || strings.Contains(sql, "*") || strings.Contains(config.Fold(sql), config.Fold(note.Column)) {
				guesses = append(guesses, t.guess(note))
			}
		}
	}
	return guesses
}

func (t *table) guess(note ingest.Note) *refusal.Error {
	guess := refusal.Invalid("%s: %s", strings.TrimSuffix(t.name+"."+note.Column, "."), note.Guess)
	if note.Override == "" {
		return guess
	}
	return guess.WithHint("If that is wrong, set %s under sources.%s in %s.", note.Override, t.entry.name, config.FileName)
}

func (v *view) describe(name string) (*Description, error) {
	fitting := v.listing().byName[unquote(name)]
	switch len(fitting) {
	case 1:
		return fitting[0], nil
	case 0:
		denied := refusal.New(refusal.Denied, "there is no table %.200q that you may read", name)
		if hits := v.index().Search(name); len(hits) > 0 {
			return nil, denied.WithHint("Did you mean %s? search_catalog finds tables.", v.listing().tables[hits[0].Table].Name)
		}
		return nil, denied.WithHint("search_catalog finds tables.")
	}
	return nil, refusal.Invalid("several tables are called %.200q", name).WithHint("Say which, such as %s or %s.", fitting[0].Name, fitting[1].Name)
}

func (c *Catalog) list(ctx context.Context, role string) (*view, Listing, error) {
	c.catchUp(ctx)
	v, err := c.viewInForce(ctx, role)
	for _, p := range []patience{briefly, fully} {
		var snap *snapshot
		if err == nil {
			snap, err = c.await(ctx, v.snap, v.all(), p)
		}
		if err == nil {
			v, err = c.view(ctx, snap, role)
		}
		if err != nil {
			return nil, Listing{}, err
		}
		if len(v.listing().tables) > 0 { // else there is nothing to hold up
			break
		}
	}
	l := Listing{Tables: v.listing().tables, Main: v.listing().main, AwaitingReview: v.listing().awaitingReview}
	for _, e := range v.all() {
		// Even the name of a new file is not the caller's to see before it has a policy.
		if !e.ready() && (e.name != "" || c.local) {
			l.Unavailable = append(l.Unavailable, c.unavailable(e))
		}
	}
	return v, l, nil
}

// all returns the entries that may hold a table of the role's.
func (v *view) all() []*entry {
	needed := map[*entry]bool{}
	for _, e := range slices.Concat(v.always, v.snap.fresh) {
		needed[e] = true
	}
	for _, entries := range v.byWord {
		for _, e := range entries {
			needed[e] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(v.snap.entries), func(e *entry) bool { return !needed[e] })
}
