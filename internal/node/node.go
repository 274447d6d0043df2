// Package node composes the roles into one [http.Handler], and has the
// operations by which an owner runs them.
//
// An operation is a method of [Node] of the form func(context.Context, In) (Out, error).
// The console calls it directly, and the CLI through [Call].
package node

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/apikey"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/controller"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/oauth"
	"github.com/edocs-dev/edocs/internal/peer"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/provider"
	"github.com/edocs-dev/edocs/internal/revocation"
	"github.com/edocs-dev/edocs/internal/sentinel"
	"github.com/edocs-dev/edocs/internal/store"
)

// Config says which node to open.
type Config struct {
	Dir string // absolute; made if it is missing
	// Loaded is edocs.yaml, if the caller has read it.
	Loaded *config.Config
	// Address is where the node is. No ID means the one it has, or else [DefaultID].
	Address Address
	// Sources are the files, folders and databases to serve. None means all in edocs.yaml.
	Sources []string
	// Progress is told of files that take a while to load. Nil means nobody is.
	Progress func(ingest.Progress)
}

// A Node is one owner's eDocs, in all its roles.
type Node struct {
	ID  aauth.ServerID
	Dir string

	Store      *store.DB
	Audit      *audit.Log
	Catalog    *catalog.Catalog
	Keys       *apikey.Keys
	Peers      *peer.Peers
	People     *person.Server
	OAuth      *oauth.Server
	Provider   *provider.Server
	Controller *controller.Controller
	Sentinel   *sentinel.Sentinel

	keyring  *keyring
	verifier *aauth.Verifier
	client   *http.Client
	exchange *peer.Exchange
	mux      *http.ServeMux

	enrolling sync.Mutex // held while an agent and its files are made to agree
	directory struct {
		sync.Mutex
		written string
	}
	closers []func() error // run last to first
}

// open opens a node whose folder the caller has locked.
func open(ctx context.Context, cfg Config) (_ *Node, err error) {
	n := &Node{Dir: cfg.Dir, mux: http.NewServeMux()}
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Close())
		}
	}()
	settings := cfg.Loaded
	if settings == nil {
		if settings, err = config.Load(cfg.Dir); err != nil {
			return nil, err
		}
	}
	if n.Store, err = store.Open(ctx, settings.StoreLocation(cfg.Dir)); err != nil {
		return nil, err
	}
	n.closers = append(n.closers, n.Store.Close)
	if n.Audit, err = audit.Open(ctx, n.Store); err != nil {
		return nil, err
	}
	storedID, err := n.loadIdentity(ctx, cmp.Or(cfg.Address.ID, DefaultID))
	if err != nil {
		return nil, err
	}
	n.ID = cmp.Or(cfg.Address.ID, storedID)
	if n.Catalog, err = catalog.Open(ctx, catalog.Config{Dir: cfg.Dir, Loaded: settings, Sources: cfg.Sources, Store: n.Store, Audit: n.Audit, Progress: cfg.Progress}); err != nil {
		return nil, err
	}
	n.closers = append(n.closers, n.Catalog.Close)
	if err := n.openRoles(ctx); err != nil {
		return nil, err
	}
	if err := n.routes(ctx); err != nil {
		return nil, err
	}
	if storedID != n.ID {
		if err := n.moveFrom(ctx, storedID); err != nil {
			return nil, err
		}
	}
	return n, n.rememberAddress(cfg.Address.Listen)
}

