package aauth

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A Verifier checks the requests and tokens that one party receives.
type Verifier struct {
	id        ServerID
	discovery *Discovery
	revoked   func(context.Context, Claims) (bool, error)
	own       func() *Key
	tokens    *lru.Cache[string, verified] // by their text
}

type verified struct {
	tokenType string
	token     any // a *Token of that type
}

// VerifierOptions holds the optional parts of a [Verifier].
type VerifierOptions struct {
	// Revoked is asked about every token that is otherwise valid. Nil revokes none.
	Revoked func(context.Context, Claims) (bool, error)
	// Own returns the key that the verifier's own server signs with. A signature that
	// it has just made, as from one of its roles to another, is known without the arithmetic.
	Own func() *Key
}

// NewVerifier returns the verifier of the server id, which gets keys, and so
// its trust in issuers, from discovery. An agent has no id, and verifies only tokens.
func NewVerifier(id ServerID, discovery *Discovery, opts *VerifierOptions) *Verifier {
	v := &Verifier{id: id, discovery: discovery}
	v.tokens, _ = lru.New[string, verified](4096) // fails only for a size below one
	if opts != nil {
		v.revoked, v.own = opts.Revoked, opts.Own
	}
	return v
}

// WithTrust returns a verifier that shares v's caches, and admits other issuers.
func (v *Verifier) WithTrust(trust Trust) *Verifier {
	return &Verifier{v.id, v.discovery.WithTrust(trust), v.revoked, v.own, v.tokens}
}

// Discovery returns where v gets keys and metadata.
func (v *Verifier) Discovery() *Discovery { return v.discovery }

func (v *Verifier) verifies(key *PublicKey, message, signature []byte) bool {
	if v.own != nil {
		if own := v.own(); own.public.thumbprint == key.thumbprint && own.made.has(message, signature) {
			return true
		}
	}
	return key.verifies(message, signature)
}

// A Presented is a verified person token or auth token: either says for whom an
// agent acts at a resource.
type Presented struct {
	*OnBehalf
	PersonServer ServerID
	Raw          string
	Auth         *Token[AuthClaims] // nil for a person token
}

// VerifyPresented verifies a person token or an auth token for resource.
func (v *Verifier) VerifyPresented(ctx context.Context, raw string, resource ServerID) (*Presented, error) {
	var p *Presented
	if v.typeOf(raw) == (*AuthClaims)(nil).TokenType() {
		t, err := Verify[AuthClaims](ctx, v, raw)
		if err != nil {
			return nil, err
		}
		p = &Presented{&t.Claims.OnBehalf, t.Claims.PersonServer, raw, t}
	} else {
		t, err := Verify[PersonClaims](ctx, v, raw)
		if err != nil {
			return nil, err
		}
		p = &Presented{&t.Claims.OnBehalf, t.Claims.Issuer, raw, nil}
	}
	if p.Resource != resource {
		return nil, signatureError(InvalidJWT, "the token is for %q, not %s", p.Resource, resource)
	}
	return p, nil
}

func (v *Verifier) typeOf(raw string) string {
	if known, ok := v.tokens.Peek(raw); ok {
		return known.tokenType
	}
	var header jwtHeader
	_ = decodePart(raw, 0, &header) // Verify reports a malformed token
	return header.Type
}

// A Delegate is a verified [Delegation], with the agent that sent it.
type Delegate struct {
	Agent    *Token[AgentClaims]
	Subagent *Token[AgentClaims] // nil unless the token is for one
	Upstream *Presented          // nil unless the call is chained
}

