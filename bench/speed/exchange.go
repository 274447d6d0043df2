package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/agent"
	"github.com/edocs-dev/edocs/bench/internal/rig"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
)

// tokenExchange times the step in which an agent takes a resource token to its
// person server, and comes away with an auth token.
func (b *bench) tokenExchange() ([]line, error) {
	others, err := newStandIn()
	if err != nil {
		return nil, err
	}
	defer others.Close()
	count := either(b, 1500, 200)
	theirs, err := b.mockinExchange(others, count)
	if err != nil {
		return nil, err
	}
	p, err := b.newPair(salesRows)
	if err != nil {
		return nil, err
	}
	prepare, err := p.exchangeRequests()
	if err != nil {
		return nil, err
	}
	alone, err := b.threePartyRequests(p, others)
	if err != nil {
		return nil, err
	}
	cpu, err := warmedUp(either(b, 3, 1),
		cpuPerRequest(count, p.bob.port, prepare, "auth_token", p.bob.Process, p.alice.Process),
		cpuPerRequest(count, p.bob.port, prepare, "auth_token", p.bob.Process),
		theirs,
		cpuPerRequest(count, p.bob.port, alone, "auth_token", p.bob.Process))
	if err != nil {
		return nil, err
	}
	return []line{
		{"Server CPU for a token exchange: person server, Sentinel and controller, audited", seconds, cpu[0], cpu[2], "mockin", atMost(0.5)},
		{"the person server's part of that", seconds, cpu[1], cpu[2], "mockin", target{}},
		{"a three-party exchange for a scope, as mockin's is, audited", seconds, cpu[3], cpu[2], "mockin", atMost(0.5)},
	}, nil
}

// exchangeRequests returns a function that proposes a call to Alice, and signs
// the request that takes her resource token to Bob's node.
func (p *pair) exchangeRequests() (func() ([]byte, error), error) {
	ctx := context.Background()
	identity, err := p.agent.Identity()
	if err != nil {
		return nil, err
	}
	a, alice := p.agent.Agent(identity, rig.Loopback()), aauth.ServerID(p.alice.url)
	person, err := a.PersonToken(ctx, alice)
	if err != nil {
		return nil, err
	}
	provider, err := a.Metadata(ctx, alice, aauth.Resource)
	if err != nil {
		return nil, err
	}
	home, err := a.Metadata(ctx, aauth.ServerID(p.bob.url), aauth.PersonServer)
	if err != nil {
		return nil, err
	}
	return func() ([]byte, error) {
		statement, _ := lookUp("document", salesRows)("")
		call := protocol.Invocation{Provider: "alice", Document: strings.TrimPrefix(p.document.URI, "edoc://alice/"), Function: "query_table@1"}
		var err error
		if call.Arguments, err = dataflow.ParseArguments(fmt.Appendf(nil, `{"statement":%q}`, statement)); err != nil {
			return nil, err
		}
		proposal := aauth.AuthorizationRequest{Operations: aauth.Tool(protocol.InvokeTool)}
		if proposal.Parameters, err = json.Marshal(call); err != nil {
			return nil, err
		}
		var proposed aauth.AuthorizationResponse
		if err := a.Call(ctx, http.MethodPost, provider.AuthorizationEndpoint, person.Raw, proposal, &proposed); err != nil {
			return nil, err
		}
		return signed(http.MethodPost, home.AuthTokenEndpoint,
			aauth.AuthTokenRequest{ResourceToken: proposed.ResourceToken, PresentedToken: person.Raw}, identity.Key, identity.Token)
	}, nil
}

