package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/random"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A drafter turns specs into rules. It remembers what it has looked up, since
// a file of rules names the same few documents and functions again and again.
type drafter struct {
	*Node
	documents map[string]protocol.Record
	functions map[[2]string]protocol.Function
	columns   map[[2]string][]catalog.Column
	drafted   map[string]dataflow.Rule
	nodes     []aauth.ServerID // this one, and its peers
}

func (n *Node) newDrafter() *drafter {
	return &drafter{n, map[string]protocol.Record{}, map[[2]string]protocol.Function{}, map[[2]string][]catalog.Column{}, map[string]dataflow.Rule{}, nil}
}

func remember[K comparable, V any](cache map[K]V, key K, find func() (V, error)) (v V, err error) {
	v, known := cache[key]
	if !known {
		if v, err = find(); err == nil {
			cache[key] = v
		}
	}
	return v, err
}

func (dr *drafter) draft(ctx context.Context, spec RuleSpec) (d Draft, err error) {
	d.Rule.Rule = dataflow.Rule{
		ID: cmp.Or(spec.ID, random.ID("rule")), Effect: cmp.Or(spec.Effect, dataflow.Allow), OutputOf: spec.OutputOf,
		Function: dataflow.FunctionRef{ID: spec.Function}, From: spec.From, To: spec.To,
		Arguments: spec.Arguments, Schema: spec.Schema, Role: spec.Role, Expires: spec.Expires.UTC().Truncate(time.Millisecond), MaxUses: spec.MaxUses,
	}
	switch narrowed := spec.Arguments != "" || spec.Schema != ""; {
	case narrowed && spec.AnyArgs:
		return d, refusal.Invalid("a rule takes one of --args, --args-schema and --any-args")
	case !narrowed && !spec.AnyArgs && d.Effect != dataflow.Deny:
		d.Arguments = dataflow.NoArguments
	}
	if _, known := dr.Catalog.Config().Groups[string(d.To)]; d.To.IsGroup() && !known {
		return d, refusal.Invalid("edocs.yaml has no group %q", d.To).WithHint("An agent is written aauth:name@host, and a domain '*@host'.")
	}
	record, err := dr.resolveTarget(ctx, spec, &d)
	if err != nil {
		return d, err
	}
	if err := d.Validate(); err != nil {
		return d, err
	}
	if err := dr.resolveFunction(ctx, spec, &d); err != nil {
		return d, err
	}
	if d.Effect != dataflow.Deny {
		if d.Role, d.Columns, err = dr.resolveRole(ctx, record, spec.Role); err != nil {
			return d, err
		}
	}
	// An older rule may outlive its role's policy, and must not block an import for that.
	if d.Name != "" && spec.ID == "" {
		if err := dr.checkRole(ctx, d.Document, d.Role); err != nil {
			return d, err
		}
	}
	dr.drafted[d.ID] = d.Rule.Rule
	d.Words = d.String()
	d.Doubt, err = dr.doubt(ctx, d.To)
	return d, err
}

// doubt catches a mistyped destination, with which a deny rule would block nobody.
// It is no error, since a rule may come before its peer.
func (dr *drafter) doubt(ctx context.Context, to dataflow.Audience) (_ string, err error) {
	if dr.nodes == nil {
		if dr.nodes, err = dr.Sentinels(ctx); err != nil {
			return "", err
		}
	}
	members := dr.Catalog.Config().Groups[string(to)]
	if to != "" && !to.IsGroup() {
		members = []string{string(to)}
	}
	for _, member := range members {
		name, host, _ := strings.Cut(member, "@")
		switch wellFormed := name == "*" || aauth.AgentID(member).Validate() == nil; {
		case !wellFormed:
			return fmt.Sprintf("%q in the group matches nobody. Write aauth:name@host or *@host.", member), nil
		case !slices.ContainsFunc(dr.nodes, func(id aauth.ServerID) bool { return id.Host() == host }):
			return host + " is not a peer of this node. Check its spelling.", nil
		}
	}
	return "", nil
}

