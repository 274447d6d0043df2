package person

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// vouchLifetime is how long the provider's word for someone's groups is taken.
// After that no session or link of theirs works until they sign in there again.
const vouchLifetime = 12 * time.Hour

// An identity is someone as the organisation's provider describes them. Only
// issuer and subject say who: a name or an address can pass to someone else.
type identity struct {
	issuer, subject string
	name            string
	groups          []string
}

// personOf returns [store.ErrNotFound] for someone who has never signed in.
func personOf(ctx context.Context, tx *store.Tx, id identity) (Person, error) {
	personID, err := store.One(ctx, tx, store.Column[string], "SELECT person FROM person_identities WHERE issuer = $1 AND subject = $2", id.issuer, id.subject)
	if err != nil {
		return Person{}, err
	}
	p, err := findPerson(ctx, tx, personID)
	if refusal.CodeOf(err) == refusal.UnknownRef {
		err = refusal.New(refusal.Denied, "you have been removed from this node").WithHint("One of its owners can let you back in.")
	}
	return p, err
}

// admit returns the person with an identity, who from now on is what their group makes them.
func (s *Server) admit(ctx context.Context, tx *store.Tx, id identity, as config.GroupRole) (Person, error) {
	p, err := personOf(ctx, tx, id)
	if errors.Is(err, store.ErrNotFound) {
		p = Person{Role: as.Role, Attributes: as.Attributes, Owner: as.Owner, Federated: true}
		if p.Name, err = freeName(ctx, tx, id.name); err == nil {
			err = s.addPerson(tx, id.issuer, &p)
		}
	} else if err == nil {
		err = s.recast(tx, id.issuer, &p, as)
	}
	if err != nil {
		return p, err
	}
	return p, tx.Exec(`INSERT INTO person_identities (issuer, subject, person, vouched) VALUES ($1, $2, $3, $4)
		ON CONFLICT (issuer, subject) DO UPDATE SET vouched = $4`, id.issuer, id.subject, p.ID, time.Now().Add(vouchLifetime).UnixMilli())
}

// freeName returns a name that nobody has, as near to the wanted one as it can be.
func freeName(ctx context.Context, tx *store.Tx, wanted string) (string, error) {
	wanted = fmt.Sprintf("%.180s", strings.TrimSpace(wanted))
	if checkName(wanted) != nil {
		wanted = "member"
	}
	for n, name := 2, wanted; ; n, name = n+1, fmt.Sprintf("%s (%d)", wanted, n) {
		if taken, err := store.Exists(ctx, tx, "SELECT 1 FROM person_people WHERE folded = $1 AND NOT removed", strings.ToLower(name)); err != nil || !taken {
			return name, err
		}
	}
}

// turnAway refuses someone who is in none of the groups. If they once were, they
// lose their role and their sessions. They are not removed, which would revoke
// their agents for what may be a slip in the provider's settings.
func (s *Server) turnAway(ctx context.Context, id identity) error {
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		if p, err := personOf(ctx, tx, id); err == nil {
			if err := errors.Join(
				s.recast(tx, id.issuer, &p, config.GroupRole{}),
				tx.Exec("DELETE FROM person_sessions WHERE person = $1", p.ID),
				tx.Exec("DELETE FROM person_consents WHERE person = $1", p.ID),
				tx.Exec("UPDATE person_identities SET vouched = 0 WHERE person = $1", p.ID)); err != nil {
				return err
			}
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return s.log.Append(tx, audit.Event{Action: "person.signin", Actor: id.name, Subject: id.subject, Decision: audit.Denied, Detail: struct {
			Issuer string   `json:"issuer"`
			Groups []string `json:"groups"`
		}{id.issuer, id.groups}})
	})
	if err != nil {
		return err
	}
	return refusal.New(refusal.Denied, "none of your groups has a role at %s", s.ID.Host()).WithHint("Ask one of its owners.")
}

// Readmit lets someone who was removed sign in through the provider again, as a new person.
func (s *Server) Readmit(ctx context.Context, actor, name string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		forgotten, err := tx.Change("DELETE FROM person_identities WHERE person IN (SELECT id FROM person_people WHERE removed AND folded = $1)", strings.ToLower(name))
		if err != nil {
			return err
		} else if forgotten == 0 {
			return refusal.New(refusal.UnknownRef, "nobody called %q signed in through the provider and was removed", name)
		}
		return s.log.Append(tx, audit.Event{Action: "person.readmit", Actor: actor, Subject: name})
	})
}
