// Package peer keeps the nodes that an owner has chosen to trust, and what each
// last said of itself.
package peer

import (
	"context"
	"embed"
	"errors"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

//go:embed migrations
var migrations embed.FS

// A Peer is a node whose agents, person server and Sentinel are trusted.
type Peer struct {
	ID         aauth.ServerID  `json:"url"`
	Provider   string          `json:"provider_id"`
	Publishers []aauth.AgentID `json:"publishers"`
	// Seen is when it last answered. It answers once it trusts this node too.
	Seen time.Time `json:"seen,omitzero"`
}

// Peers are the peers of one node.
type Peers struct {
	self aauth.ServerID
	db   *store.DB
	log  *audit.Log
}

// Open returns the peers of the node self.
func Open(ctx context.Context, self aauth.ServerID, db *store.DB, log *audit.Log) (*Peers, error) {
	return &Peers{self, db, log}, db.Migrate(ctx, "peer", migrations)
}

// Trust is the node's [aauth.Trust]: itself, and its peers.
func (p *Peers) Trust(ctx context.Context, id aauth.ServerID) (bool, error) {
	if wellFormed := id.Validate() == nil; id == p.self || !wellFormed {
		return wellFormed, nil
	}
	return store.Exists(ctx, p.db.Steady(), "SELECT 1 FROM peer_nodes WHERE id = $1", id)
}

// KeyRevoked reports whether a peer has revoked one of its agents' keys.
func (p *Peers) KeyRevoked(ctx context.Context, id aauth.ServerID, thumbprint string) (bool, error) {
	return store.Exists(ctx, p.db.Steady(), "SELECT 1 FROM peer_revoked_keys WHERE peer = $1 AND thumbprint = $2", id, thumbprint)
}

// List returns the peers.
func (p *Peers) List(ctx context.Context) ([]Peer, error) {
	return store.All(ctx, p.db, func(p *Peer) []any { return []any{&p.ID, &p.Provider, store.JSON(&p.Publishers), store.Time(&p.Seen)} },
		"SELECT id, provider, publishers, seen FROM peer_nodes ORDER BY provider")
}

// Add trusts a node. Two nodes with one host could claim each other's agents,
// since an agent's id has no port, so each peer needs a name of its own.
func (p *Peers) Add(ctx context.Context, actor string, id aauth.ServerID) error {
	name := dataflow.NodeProvider(id)
	const naming = "Give each node a name of its own, as in `edocs serve --url http://alice.localhost:8711`."
	switch {
	case id == p.self:
		return refusal.Invalid("%s is this node", id)
	case name == dataflow.NodeProvider(p.self):
		return refusal.Invalid("%s has the same name as this node", id).WithHint(naming)
	case id.IsLoopback() && !p.self.IsLoopback():
		return refusal.Invalid("a node with an https address cannot trust the loopback node %s", id)
	}
	return p.db.Write(ctx, func(tx *store.Tx) error {
		known, err := store.One(ctx, tx, store.Column[aauth.ServerID], "SELECT id FROM peer_nodes WHERE provider = $1", name)
		switch {
		case known == id:
			return nil
		case err == nil:
			return refusal.Invalid("the peer %s already has the name %q", known, name).WithHint("Remove it first. " + naming)
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
		if err := tx.Exec("INSERT INTO peer_nodes (id, provider, publishers, as_of, seen) VALUES ($1, $2, '[]', 0, 0)", id, name); err != nil {
			return err
		}
		return p.log.Append(tx, audit.Event{Action: "peer.add", Actor: actor, Subject: string(id)})
	})
}

// Remove stops trusting a node, named by its address or provider id.
func (p *Peers) Remove(ctx context.Context, actor, name string) (id aauth.ServerID, err error) {
	err = p.db.Write(ctx, func(tx *store.Tx) error {
		id, err = store.One(ctx, tx, store.Column[aauth.ServerID], "DELETE FROM peer_nodes WHERE id = $1 OR provider = $1 RETURNING id", name)
		if errors.Is(err, store.ErrNotFound) {
			return refusal.New(refusal.UnknownRef, "%s is not a peer", name).WithHint("`edocs peer list` shows the peers.")
		} else if err != nil {
			return err
		}
		if err := tx.Exec("DELETE FROM peer_revoked_keys WHERE peer = $1", id); err != nil {
			return err
		}
		return p.log.Append(tx, audit.Event{Action: "peer.remove", Actor: actor, Subject: string(id)})
	})
	return id, err
}