// threePartyRequests returns a function that signs a request for a scope which
// Bob's node grants alone, under a remembered consent.
func (b *bench) threePartyRequests(p *pair, resource *standIn) (func() ([]byte, error), error) {
	identity, errIdentity := p.agent.Identity()
	credential, errCredential := p.agent.ConsentCredential()
	if err := errors.Join(errIdentity, errCredential, b.operate(p.bob, nil, "resource", "add", string(resource.id))); err != nil {
		return nil, err
	}
	a, bob := p.agent.Agent(identity, rig.Loopback()), aauth.ServerID(p.bob.url)
	ctx := agent.WithWaiter(context.Background(), func(ctx context.Context, d *aauth.Deferred) (time.Duration, error) {
		_, err := protocol.Answer.Call(ctx, protocol.Agent{Agent: a}, bob, protocol.TerminalConsent{Credential: credential, Code: d.Requirement.Code, Approve: true, Remember: "1h"})
		return 0, err
	})
	person, errPerson := a.PersonToken(ctx, resource.id)
	home, errHome := a.Metadata(ctx, bob, aauth.PersonServer)
	if err := errors.Join(errPerson, errHome); err != nil {
		return nil, err
	}
	issue := func() (string, error) {
		return resource.as(aauth.Resource).Issue(&aauth.ResourceClaims{
			Audience: bob, PersonServer: bob, Subject: person.Subject, PresentedID: person.ID, AgentKey: identity.Key.Public().Thumbprint(), Scope: "read",
		}, time.Now().Add(5*time.Minute))
	}
	token, err := issue()
	if err == nil {
		_, err = a.Exchange(ctx, token, person)
	}
	return func() ([]byte, error) {
		token, err := issue()
		if err != nil {
			return nil, err
		}
		return signed(http.MethodPost, home.AuthTokenEndpoint, aauth.AuthTokenRequest{ResourceToken: token, PresentedToken: person.Raw}, identity.Key, identity.Token)
	}, err
}

// mockinExchange starts mockin. It decides alone, on a scope, and stores nothing.
func (b *bench) mockinExchange(others *standIn, count int) (trial, error) {
	peers, err := b.peers()
	if err != nil {
		return nil, err
	}
	port := rig.FreePort()
	id := localhost(port)
	cmd := b.Command("node", filepath.Join(peers, "node_modules/.bin/mockin"))
	cmd.Env = append(cmd.Env, "IP=127.0.0.1", fmt.Sprint("PORT=", port), "ISSUER="+string(id))
	mockin, err := b.Serve(cmd, port)
	if err != nil {
		return nil, err
	}
	agentToken, err := others.as(aauth.AgentProvider).Issue(&aauth.AgentClaims{
		Agent: aauth.NewAgentID("assistant", others.id), Confirmation: aauth.Confirmation{Key: others.agent.Public()}, PersonServer: id,
	}, time.Now().Add(time.Hour))
	if err != nil {
		return nil, err
	}
	request, err := aauth.NewRequest(context.Background(), http.MethodPost, string(id)+"/aauth/token/person", aauth.PersonTokenRequest{Resource: others.id})
	if err == nil {
		err = aauth.Sign(request, others.agent, agentToken)
	}
	var issued aauth.PersonTokenResponse
	if err == nil {
		err = aauth.Do(rig.Loopback(), request, &issued)
	}
	if err != nil {
		return nil, err
	}
	person, err := aauth.Peek[aauth.PersonClaims](issued.PersonToken)
	if err != nil {
		return nil, err
	}
	return cpuPerRequest(count, port, func() ([]byte, error) {
		token, err := others.as(aauth.Resource).Issue(&struct {
			aauth.ResourceClaims
			PersonTokenID string `json:"person_token_jti"` // an earlier draft's name for presented_jti
		}{aauth.ResourceClaims{
			Audience: id, PersonServer: id, Subject: person.Subject, PresentedID: person.ID, AgentKey: others.agent.Public().Thumbprint(), Scope: "read",
		}, person.ID}, time.Now().Add(time.Minute))
		if err != nil {
			return nil, err
		}
		return signed(http.MethodPost, string(id)+"/aauth/token/auth", map[string]string{"resource_token": token}, others.agent, agentToken)
	}, "auth_token", mockin), nil
}
