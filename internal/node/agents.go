package node

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/agent"
	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// NewAgent describes an agent to enrol. For one that exists, a zero field changes nothing.
type NewAgent struct {
	Name        string             `json:"name"`
	Person      string             `json:"person,omitempty"` // "" means the owner
	DisplayName string             `json:"display_name,omitempty"`
	Consent     person.ConsentMode `json:"consent,omitempty"` // "" means in the browser
}

// An Enrolled is an agent whose files are on this machine.
type Enrolled struct {
	ID      aauth.AgentID      `json:"agent_id"`
	Env     agentenv.Env       `json:"env"`
	Person  string             `json:"person"`
	Consent person.ConsentMode `json:"consent"`
}

// AddAgent enrols an agent, and writes its files. An agent that is enrolled
// already keeps its key, so a host that is running goes on working.
func (n *Node) AddAgent(ctx context.Context, req NewAgent) (e Enrolled, err error) {
	if err := person.CheckAgentName(req.Name); err != nil {
		return e, err
	}
	n.enrolling.Lock()
	defer n.enrolling.Unlock()
	old, err := n.People.Agent(ctx, req.Name)
	if err != nil && refusal.CodeOf(err) == "" {
		return e, err
	}
	var key *aauth.Key
	if identity, err := n.identityOf(old); err == nil {
		if req == (NewAgent{Name: req.Name, Consent: req.Consent}) && cmp.Or(req.Consent, old.Consent) == old.Consent {
			return n.enrolled(ctx, old)
		}
		key, req.Consent = identity.Key, cmp.Or(req.Consent, old.Consent)
	} else if key, err = aauth.GenerateKey(aauth.Ed25519); err != nil {
		return e, err
	}
	a, credentials, err := n.People.Enrol(ctx, actor(ctx), person.Enrolment{
		Name: req.Name, DisplayName: req.DisplayName, Person: req.Person, Consent: req.Consent, Key: key.Public(),
	})
	if err != nil {
		return e, err
	}
	if err := n.envOf(a).Save(key, credentials.Token, credentials.Consent); err != nil {
		return e, err
	}
	if old.ID != "" && old.Thumbprint != a.Thumbprint {
		err = n.exchange.SwapAll(ctx) // the old key is revoked
	}
	e, enrolledErr := n.enrolled(ctx, a)
	return e, errors.Join(err, enrolledErr)
}

// GetAgent returns an agent that is enrolled, with its files on this machine.
func (n *Node) GetAgent(ctx context.Context, name string) (e Enrolled, err error) {
	a, err := n.People.Agent(ctx, name)
	if err != nil {
		return e, err
	}
	if _, err := n.identityOf(a); err != nil {
		return e, refusal.New(refusal.Denied, "%s has been revoked, or its key is on another machine", a.ID).WithHint("`edocs agent add %s` gives it a new key here.", a.Name)
	}
	return n.enrolled(ctx, a)
}

func (n *Node) envOf(a person.Agent) agentenv.Env {
	env := agentenv.In(filepath.Join(n.Dir, "agents", a.Name), a.Consent == person.Terminal)
	env.ProviderFile, env.Sentinel, env.Resource, env.Person = n.providerFile(), n.SentinelID(), n.ID, a.Person
	return env
}

// identityOf reads an agent's files, and fails unless they are whole and current.
func (n *Node) identityOf(a person.Agent) (*agent.Identity, error) {
	env := n.envOf(a)
	identity, err := env.Identity()
	if err != nil || a.Revoked || identity.Key.Public().Thumbprint() != a.Thumbprint {
		return nil, os.ErrNotExist
	}
	_, err = env.ConsentCredential()
	return identity, err
}

func (n *Node) enrolled(ctx context.Context, a person.Agent) (Enrolled, error) {
	return Enrolled{ID: a.ID, Env: n.envOf(a), Person: a.Person, Consent: a.Consent}, n.writeProviderFile(ctx)
}

// ListAgents lists the agents.
func (n *Node) ListAgents(ctx context.Context, page store.Page) ([]person.Agent, error) {
	return n.People.Agents(ctx, "", page)
}

// RevokeAgent revokes an agent, and tells the peers.
func (n *Node) RevokeAgent(ctx context.Context, name string) (person.Agent, error) {
	a, err := n.People.RevokeAgent(ctx, actor(ctx), name)
	if err != nil {
		return a, err
	}
	return a, n.exchange.SwapAll(ctx)
}

// AllowAgent lets an agent of another provider act for one of the node's people.
func (n *Node) AllowAgent(ctx context.Context, g person.Guest) (person.Agent, error) {
	return n.People.AllowAgent(ctx, actor(ctx), g)
}

// home tells one of the node's own agents, on another machine, what its files should say.
func (n *Node) home(ctx context.Context, caller *aauth.Caller, _ None) (h protocol.Home, err error) {
	if caller.Agent.Claims.Issuer != n.ID {
		return h, refusal.New(refusal.Denied, "%s is not an agent of %s", caller.Agent.Claims.Agent, n.ID)
	}
	h.Sentinel = n.SentinelID()
	h.Providers, err = n.providers(ctx)
	return h, err
}
