package sentinel

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/revocation"
	"github.com/edocs-dev/edocs/internal/store"
)

const (
	grantLifetime = time.Minute
	// receiptWindow is how long a grant's receipt is awaited. It outlasts the
	// grant's resource token, so that no proposal is granted twice.
	receiptWindow = 30 * time.Minute
)

var tokenEndpoint = protocol.Endpoint[aauth.AuthTokenRequest, aauth.AuthTokenResponse]{Path: "/aauth/access/token", Callers: protocol.Servers}

// A call is a token request that has been verified.
type call struct {
	by        aauth.Delegate
	agent     *aauth.AgentClaims // the destination; a sub-agent acts under it
	resource  *aauth.ResourceClaims
	presented *aauth.Presented
	terms     *protocol.Terms
	dataflow  dataflow.Dataflow
}

// A grant is what the Sentinel keeps of an auth token until its receipt comes.
type grant struct {
	Dataflow dataflow.Dataflow `json:"dataflow"`
	Resource aauth.ServerID    `json:"resource"`
	Home     aauth.ServerID    `json:"home"` // the destination's node
	AgentKey string            `json:"agent_jkt"`
	Under    dataflow.Role     `json:"under,omitzero"`
	Rules    ruleIDs           `json:"rules,omitempty"`
}

// ruleIDs holds, for each controller, the rules under which it allowed a dataflow.
type ruleIDs map[aauth.ServerID][]string

// token answers a person server's request for an auth token.
func (s *Sentinel) token(ctx context.Context, caller *aauth.Caller, req aauth.AuthTokenRequest) (aauth.AuthTokenResponse, error) {
	resp, err := s.decide(ctx, caller, req)
	if errors.Is(err, errHeld) {
		return resp, s.hold(ctx, caller.Server, req)
	}
	return resp, err
}

func (s *Sentinel) decide(ctx context.Context, caller *aauth.Caller, req aauth.AuthTokenRequest) (resp aauth.AuthTokenResponse, err error) {
	c, err := s.verify(ctx, caller, req)
	if err != nil {
		return resp, err
	}
	defer func() {
		if refusal.CodeOf(err) != "" {
			err = errors.Join(err, s.log.Write(ctx, c.event(audit.Denied, "", err.Error())))
		}
	}()
	doc, err := s.checkRegistry(ctx, c)
	if err != nil {
		return resp, err
	}
	agreement, err := s.askControllers(ctx, c, doc)
	if err == nil {
		resp, err = s.issue(ctx, c, agreement)
	}
	if err != nil {
		s.release(ctx, agreement)
	}
	return resp, err
}

func (s *Sentinel) verify(ctx context.Context, caller *aauth.Caller, req aauth.AuthTokenRequest) (*call, error) {
	agent, err := aauth.Verify[aauth.AgentClaims](ctx, s.Verifier, req.AgentToken)
	if err != nil {
		return nil, aauth.ParameterError("agent", err)
	}
	by, err := s.Verifier.VerifyDelegation(ctx, agent, req.Delegation, caller.Server)
	if err != nil {
		return nil, err
	}
	// An intermediary has no person of its own. Its upstream token names the person server.
	if caller.Role != aauth.PersonServer || by.Upstream == nil && agent.Claims.PersonServer != caller.Server {
		return nil, refusal.New(refusal.Denied, "%s is not the person server of %s", caller.Server, agent.Claims.Agent)
	}
	resource, presented, err := s.Verifier.VerifyResourceToken(ctx, req, by.Key(), caller.Server)
	if err != nil {
		return nil, err
	}
	var proposal protocol.Proposal
	if resource.Claims.Audience == s.ID {
		if err := s.FetchR3(ctx, s.Client, resource, &proposal); err != nil {
			return nil, err
		}
	}
	if proposal.Terms == nil {
		return nil, aauth.Errorf(http.StatusBadRequest, "invalid_resource_token", "the resource token is not for a document of this Sentinel")
	}
	return &call{by, &agent.Claims, &resource.Claims, presented, proposal.Terms, proposal.Terms.Dataflow(agent.Claims.Agent)}, nil
}