// resolveTarget fills in the rule's documents and their Sentinel. It returns the
// document of a rule that is about one.
func (dr *drafter) resolveTarget(ctx context.Context, spec RuleSpec, d *Draft) (doc protocol.Record, err error) {
	find := func(name string, into *dataflow.Document) (protocol.Record, error) {
		r, err := remember(dr.documents, name, func() (protocol.Record, error) { return dr.findControlled(ctx, name) })
		if err == nil && r.Revoked && spec.ID == "" {
			err = protocol.ErrRevoked(r.Document)
		}
		*into, d.Title, d.Sentinel = r.Document, r.Title, r.Sentinel
		return r, err
	}
	if spec.DescendantsOf != "" {
		if _, err := find(spec.DescendantsOf, &d.DescendantsOf); err != nil {
			return doc, err
		}
	}
	if spec.OutputOf != "" {
		parent, err := remember(dr.drafted, spec.OutputOf, func() (dataflow.Rule, error) {
			saved, err := dr.Controller.Rule(ctx, spec.OutputOf)
			return saved.Rule, err
		})
		switch d.Sentinel = cmp.Or(parent.Sentinel, spec.Sentinel); {
		case err != nil && (spec.Sentinel == "" || refusal.CodeOf(err) == ""):
			return doc, err
		case parent.Effect == dataflow.Deny:
			return doc, refusal.Invalid("%s is a deny rule, which has no outputs", parent.ID)
		}
	}
	if spec.Document != "" {
		return find(spec.Document, &d.Document)
	}
	return doc, nil
}

// resolveFunction pins the rule's function to its digest.
func (dr *drafter) resolveFunction(ctx context.Context, spec RuleSpec, d *Draft) (err error) {
	if spec.Function == "" {
		return nil
	}
	sentinel := cmp.Or(d.Sentinel, dr.SentinelID())
	d.function, err = remember(dr.functions, [2]string{string(sentinel), spec.Function}, func() (protocol.Function, error) {
		return protocol.GetFunction.Call(ctx, dr.Controller.Party, sentinel, protocol.FunctionName{Name: spec.Function})
	})
	if err != nil {
		return err
	}
	if d.Function = d.function.Ref(); spec.Digest != "" && spec.Digest != d.Function.Digest {
		return refusal.Invalid("%s at %s is not the function that the rule was written for: its digest differs", d.Function.ID, sentinel)
	}
	if d.Arguments != "" {
		if _, err := d.function.Bind(d.Arguments); err != nil {
			return refusal.Invalid("no call could match this rule: %v", err).
				WithHint("Give --args that fit %s, or --args-schema or --any-args.", d.function.InputSchema)
		}
	}
	return nil
}

// resolveRole returns the role that a call on doc runs under, and its columns.
// Only the owner of an origin document names one.
func (dr *drafter) resolveRole(ctx context.Context, doc protocol.Record, role dataflow.Role) (_ dataflow.Role, columns []catalog.Column, err error) {
	if doc.Node != dr.ID || doc.Produced != nil {
		if role.Name != "" || len(role.Attributes) > 0 {
			err = refusal.Invalid("a role applies only to one of this node's own origin documents").WithHint("Leave out --role and --attr.")
		}
		return dataflow.Role{}, nil, err
	}
	role.Name = cmp.Or(role.Name, config.Analyst)
	columns, err = remember(dr.columns, [2]string{doc.Document.ID, role.Name}, func() ([]catalog.Column, error) {
		own, err := dr.GetDocument(ctx, doc.Document.String())
		if err != nil || own.Revoked {
			return nil, err
		}
		columns, err := dr.Catalog.Columns(ctx, own.CatalogTable(), role.Name)
		return append([]catalog.Column{}, columns...), err
	})
	return role, columns, err
}

// checkRole refuses a role under which every call on the document would fail.
func (n *Node) checkRole(ctx context.Context, doc dataflow.Document, role dataflow.Role) error {
	own, err := n.GetDocument(ctx, doc.String())
	if err != nil {
		return err
	}
	if err := n.Catalog.CheckDocument(ctx, own.CatalogTable(), catalog.Caller{Role: role.Name, Attributes: role.Attributes}); refusal.CodeOf(err) == refusal.Denied {
		return refusal.Invalid("no call could succeed as %s: %v", role.Name, err).WithHint("Name another --role, or give its row policy an --attr. `edocs policy show` has what each role sees.")
	}
	return nil
}
