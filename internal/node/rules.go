package node

import (
	"context"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/controller"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// A RuleSpec is a rule as a person writes it, with documents and the function by name.
type RuleSpec struct {
	ID     string          `json:"id,omitempty"`     // "" means a new rule
	Effect dataflow.Effect `json:"effect,omitempty"` // "" means allow

	Document      string `json:"doc,omitempty"`
	OutputOf      string `json:"output_of,omitempty"`
	DescendantsOf string `json:"descendants_of,omitempty"`

	Function string `json:"function,omitempty"`
	// Digest, if it is given, must be the function's.
	Digest string            `json:"function_digest,omitempty"`
	From   aauth.AgentID     `json:"from,omitempty"`
	To     dataflow.Audience `json:"to,omitempty"`

	// With none of these three, a deny rule takes any arguments, and another only {}.
	Arguments dataflow.Arguments `json:"args,omitempty"`
	Schema    dataflow.Schema    `json:"args_schema,omitempty"`
	AnyArgs   bool               `json:"any_args,omitempty"`

	dataflow.Role           // no name means analyst, where a role applies
	Expires       time.Time `json:"expires,omitzero"`
	MaxUses       int64     `json:"max_uses,omitempty"`

	// Sentinel is needed only for the outputs of a rule that has been removed.
	Sentinel aauth.ServerID `json:"sentinel,omitempty"`
}

// SpecOf returns the spec that gives a rule back.
func SpecOf(r dataflow.Rule) RuleSpec {
	spec := RuleSpec{
		ID: r.ID, Effect: r.Effect, Document: r.Document.String(), OutputOf: r.OutputOf, DescendantsOf: r.DescendantsOf.String(),
		Function: r.Function.ID, Digest: r.Function.Digest, From: r.From, To: r.To,
		Arguments: r.Arguments, Schema: r.Schema, AnyArgs: r.Arguments == "" && r.Schema == "",
		Role: r.Role, Expires: r.Expires, MaxUses: r.MaxUses,
	}
	if r.OutputOf != "" {
		spec.Sentinel = r.Sentinel
	}
	return spec
}

// A Draft is a rule that has been checked, with what it would let through.
type Draft struct {
	controller.Rule
	Words string `json:"sentence"`
	// Columns are those that its role sees, for a rule on one of this node's origin documents.
	Columns []catalog.Column `json:"columns,omitzero"`
	// Doubt says why the rule may not be what was meant.
	Doubt string `json:"doubt,omitempty"`

	function protocol.Function
}

// DraftRule checks a rule and saves nothing.
func (n *Node) DraftRule(ctx context.Context, spec RuleSpec) (Draft, error) {
	return n.newDrafter().draft(ctx, spec)
}

// SaveRule adds a rule, or replaces the one with the same id.
func (n *Node) SaveRule(ctx context.Context, spec RuleSpec) (Draft, error) {
	d, err := n.DraftRule(ctx, spec)
	if err != nil {
		return d, err
	}
	return d, n.applyDrafts(ctx, []Draft{d}, controller.Change{})
}

// applyDrafts saves drafts with the rest of a change. Making a rule for an
// agent's function accepts it.
func (n *Node) applyDrafts(ctx context.Context, drafts []Draft, change controller.Change) error {
	accepted := map[string]bool{}
	for _, d := range drafts {
		if f := d.function; d.Effect != dataflow.Deny && !f.Accepted && !accepted[f.Digest] {
			if _, err := protocol.AcceptFunction.Call(ctx, n.Controller.Party, d.Sentinel, protocol.FunctionName{Name: f.Digest}); err != nil {
				return err
			}
			accepted[f.Digest] = true
		}
		change.Save = append(change.Save, d.Rule)
	}
	return n.Controller.Apply(ctx, actor(ctx), change)
}

// ListRules lists the rules, oldest first.
func (n *Node) ListRules(ctx context.Context, page store.Page) ([]controller.Rule, error) {
	return n.Controller.Rules(ctx, page)
}

// GetRule returns a rule.
func (n *Node) GetRule(ctx context.Context, id string) (controller.Rule, error) {
	return n.Controller.Rule(ctx, id)
}

// Removed says which rules were removed.
type Removed struct {
	Removed []string `json:"removed"`
	// Dependents are the rules about their outputs, which go on covering the outputs that exist.
	Dependents []controller.Rule `json:"dependents,omitempty"`
}

// RemoveRules removes rules: all of them, or none.
func (n *Node) RemoveRules(ctx context.Context, ids []string) (Removed, error) {
	done := Removed{Removed: ids}
	if err := n.Controller.Apply(ctx, actor(ctx), controller.Change{Remove: ids}); err != nil {
		return done, err
	}
	for _, id := range ids {
		dependents, err := n.Controller.Dependents(ctx, id)
		if err != nil {
			return done, err
		}
		done.Dependents = append(done.Dependents, dependents...)
	}
	return done, nil
}

// A Trial is a dataflow to decide without making it.
type Trial struct {
	Document  string             `json:"doc"`
	Function  string             `json:"function"`
	To        aauth.AgentID      `json:"to"`
	Arguments dataflow.Arguments `json:"args,omitempty"`
	// Draft is a rule to take as saved.
	Draft *RuleSpec `json:"draft,omitempty"`
}

// TestRule says how this node's rules would decide a dataflow, and why.
func (n *Node) TestRule(ctx context.Context, t Trial) (e controller.Explanation, err error) {
	if err := t.To.Validate(); err != nil {
		return e, refusal.Invalid("%v", err).WithHint("--to names the one agent that would get the result.")
	}
	record, err := n.findControlled(ctx, t.Document)
	if err != nil {
		return e, err
	}
	q, err := protocol.Rehearse.Call(ctx, n.Controller.Party, record.Sentinel,
		protocol.Rehearsal{Document: record.Document, Function: t.Function, Destination: t.To, Arguments: t.Arguments})
	if err != nil {
		return e, err
	}
	if t.Draft == nil {
		return n.Controller.Explain(ctx, q, nil)
	}
	d, err := n.DraftRule(ctx, *t.Draft)
	if err != nil {
		return e, err
	}
	return n.Controller.Explain(ctx, q, &d.Rule)
}
