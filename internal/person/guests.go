package person

import (
	"context"
	"errors"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// A Guest is an agent of another provider that acts for one of this node's people.
type Guest struct {
	ID       aauth.AgentID  `json:"agent_id"`
	Provider aauth.ServerID `json:"provider"`
	Person   string         `json:"person,omitempty"` // as in an [Enrolment]
}

// AllowAgent lets an agent of another provider use this person server. It is listed and revoked like any other.
func (s *Server) AllowAgent(ctx context.Context, actor string, g Guest) (a Agent, err error) {
	if err := g.ID.Validate(); err != nil {
		return a, refusal.Invalid("%v", err)
	}
	if err := s.checkOutsider(g.Provider); err != nil {
		return a, err
	}
	if g.ID.Domain() != g.Provider.Host() || g.ID.Domain() == s.ID.Host() {
		return a, refusal.Invalid("%s is not an agent of %s, or has this node's own domain", g.ID, g.Provider)
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		_, p, err := claimName(ctx, tx, string(g.ID), g.Person)
		if err != nil {
			return err
		}
		// Its key is its provider's affair, so its id stands where the name and the thumbprint would.
		err = errors.Join(
			tx.Exec(`INSERT INTO person_agents (name, id, thumbprint, display_name, person, credential, revoked, created) VALUES ($1, $1, $1, $2, $3, '', FALSE, $4)
				ON CONFLICT (name) DO UPDATE SET revoked = FALSE`, g.ID, g.ID.Local()+" of "+g.ID.Domain(), p.ID, store.Now()),
			tx.Exec("INSERT INTO person_guests (agent, provider) VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET provider = $2", g.ID, g.Provider))
		if err == nil {
			a, err = findAgent(ctx, tx, string(g.ID))
		}
		return errors.Join(err, s.log.Append(tx, audit.Event{Action: "agent.allow", Actor: actor, Subject: string(g.ID), Detail: g}))
	})
	return a, err
}
