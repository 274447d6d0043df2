// Package provider serves a node's documents to agents: it lists them, turns a
// call into a proposal, runs a granted call once and signs its receipt, and
// takes in the results that the node's own agents publish.
package provider

import (
	"context"
	"embed"
	"errors"
	"net/http"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/resource"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/revocation"
	"github.com/edocs-dev/edocs/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Config holds what a node's providers need. Every field is required.
type Config struct {
	Party   protocol.Party // in the role [aauth.Resource]
	Store   *store.DB
	Audit   *audit.Log
	Catalog *catalog.Catalog
	// Sentinel returns the Sentinel of new documents.
	Sentinel func() aauth.ServerID
	// Published is called when an agent has become one of [Server.Publishers].
	Published func(context.Context) error
}

// A Server is all the providers of one node: its own, and one for each agent that publishes.
type Server struct {
	protocol.Party
	resource  resource.Resource
	db        *store.DB
	log       *audit.Log
	catalog   *catalog.Catalog
	sentinel  func() aauth.ServerID
	published func(context.Context) error

	functions *lru.Cache[functionKey, protocol.Function]
	adding    sync.Mutex // held while tables become documents
}

// Open returns the providers in cfg.Store.
func Open(ctx context.Context, cfg Config) (*Server, error) {
	s := &Server{
		Party: cfg.Party, db: cfg.Store, log: cfg.Audit, catalog: cfg.Catalog, sentinel: cfg.Sentinel, published: cfg.Published,
		resource: resource.Resource{Issuer: cfg.Party.Issuer, Verifier: cfg.Party.Verifier, Store: proposals{cfg.Store}},
	}
	s.functions, _ = lru.New[functionKey, protocol.Function](1024) // fails only for a size below one
	return s, s.db.Migrate(ctx, "provider", migrations)
}

const authorizePath = "/aauth/resource/authorize"

// Routes serves the providers on mux.
func (s *Server) Routes(mux *http.ServeMux) {
	s.Publish(mux, aauth.Metadata{
		Name:                  s.ID.Host(),
		Description:           "Documents that an agent can run functions on, with its person's consent and under their controllers' rules.",
		AccessMode:            aauth.ModePerCall,
		AuthorizationEndpoint: s.ID.URL(authorizePath),
		RevocationEndpoint:    s.ID.URL(revocation.Path),
		SignatureComponents:   []string{"content-type", "content-digest"},
		Vocabularies:          map[aauth.Vocabulary]string{aauth.MCP: s.ID.URL(protocol.ProviderMCPPath)},
	})
	protocol.ListDocuments.Handle(mux, s.Verifier, s.list)
	mux.Handle("POST "+authorizePath, s.resource.Authenticate(http.HandlerFunc(s.authorize)))
	s.resource.ServeProposals(mux)
	mux.Handle(protocol.ProviderMCPPath, s.resource.Authenticate(s.toolHandler()))
	mux.Handle("POST "+protocol.Publish.Path, protocol.Signed(s.Verifier, protocol.Publish.Callers, s.publish))
}

// Sweep deletes what has expired, and the rows of published eDocs that have been revoked.
func (s *Server) Sweep(ctx context.Context) error {
	return errors.Join(s.db.Sweep(ctx, "provider_proposals", "provider_retained", "provider_outputs"), s.NoteRevocations(ctx))
}
