package person

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// A Resource is an AAuth resource that the owner lets the node's agents use. That
// is less than a peer: it gets no say in documents, and no way to ask for them.
type Resource struct {
	protocol.RegistryEntry
	// AccessServer decides for the resource, if it has one.
	AccessServer aauth.ServerID `json:"access_server,omitempty"`
	// Chains lets it ask for tokens to other resources, on behalf of the people who call it.
	Chains bool `json:"chaining,omitempty"`
}

const selectResources = "SELECT listing, access_server, chains FROM person_resources"

func (r *Resource) fields() []any {
	return []any{store.JSON(&r.RegistryEntry), &r.AccessServer, &r.Chains}
}

// Resources lists them.
func (s *Server) Resources(ctx context.Context) ([]Resource, error) {
	return store.All(ctx, s.db, (*Resource).fields, selectResources+" ORDER BY id")
}

// resource returns nil for one that has not been added.
func (s *Server) resource(ctx context.Context, id aauth.ServerID) (*Resource, error) {
	r, err := store.One(ctx, s.db.Steady(), (*Resource).fields, selectResources+" WHERE id = $1", id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return &r, err
}

// usable refuses a resource that was not added and is no peer. It returns nil for a peer, or this node.
func (s *Server) usable(ctx context.Context, id aauth.ServerID) (*Resource, error) {
	if err := id.Validate(); err != nil {
		return nil, refusal.Invalid("%v", err)
	} else if id == s.ID {
		return nil, nil
	}
	if r, err := s.resource(ctx, id); r != nil || err != nil {
		return r, err
	}
	err := s.RequirePeer(ctx, id)
	if refusal.CodeOf(err) == refusal.Denied {
		err = refusal.Of(err).WithHint("The owner of %s can run `edocs resource add %s` or, if that is a node, `edocs peer add %[2]s`.", s.ID, id)
	}
	return nil, err
}

// selectNamed lists the servers beyond its peers that the owner has named.
const selectNamed = `SELECT id FROM person_resources UNION ALL SELECT access_server FROM person_resources WHERE access_server <> ''
	UNION ALL SELECT g.provider FROM person_guests g JOIN person_agents a ON a.id = g.agent WHERE NOT a.revoked`

// Trusts is whose signatures the person server reads: its peers, and the servers that the owner has named.
// What each may then do is checked where it asks.
func (s *Server) Trusts(ctx context.Context, id aauth.ServerID) (bool, error) {
	if peer, err := s.Trust(ctx, id); peer || err != nil {
		return peer, err
	}
	return store.Exists(ctx, s.db.Steady(), "SELECT 1 FROM ("+selectNamed+") named WHERE id = $1", id)
}

func (s *Server) checkOutsider(id aauth.ServerID) error {
	switch err := id.Validate(); {
	case err != nil:
		return refusal.Invalid("%v", err)
	case id == s.ID:
		return refusal.Invalid("%s is this node", id)
	case id.IsLoopback() && !s.ID.IsLoopback():
		return refusal.Invalid("a node with an https address cannot use the loopback server %s", id)
	}
	return nil
}

// AddResource lets agents use a resource, or changes how they may. It lists the resource by what
// that says of itself; one that does not answer is listed by its host, until it is added again.
func (s *Server) AddResource(ctx context.Context, actor string, r Resource) (Resource, error) {
	if err := cmp.Or(s.checkOutsider(r.ID), s.checkOutsider(cmp.Or(r.AccessServer, r.ID))); err != nil {
		return r, err
	}
	r.RegistryEntry = protocol.RegistryEntry{ID: r.ID}
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(
			tx.Exec(`INSERT INTO person_resources (id, listing, access_server, chains) VALUES ($1, $2, $3, $4)
				ON CONFLICT (id) DO UPDATE SET access_server = $3, chains = $4`, r.ID, store.JSON(&r.RegistryEntry), r.AccessServer, r.Chains),
			s.log.Append(tx, audit.Event{Action: "resource.add", Actor: actor, Subject: string(r.ID), Detail: r}))
	})
	if err != nil {
		return r, err
	}
	s.Verifier.Discovery().Forget(r.ID)
	if m, unanswered := s.Verifier.Discovery().Metadata(ctx, r.ID, aauth.Resource); unanswered == nil {
		r.Name, r.Description = fmt.Sprintf("%.100s", cmp.Or(m.Name, r.ID.Host())), fmt.Sprintf("%.1000s", m.Description)
		r.AccessMode = aauth.AccessMode(fmt.Sprintf("%.40s", m.AccessMode))
		_, err = s.db.Exec(ctx, "UPDATE person_resources SET listing = $2 WHERE id = $1", r.ID, store.JSON(&r.RegistryEntry))
	}
	return r, err
}

// RemoveResource stops agents from using a resource, and revokes their tokens and consents for it.
func (s *Server) RemoveResource(ctx context.Context, actor string, id aauth.ServerID) error {
	// It is told while it is still trusted. Any token issued meanwhile is revoked here, at least.
	revoke := func(tx *store.Tx) error { return s.revokeTokens(tx, "resource = $1", id) }
	if r, err := s.resource(ctx, id); err != nil {
		return err
	} else if r == nil {
		return refusal.New(refusal.UnknownRef, "%s is not one of the node's resources", id).WithHint("`edocs resource list` shows them.")
	}
	if err := s.revoking(ctx, revoke); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		consents, err := store.All(ctx, tx, (*Consent).fields, "SELECT "+consentColumns+" FROM person_consents")
		for _, c := range consents {
			if c.Resource == id && c.Access != "" || c.Via == id {
				err = errors.Join(err, tx.Exec("DELETE FROM person_consents WHERE id = $1", c.ID))
			}
		}
		return errors.Join(err, revoke(tx), tx.Exec("DELETE FROM person_resources WHERE id = $1", id),
			s.log.Append(tx, audit.Event{Action: "resource.remove", Actor: actor, Subject: string(id)}))
	})
}

// serveRegistry lists, to the node's own agents, the resources that they may use.
func (s *Server) serveRegistry(w http.ResponseWriter, r *http.Request) {
	signer, err := protocol.VerifyAgent(s.Verifier, r)
	if err == nil {
		_, err = s.identify(r.Context(), signer, aauth.Delegation{}, "")
	}
	var resources []Resource
	if err == nil {
		resources, err = s.Resources(r.Context())
	}
	if err != nil {
		protocol.WriteError(w, r, err)
		return
	}
	registry := protocol.Registry{Resources: []protocol.RegistryEntry{}}
	for _, resource := range resources {
		registry.Resources = append(registry.Resources, resource.RegistryEntry)
	}
	registry.Resources = append(registry.Resources, protocol.RegistryEntry{
		ID: s.ID, Name: s.ID.Host(), AccessMode: aauth.ModePerCall, Description: "This agent's own eDocs node. Its documents are listed by `edocs bridge`.",
	})
	text, _ := json.Marshal(registry) // strings always encode
	etag := `"` + aauth.S256(text) + `"`
	if w.Header().Set("Etag", etag); r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	aauth.WriteJSON(w, http.StatusOK, registry)
}
