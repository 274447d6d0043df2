package catalog

import (
	"context"
	"slices"

	"github.com/edocs-dev/edocs/internal/query"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

// Columns returns the columns of a table that a role sees, which may be none.
func (c *Catalog) Columns(ctx context.Context, id Table, role string) ([]Column, error) {
	v, t, err := c.find(ctx, id, role)
	if err != nil {
		return nil, err
	}
	return t.columns(v.snap.policies().roles[role][t]), nil
}

// RunDocument runs a statement in which only the table "document" resolves, and
// returns the whole result. Its caller writes the audit record.
func (c *Catalog) RunDocument(ctx context.Context, id Table, caller Caller, statement query.Statement) (*result.Table, error) {
	for tries := 1; ; tries++ {
		v, t, err := c.find(ctx, id, caller.Role)
		if err != nil {
			return nil, err
		}
		out, err := c.documentView(v, t).Run(ctx, query.Request{Statement: statement, Attributes: caller.Attributes, Whole: true})
		if !c.overtaken(err, v, tries) {
			return out.Table, err
		}
	}
}

// CheckDocument returns the refusal that every call on a table would get from a
// caller, such as for lacking an attribute that their role's row policy needs.
// It is for the owner.
func (c *Catalog) CheckDocument(ctx context.Context, id Table, caller Caller) error {
	v, t, err := c.find(ctx, id, caller.Role)
	if err != nil {
		return err
	}
	if g := v.snap.policies().roles[caller.Role][t]; g != nil {
		if why := errLacking(caller, g.Lacking(caller.Attributes)); why != nil {
			return why
		}
	}
	p, err := c.documentView(v, t).Preview(ctx, query.Request{Statement: query.Statement{SQL: "SELECT 1 FROM " + query.Document}, Attributes: caller.Attributes})
	if i := slices.IndexFunc(p.Violations, func(r *refusal.Error) bool { return r.Code != refusal.TooCostly }); i >= 0 {
		return p.Violations[i]
	}
	return err
}

// RunDerived is [Catalog.RunDocument] on a derived eDoc, which no role applies to.
func (c *Catalog) RunDerived(ctx context.Context, t *result.Table, statement query.Statement) (*result.Table, error) {
	out, err := c.guard.RunDerived(ctx, t, statement, c.queryLimits())
	return out.Table, err
}

// CheckFunction checks a function's SQL, and returns the names of its parameters.
func (c *Catalog) CheckFunction(ctx context.Context, sql string) (parameters []string, err error) {
	return c.guard.CheckFunction(ctx, sql)
}

// find returns a table, up to date, in a role's view. Its refusals may reach
// another organisation's agent, so they name no source.
func (c *Catalog) find(ctx context.Context, id Table, role string) (*view, *table, error) {
	if id.Uploaded() && c.snapshot().byID[id] == nil {
		c.catchUp(ctx)
	}
	v, err := c.viewInForce(ctx, role)
	if err != nil {
		return nil, nil, err
	}
	p := fully
	if v.snap.byID[id] != nil {
		p = barely
	}
	snap, err := c.await(ctx, v.snap, v.snap.byOrigin[id.Origin], p)
	if err == nil {
		v, err = c.view(ctx, snap, role)
	}
	if err != nil {
		return nil, nil, err
	}
	if t := snap.byID[id]; t != nil && snap.policies().roles[role][t].readsTables() {
		if v, err = c.viewFor(ctx, snap, role, t.name, briefly); err != nil {
			return nil, nil, err
		}
	}
	t := v.snap.byID[id]
	if t == nil {
		return nil, nil, refusal.New(refusal.Unavailable, "the document's source is not being served at present").
			WithHint("Its owner can check that the source exists and is among those given to `edocs serve`.")
	}
	return v, t, nil
}

func (c *Catalog) documentView(v *view, t *table) *query.View {
	if made, ok := v.documents.Load(t); ok {
		return made.(*query.View)
	}
	policy := v.policy
	document := policy.Tables[slices.Index(v.snap.tables, t)]
	document.As = query.Document
	policy.Tables = []query.Table{document}
	if v.snap.policies().roles[v.role][t].readsTables() {
		for _, other := range v.snap.tables {
			policy.Tables = append(policy.Tables, other.bound(nil))
		}
	}
	made, _ := v.documents.LoadOrStore(t, c.guard.View(policy))
	return made.(*query.View)
}