func (n *Node) openRoles(ctx context.Context) (err error) {
	if n.Keys, err = apikey.Open(ctx, n.Store, n.Audit); err != nil {
		return err
	}
	if n.Peers, err = peer.Open(ctx, n.ID, n.Store, n.Audit); err != nil {
		return err
	}
	if err := revocation.Migrate(ctx, n.Store); err != nil {
		return err
	}
	n.client = n.newClient()
	n.verifier = aauth.NewVerifier(n.ID, aauth.NewDiscovery(n.client, n.Peers.Trust), &aauth.VerifierOptions{Revoked: n.revoked, Own: n.keyring.signer})
	n.exchange = &peer.Exchange{Peers: n.Peers, Party: n.party(aauth.AgentProvider), Own: n.ownDirectory, Received: n.writeProviderFile}

	if n.People, err = person.Open(ctx, person.Config{
		Party: n.party(aauth.PersonServer), Store: n.Store, Audit: n.Audit, OIDC: func() *config.OIDC { return n.Catalog.Config().OIDC },
		Changed: n.exchange.SwapAll,
	}); err != nil {
		return err
	}
	if n.Provider, err = provider.Open(ctx, provider.Config{
		Party: n.party(aauth.Resource), Store: n.Store, Audit: n.Audit, Catalog: n.Catalog, Sentinel: n.SentinelID, Published: n.exchange.SwapAll,
	}); err != nil {
		return err
	}
	if n.Controller, err = controller.Open(ctx, controller.Config{
		Party: n.party(aauth.AccessServer), Store: n.Store, Audit: n.Audit, Groups: func() dataflow.Groups { return n.Catalog.Config().Groups },
	}); err != nil {
		return err
	}
	n.Sentinel, err = sentinel.Open(ctx, sentinel.Config{
		Party: n.party(aauth.AccessServer), Store: n.Store, Audit: n.Audit, CheckSQL: n.Catalog.CheckFunction, KeyRevoked: n.keyRevoked,
	})
	return err
}

func (n *Node) party(role aauth.Role) protocol.Party {
	issuer := aauth.Issuer{ID: n.ID, Role: role, Key: n.keyring.signer}
	return protocol.Party{Issuer: issuer, Client: n.client, Verifier: n.verifier, Trust: n.Peers.Trust}
}

// SentinelID returns the Sentinel of the node's new documents.
func (n *Node) SentinelID() aauth.ServerID {
	configured := n.Catalog.Config().Sentinel
	if id, err := aauth.ServerOf(configured); err == nil {
		return id
	}
	return cmp.Or(aauth.ServerID(configured), n.ID) // a malformed one is refused by name where it is used
}

// revoked is asked about every token. A key is revoked by the node that enrolled its agent, and a token by its issuer.
func (n *Node) revoked(ctx context.Context, claims aauth.Claims) (revoked bool, err error) {
	switch c := claims.(type) {
	case *aauth.AgentClaims:
		if revoked, err = n.keyRevoked(ctx, c.Issuer, c.Confirmation.Key.Thumbprint()); c.Issuer == n.ID {
			return revoked, err // this node revokes its own agents by key
		}
	case *aauth.PersonClaims:
		revoked, err = n.keyRevoked(ctx, c.Issuer, c.Confirmation.Key.Thumbprint())
	case *aauth.AuthClaims:
		revoked, err = n.keyRevoked(ctx, c.PersonServer, c.Confirmation.Key.Thumbprint())
	case *aauth.ResourceClaims:
	default:
		return false, nil
	}
	if revoked || err != nil {
		return revoked, err
	}
	return revocation.Has(ctx, n.Store.Steady(), revocation.Of(claims.Base()))
}

func (n *Node) keyRevoked(ctx context.Context, home aauth.ServerID, thumbprint string) (bool, error) {
	if home == n.ID {
		return n.People.KeyRevoked(ctx, thumbprint)
	}
	return n.Peers.KeyRevoked(ctx, home, thumbprint)
}

// Close stops the node and releases its folder.
func (n *Node) Close() (err error) {
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer())
	}
	n.closers = nil
	return err
}

type actorKey struct{}

// WithActor returns a context whose operations the audit log ascribes to actor, and not to the CLI.
func WithActor(ctx context.Context, actor string) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

func actor(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return cmp.Or(name, "cli")
}

// None is the input or output of an operation that has none.
type None = protocol.None