// checkRegistry refuses a proposal that differs from what the Sentinel knows,
// since the person agreed to what the proposal says.
func (s *Sentinel) checkRegistry(ctx context.Context, c *call) (*protocol.Record, error) {
	doc, err := s.record(ctx, s.db, c.dataflow.Document)
	if err != nil {
		return nil, err
	}
	function, err := s.function(ctx, s.db.Steady(), c.dataflow.Function.ID)
	if err != nil {
		return nil, err
	}
	differs := ""
	switch {
	case doc.Revoked:
		return nil, protocol.ErrRevoked(doc.Document)
	case doc.Node != c.resource.Issuer || !doc.Published:
		differs = "node"
	case doc.Holder != c.dataflow.Source:
		differs = "source"
	case !slices.Equal(doc.Controllers, c.terms.Controllers):
		differs = "controllers"
	case function.Ref() != c.dataflow.Function || !function.VisibleTo(c.agent.Agent):
		differs = "function"
	default:
		_, err := function.Bind(c.dataflow.Arguments)
		return doc, err
	}
	return nil, refusal.New(refusal.Denied, "the proposal and the Sentinel's registry differ on the %s of %s", differs, doc.Document)
}

// issue makes the one grant that a proposal can get. That records no provenance.
func (s *Sentinel) issue(ctx context.Context, c *call, a *agreement) (resp aauth.AuthTokenResponse, err error) {
	claims := &protocol.Grant{Under: a.role, AuthClaims: aauth.AuthClaims{
		OnBehalf: *c.presented.OnBehalf, PersonServer: c.presented.PersonServer,
		R3Reference: c.resource.R3Reference, Granted: aauth.Tool(protocol.InvokeTool),
	}}
	token, err := s.Issue(claims, c.by.Clamp(time.Now().Add(grantLifetime), c.presented.Expiry()))
	if err != nil {
		return resp, err
	}
	g := grant{c.dataflow, c.resource.Issuer, c.agent.Issuer, c.resource.AgentKey, a.role, a.rules}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		presented := revocation.Of(&c.presented.Common)
		if revoked, err := revocation.Has(ctx, tx, presented); err != nil {
			return err
		} else if revoked {
			return aauth.Errorf(http.StatusBadRequest, "revoked_presented_token", "the token was revoked while the controllers were asked")
		}
		added, err := tx.Change(`INSERT INTO sentinel_grants (id, proposal, body, output, expires, presented, exp) VALUES ($1, $2, $3, '', $4, $5, $6) ON CONFLICT DO NOTHING`,
			claims.ID, c.resource.R3Digest, store.JSON(&g), time.Now().Add(receiptWindow).UnixMilli(), presented, claims.ExpiresAt)
		if err != nil {
			return err
		}
		if added == 0 {
			return refusal.New(refusal.Denied, "this proposal has been granted already").WithHint("Make the call again.")
		}
		return s.log.Append(tx, c.event(audit.Allowed, claims.ID, ""))
	})
	return aauth.AuthTokenResponse{AuthToken: token, ExpiresIn: claims.ExpiresAt - claims.IssuedAt}, err
}

func (c *call) event(decision, grantID, reason string) audit.Event {
	var subagent aauth.AgentID
	if c.by.Subagent != nil {
		subagent = c.by.Subagent.Claims.Agent
	}
	return audit.Event{
		Action: "grant", Actor: string(c.agent.Agent), Subject: c.dataflow.Document.String(), Decision: decision,
		Detail: struct {
			Dataflow dataflow.Dataflow `json:"dataflow"`
			aauth.R3Reference
			PersonServer aauth.ServerID `json:"ps"`
			Person       string         `json:"sub"`
			AgentKey     string         `json:"agent_jkt"`
			Subagent     aauth.AgentID  `json:"subagent,omitempty"`
			Grant        string         `json:"grant,omitempty"`
			Reason       string         `json:"reason,omitempty"`
		}{c.dataflow, c.resource.R3Reference, c.resource.PersonServer, c.resource.Subject, c.resource.AgentKey, subagent, grantID, reason},
	}
}

// Cascade is the Sentinel's [revocation.Cascade]. It forgets the grants that were
// issued against a token, so that no receipt for one is taken, and revokes those in force.
func (s *Sentinel) Cascade(ctx context.Context, token revocation.Token) ([]aauth.RevocationOutcome, error) {
	type issued struct {
		aauth.Revocation
		grant
	}
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		all, err := store.All(ctx, tx, func(g *issued) []any { return []any{&g.ID, &g.ExpiresAt, store.JSON(&g.grant)} },
			"DELETE FROM sentinel_grants WHERE presented = $1 RETURNING id, exp, body", token)
		for _, g := range all {
			if time.Now().Before(g.Until()) {
				err = errors.Join(err, revocation.Record(tx, revocation.Name(s.ID, g.ID), g.Revocation),
					s.outbox().Add(tx, revocation.Notice{Revocation: g.Revocation, Recipient: g.Resource, Role: aauth.Resource, Cause: token}))
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.outbox().Send(ctx, token)
}

func (s *Sentinel) outbox() revocation.Outbox { return revocation.Outbox{Party: s.Party, DB: s.db} }