// VerifyDelegation checks on whose behalf agent asks personServer for a token.
// A person server and an access server both do this.
func (v *Verifier) VerifyDelegation(ctx context.Context, agent *Token[AgentClaims], req Delegation, personServer ServerID) (d Delegate, err error) {
	d.Agent = agent
	if agent.Claims.Parent != "" {
		return d, Errorf(http.StatusForbidden, Denied, "a sub-agent cannot ask for itself; its parent %s asks for it", agent.Claims.Parent)
	}
	if req.SubagentToken != "" {
		d.Subagent, err = Verify[AgentClaims](ctx, v, req.SubagentToken)
		if err == nil && (d.Subagent.Claims.Parent != agent.Claims.Agent || d.Subagent.Claims.Issuer != agent.Claims.Issuer) {
			err = signatureError(InvalidJWT, "%s is no sub-agent of %s", d.Subagent.Claims.Agent, agent.Claims.Agent)
		}
		if err != nil {
			return d, ParameterError("subagent", err)
		}
	}
	if req.UpstreamToken != "" {
		// An intermediary is its own agent provider: that ties it to the token's audience.
		d.Upstream, err = v.VerifyPresented(ctx, req.UpstreamToken, agent.Claims.Issuer)
		if err == nil && d.Upstream.PersonServer != personServer {
			err = signatureError(InvalidJWT, "the token names another person server")
		}
		if err != nil {
			return d, ParameterError("upstream", err)
		}
	}
	return d, nil
}

// Key returns the key that a token is to be bound to.
func (d Delegate) Key() *PublicKey { return cmp.Or(d.Subagent, d.Agent).Claims.Confirmation.Key }

// Clamp returns when a token for d must expire: within the hour, and no later
// than any token that it was asked for with, or any of the given limits.
func (d Delegate) Clamp(limits ...time.Time) time.Time {
	limits = append(slices.Clip(limits), time.Now().Add(time.Hour), d.Agent.Claims.Expiry(), cmp.Or(d.Subagent, d.Agent).Claims.Expiry())
	if d.Upstream != nil {
		limits = append(limits, d.Upstream.Expiry())
	}
	return slices.MinFunc(limits, time.Time.Compare)
}

// VerifyResourceToken checks a resource token together with the token that the
// agent had presented to get it: that both are bound to agentKey, name the same
// person at personServer, and belong together. A person server and an access
// server both do this; the access server then checks the audience.
func (v *Verifier) VerifyResourceToken(ctx context.Context, req AuthTokenRequest, agentKey *PublicKey, personServer ServerID) (*Token[ResourceClaims], *Presented, error) {
	token, err := Verify[ResourceClaims](ctx, v, req.ResourceToken)
	if err != nil {
		return nil, nil, ParameterError("resource", err)
	}
	c := &token.Claims
	presented, err := v.VerifyPresented(ctx, req.PresentedToken, c.Issuer)
	if err != nil {
		return nil, nil, ParameterError("presented", err)
	}
	if err := c.Answers(presented, agentKey, personServer); err != nil {
		return nil, nil, err
	}
	return token, presented, nil
}

// Answers checks that c was issued to the holder of agentKey when it presented
// a token from personServer.
func (c *ResourceClaims) Answers(presented *Presented, agentKey *PublicKey, personServer ServerID) error {
	fault := ""
	switch {
	case c.Issuer != presented.Resource:
		fault = "is from another resource"
	case c.AgentKey != agentKey.thumbprint || presented.Confirmation.Key.thumbprint != c.AgentKey:
		fault = "is bound to another key"
	case c.PersonServer != personServer || presented.PersonServer != personServer:
		fault = "names another person server"
	case c.PresentedID != presented.ID || c.Subject != presented.Subject || c.Mission != presented.Mission || c.Tenant != presented.Tenant:
		fault = "does not match the presented token"
	default:
		return nil
	}
	return Errorf(http.StatusBadRequest, "invalid_resource_token", "the resource token %s", fault)
}

// Fulfils reports whether c is the auth token that a resource token asked for:
// from its audience, for its person, key and mission, and with no wider scope.
func (c *AuthClaims) Fulfils(asked *ResourceClaims) bool {
	return c.Issuer == asked.Audience && c.Resource == asked.Issuer && c.PersonServer == asked.PersonServer &&
		c.Subject == asked.Subject && c.Confirmation.Key.thumbprint == asked.AgentKey && c.Mission == asked.Mission &&
		c.Account == asked.Account && c.R3Reference == asked.R3Reference && coversScope(asked.Scope, c.Scope)
}
