// Package person is a node's agent provider and person server. It knows the
// node's people and their agents, signs people in, and asks them before their
// agents act. It never sees a row.
package person

import (
	"context"
	"embed"
	"errors"
	"net/http"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/ratelimit"
	"github.com/edocs-dev/edocs/internal/revocation"
	"github.com/edocs-dev/edocs/internal/store"
)

//go:embed migrations pages
var files embed.FS

// Config holds what a person server needs. Every field is required.
type Config struct {
	Party protocol.Party // in the role [aauth.PersonServer]
	Store *store.DB
	Audit *audit.Log
	// OIDC returns the organisation's provider, or nil if it has none.
	OIDC func() *config.OIDC
	// Changed is called when an agent has enrolled itself, which may have revoked a key.
	Changed func(context.Context) error
}

// A Server is one node's person server and agent provider.
type Server struct {
	protocol.Party
	agentProvider aauth.Issuer
	db            *store.DB
	log           *audit.Log
	oidc          func() *config.OIDC
	changed       func(context.Context) error
	outbox        revocation.Outbox
	applying      *ratelimit.Limiter
}

// Open returns the person server in cfg.Store. A new one has one person, the node's owner.
func Open(ctx context.Context, cfg Config) (*Server, error) {
	s := &Server{Party: cfg.Party, agentProvider: cfg.Party.Issuer, db: cfg.Store, log: cfg.Audit, oidc: cfg.OIDC, changed: cfg.Changed}
	s.Verifier = s.Verifier.WithTrust(s.Trusts)
	s.outbox, s.applying = revocation.Outbox{Party: s.Party, DB: s.db}, ratelimit.New(0.2, 20)
	s.agentProvider.Role = aauth.AgentProvider
	if err := s.db.Migrate(ctx, "person", files); err != nil {
		return nil, err
	}
	return s, s.addFirstOwner(ctx)
}

var (
	personTokenEndpoint = protocol.Endpoint[aauth.PersonTokenRequest, any]{Path: "/aauth/person/person-token", Callers: protocol.Agents}
	authTokenEndpoint   = protocol.Endpoint[aauth.AuthTokenRequest, any]{Path: "/aauth/person/auth-token", Callers: protocol.Agents}
	permissionEndpoint  = protocol.Endpoint[aauth.PermissionRequest, any]{Path: "/aauth/person/permission", Callers: protocol.Agents}
	interactionEndpoint = protocol.Endpoint[aauth.InteractionRequest, any]{Path: "/aauth/person/interaction", Callers: protocol.Agents}
	missionEndpoint     = protocol.Endpoint[aauth.MissionProposal, any]{Path: "/aauth/person/mission", Callers: protocol.Agents}
)

const (
	pendingPath = "/aauth/person/pending/"
	auditPath   = "/aauth/person/audit"
)

// Routes serves the person server on mux.
func (s *Server) Routes(mux *http.ServeMux) {
	s.agentProvider.Publish(mux, aauth.Metadata{Name: s.ID.Host()})
	protocol.Renew.Handle(mux, s.Verifier, s.renew)
	protocol.Spawn.Handle(mux, s.Verifier, forAgent(s, s.spawn))
	mux.Handle("POST "+protocol.Apply.Path, protocol.Signed(s.Verifier, protocol.Apply.Callers, s.apply))
	mux.HandleFunc("GET "+protocol.RegistryPath, s.serveRegistry)

	s.Publish(mux, aauth.Metadata{
		Name:                s.ID.Host(),
		PersonTokenEndpoint: s.ID.URL(personTokenEndpoint.Path),
		AuthTokenEndpoint:   s.ID.URL(authTokenEndpoint.Path),
		PermissionEndpoint:  s.ID.URL(permissionEndpoint.Path),
		InteractionEndpoint: s.ID.URL(interactionEndpoint.Path),
		MissionEndpoint:     s.ID.URL(missionEndpoint.Path),
		AuditEndpoint:       s.ID.URL(auditPath),
		RevocationEndpoint:  s.ID.URL(revocation.Path),
	})
	personTokenEndpoint.Handle(mux, s.Verifier, s.personToken)
	authTokenEndpoint.Handle(mux, s.Verifier, s.authToken)
	permissionEndpoint.Handle(mux, s.Verifier, s.permission)
	interactionEndpoint.Handle(mux, s.Verifier, s.interact)
	missionEndpoint.Handle(mux, s.Verifier, forAgent(s, s.proposeMission))
	mux.Handle("POST "+missionEndpoint.Path+"/{s256}", protocol.Signed(s.Verifier, protocol.Agents, s.proposeChange))
	mux.HandleFunc("POST "+auditPath, s.auditRecord)
	mux.Handle("POST "+pendingPath+"{id}", protocol.Signed(s.Verifier, protocol.Agents, s.clarify))
	mux.Handle("GET "+pendingPath+"{id}", protocol.Signed(s.Verifier, protocol.Agents, s.poll))
	mux.Handle("DELETE "+pendingPath+"{id}", protocol.Signed(s.Verifier, protocol.Agents, s.withdraw))

	protocol.GetPrompt.Handle(mux, s.Verifier, forAgent(s, s.terminalPrompt))
	protocol.Answer.Handle(mux, s.Verifier, forAgent(s, s.terminalAnswer))
	s.signInRoutes(mux)
	s.consentRoutes(mux)
}

// Sweep deletes what has expired, and sends the revocations that have not arrived.
func (s *Server) Sweep(ctx context.Context) error {
	return errors.Join(s.SendRevocations(ctx),
		s.db.Sweep(ctx, "person_links", "person_sessions", "person_revoked_keys", "person_requests", "person_consents", "person_subagents", "person_tokens"))
}
