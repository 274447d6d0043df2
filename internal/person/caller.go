package person

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/revocation"
	"github.com/edocs-dev/edocs/internal/store"
)

// A caller is whoever asks something of the person server, verified.
type caller struct {
	// Agent is the agent whose person decides. It signed the request, unless
	// that was an intermediary which it had called.
	Agent
	by      aauth.Delegate
	mission *Mission // active, if there is one
}

// signerOf names an agent among those of all providers. An agent's id has no port, so it alone would not.
func signerOf(token *aauth.Token[aauth.AgentClaims]) string {
	return string(token.Claims.Issuer) + " " + string(token.Claims.Agent)
}

// holder returns the agent that is to hold a token.
func (c *caller) holder() aauth.AgentID { return cmp.Or(c.by.Subagent, c.by.Agent).Claims.Agent }

// intermediary returns the resource that asks on the agent's behalf, if one does.
func (c *caller) intermediary() aauth.ServerID {
	if c.by.Upstream == nil {
		return ""
	}
	return c.by.Upstream.Resource
}

func (c *caller) missionID() string { return cmp.Or(c.mission, &Mission{}).ID }

var errNotEnrolled = refusal.New(refusal.Denied, "this agent is not enrolled here, or has been revoked").WithHint("Its person can enrol it with `edocs agent add`.")

// identify finds for whom a request is made, and checks the mission that it names.
func (s *Server) identify(ctx context.Context, signer *aauth.Caller, d aauth.Delegation, mission string) (c *caller, err error) {
	c = &caller{}
	if c.by, err = s.Verifier.VerifyDelegation(ctx, signer.Agent, d, s.ID); err != nil {
		return nil, err
	}
	switch claims := &signer.Agent.Claims; {
	case c.by.Upstream != nil:
		if mission != "" && mission != c.by.Upstream.Mission {
			return nil, refusal.Invalid("a chained call belongs to the mission of its upstream token")
		}
		mission = c.by.Upstream.Mission
		c.Agent, err = s.upstreamAgent(ctx, c.by.Upstream)
	case claims.Issuer != s.ID:
		c.Agent, err = enrolledAgent(ctx, s.db.Steady(), " JOIN person_guests g ON g.agent = a.id WHERE a.id = $1 AND g.provider = $2", claims.Agent, claims.Issuer)
	default:
		c.Agent, err = enrolledAgent(ctx, s.db.Steady(), " WHERE a.thumbprint = $1 AND a.id = $2", signer.Key.Thumbprint(), claims.Agent)
	}
	if err == nil && mission != "" {
		c.mission, err = activeMission(ctx, s.db, c.ID, mission)
	}
	return c, err
}

func enrolledAgent(ctx context.Context, r store.Reader, where string, args ...any) (Agent, error) {
	a, err := store.One(ctx, r, (*Agent).fields, selectAgents+where+" AND NOT a.revoked", args...)
	if errors.Is(err, store.ErrNotFound) {
		err = errNotEnrolled
	}
	return a, err
}

// upstreamAgent returns the agent that called an intermediary, from this server's own records.
func (s *Server) upstreamAgent(ctx context.Context, upstream *aauth.Presented) (Agent, error) {
	if r, err := s.resource(ctx, upstream.Resource); err != nil {
		return Agent{}, err
	} else if r == nil || !r.Chains {
		return Agent{}, refusal.New(refusal.Denied, "%s may not call other resources for the people of %s", upstream.Resource, s.ID).
			WithHint("The node's owner can run `edocs resource add %s --chaining`.", upstream.Resource)
	}
	a, err := enrolledAgent(ctx, s.db.Steady(), " JOIN person_tokens t ON t.agent = a.id WHERE t.token = $1", revocation.Of(&upstream.Common))
	if errors.Is(err, errNotEnrolled) {
		err = aauth.Errorf(http.StatusBadRequest, "invalid_upstream_token", "this person server did not hand out the upstream token")
	}
	return a, err
}

// forAgent admits only the agents of this node's people, while they are enrolled, and asking for themselves.
func forAgent[In, Out any](s *Server, handle func(context.Context, *caller, In) (Out, error)) func(context.Context, *aauth.Caller, In) (Out, error) {
	return func(ctx context.Context, signer *aauth.Caller, in In) (out Out, err error) {
		c, err := s.identify(ctx, signer, aauth.Delegation{}, "")
		if err != nil {
			return out, err
		}
		return handle(ctx, c, in)
	}
}
