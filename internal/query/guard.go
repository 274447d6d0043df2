// Package query is the guard: the one way from a caller's SQL to an engine.
//
// A statement passes through these stages, a file each:
//
//	parse.go     limits, DuckDB's parser and the read-only check
//	resolve*.go  names become tables and columns that the role sees
//	access.go    masks and hashes, and what may be done with them
//	rows.go      row policies, behind a barrier to the optimiser
//	barrier.go   when the barrier can be left out
//	plan.go      the row cap, and SQL for the engine
//	cost.go      the estimate
//	run.go       the engine, and what may be said of its errors
//
// All but the last two depend only on the statement's shape and the policy, so
// their outcome is kept (cache.go). The guard knows nothing of configuration
// files or the audit log.
package query

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/engine/duckdb"
	"github.com/edocs-dev/edocs/internal/query/syntax"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

// Document is the name of the one table that a function reads.
const Document = "document"

// A Guard parses statements for any number of views.
type Guard struct {
	duck  *duckdb.DB
	trees *cache[*syntax.Statement]
}

// New returns a guard that parses with duck. Derived tables, and statements that
// read no table, run there too.
func New(duck *duckdb.DB) *Guard {
	return &Guard{duck: duck, trees: newCache[*syntax.Statement]()}
}

// A View is the data as one role sees it. It caches plans, so keep it until its
// policy or one of its tables changes, and then make another.
type View struct {
	guard   *Guard
	policy  Policy
	visible map[string][]*Table // by name in lower case
	plans   *cache[*plan]
	sizes   sync.Map // *Table to float64, for tables whose catalog gives no size
}

// View returns the view under a policy, which must not be changed afterwards.
func (g *Guard) View(p Policy) *View {
	p.Limits = p.Limits.withDefaults()
	v := &View{guard: g, policy: p, visible: map[string][]*Table{}, plans: newCache[*plan]()}
	for i := range p.Tables {
		if t := &p.Tables[i]; t.visible() {
			name := strings.ToLower(t.name())
			v.visible[name] = append(v.visible[name], t)
		}
	}
	return v
}

// A Statement is SQL with the JSON values of its parameters.
type Statement struct {
	SQL        string
	Positional []json.RawMessage // for ? and $1
	// Named is for $name. Unless the map is nil, a name that it lacks is NULL.
	Named map[string]json.RawMessage
}

// A Request is one caller's statement.
type Request struct {
	Statement
	Attributes map[string]string // for row policies
	Offset     int               // rows to skip
	// Whole asks for every row, as a document needs. A result past the byte limit
	// is refused, and an error names a class of failure but never a value.
	Whole bool
}

// An Outcome is what became of a request.
type Outcome struct {
	Table *result.Table // nil after an error
	SQL   string        // as the engine was given it, if it got so far; it holds no key
}

// Run answers a request, or refuses it.
func (v *View) Run(ctx context.Context, r Request) (Outcome, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, v.policy.Limits.Timeout, errOutOfTime)
	defer cancel()
	j, violations, err := v.prepare(ctx, &r)
	if err != nil {
		return Outcome{}, v.explain(ctx, nil, err)
	}
	if len(violations) > 0 {
		return Outcome{}, violations[0]
	}
	out := Outcome{SQL: j.audited()}
	if err = v.afford(ctx, j); err == nil {
		out.Table, err = v.execute(ctx, j)
	}
	return out, v.explain(ctx, j, err)
}

// A Preview says what would become of a request.
type Preview struct {
	Allowed       bool             `json:"allowed"`
	Tables        []string         `json:"tables"`
	Plan          []string         `json:"plan"`
	EstimatedRows int64            `json:"estimated_rows"`
	MaxScanRows   int64            `json:"max_scan_rows"`
	Violations    []*refusal.Error `json:"violations"`
	SQL           string           `json:"-"` // for the audit log; it shows the row policy
}

// Preview plans a request and runs nothing. Refusals are in the preview.
func (v *View) Preview(ctx context.Context, r Request) (Preview, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, v.policy.Limits.Timeout, errOutOfTime)
	defer cancel()
	p := Preview{Tables: []string{}, Plan: []string{}, Violations: []*refusal.Error{}}
	j, violations, err := v.prepare(ctx, &r)
	p.Violations = append(p.Violations, violations...)
	if j != nil {
		p.SQL, p.Tables, p.MaxScanRows = j.audited(), append(p.Tables, j.tables...), j.maxScanRows
		estimate, estimateErr := v.estimate(ctx, j)
		if err = estimateErr; err == nil {
			p.Plan, p.EstimatedRows = append(p.Plan, estimate.Plan...), int64(min(estimate.Rows, 1<<53))
			err = j.within(estimate.Rows)
		}
	}
	if err = v.explain(ctx, j, err); err != nil {
		if code := refusal.CodeOf(err); code == "" || code == refusal.Unavailable {
			return p, err
		}
		p.Violations = append(p.Violations, refusal.Of(err))
	}
	p.Allowed = len(p.Violations) == 0
	return p, nil
}

// RunDerived runs a statement, whole, with t as the table [Document].
func (g *Guard) RunDerived(ctx context.Context, t *result.Table, s Statement, limits Limits) (Outcome, error) {
	held, described := g.duck.Holding(t)
	table := Table{Table: described, Engine: held, As: Document, Access: map[string]Access{}}
	for _, c := range described.Columns {
		table.Access[c.Name] = Allow
	}
	return g.View(Policy{Tables: []Table{table}, Limits: limits}).Run(ctx, Request{Statement: s, Whole: true})
}

// CheckFunction checks that sql is one read-only statement that reads no table
// but [Document]. It returns the names of its parameters, sorted; a positional
// one is named by its number.
func (g *Guard) CheckFunction(ctx context.Context, sql string) ([]string, error) {
	v := g.View(Policy{})
	ctx, cancel := context.WithTimeoutCause(ctx, v.policy.Limits.Timeout, errOutOfTime)
	defer cancel()
	tree, shape, err := g.parseText(ctx, sql)
	if err != nil {
		return nil, v.explain(ctx, nil, err)
	}
	r := v.resolver(ctx, &inputs{literals: shape.Literals})
	r.draft = true
	r.query(tree.Query, nil)
	if len(r.violations) > 0 {
		return nil, r.violations[0]
	}
	return append([]string{}, tree.Params...), nil
}

// Quote returns name as an identifier for a statement.
func Quote(name string) string { return engine.Quote(name) }
