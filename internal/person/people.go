package person

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/random"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// A Person is someone who can sign in to the node, and for whom agents act.
type Person struct {
	ID         string            `json:"id"` // never changes, and is never used again
	Name       string            `json:"name"`
	Role       string            `json:"role"` // under which they query the node's own data
	Attributes map[string]string `json:"attributes,omitempty"`
	Owner      bool              `json:"owner"`               // may administer the node
	Federated  bool              `json:"federated,omitempty"` // signs in through the organisation's provider
	Created    time.Time         `json:"created"`

	salt string
}

const selectPeople = `SELECT id, name, role, attributes, owner, EXISTS (SELECT 1 FROM person_identities WHERE person = person_people.id), created, salt
	FROM person_people WHERE NOT removed`

func (p *Person) fields() []any {
	return []any{&p.ID, &p.Name, &p.Role, store.JSON(&p.Attributes), &p.Owner, &p.Federated, store.Time(&p.Created), &p.salt}
}

// People lists the people.
func (s *Server) People(ctx context.Context, page store.Page) ([]Person, error) {
	return store.All(ctx, s.db, (*Person).fields, selectPeople+" ORDER BY folded LIMIT $1 OFFSET $2", page.Args()...)
}

// Person returns the person with this id or name; with neither, the first
// owner. Someone who has been removed is not found.
func (s *Server) Person(ctx context.Context, name string) (Person, error) {
	return findPerson(ctx, s.db, name)
}

func findPerson(ctx context.Context, r store.Reader, name string) (p Person, err error) {
	if name == "" {
		return firstOwner(ctx, r)
	}
	p, err = store.One(ctx, r, (*Person).fields, selectPeople+" AND id = $1 UNION ALL "+selectPeople+" AND folded = $2", name, strings.ToLower(name))
	if errors.Is(err, store.ErrNotFound) {
		err = refusal.New(refusal.UnknownRef, "there is no person %q", name).WithHint("`edocs person add` adds one.")
	}
	return p, err
}

// errNoOwner can be met only where the organisation's provider has demoted the last one.
var errNoOwner = refusal.New(refusal.UnknownRef, "the node has no owner").WithHint("Add one with `edocs person add NAME --owner`.")

func firstOwner(ctx context.Context, r store.Reader) (Person, error) {
	p, err := store.One(ctx, r, (*Person).fields, selectPeople+" AND owner ORDER BY created, id LIMIT 1")
	if errors.Is(err, store.ErrNotFound) {
		err = errNoOwner
	}
	return p, err
}

// keepAnOwner refuses a change to someone, who was as given, if it has left the node without an owner.
func keepAnOwner(ctx context.Context, tx *store.Tx, was Person) error {
	if !was.Owner {
		return nil
	}
	_, err := firstOwner(ctx, tx)
	if errors.Is(err, errNoOwner) {
		return refusal.Invalid("%s is the node's only owner", was.Name).WithHint("Add another first, with `edocs person add --owner`.")
	}
	return err
}

// AddPeople adds people with the names, roles and attributes given: all of them, or none.
func (s *Server) AddPeople(ctx context.Context, actor string, people []Person) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		for i := range people {
			if err := s.addPerson(tx, actor, &people[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func checkName(name string) error {
	if name == "" || strings.HasPrefix(strings.ToLower(name), "person_") {
		return refusal.Invalid("a person needs a name, and one that does not look like an id")
	}
	return refusal.CheckText("name", name, 200)
}

func (s *Server) addPerson(tx *store.Tx, actor string, p *Person) error {
	p.Name = strings.TrimSpace(p.Name)
	if err := checkName(p.Name); err != nil {
		return err
	}
	p.ID, p.salt, p.Created = random.ID("person"), rand.Text(), time.Now()
	added, err := tx.Change(`INSERT INTO person_people (id, name, role, attributes, owner, created, salt, folded, removed)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, FALSE) ON CONFLICT DO NOTHING`,
		p.ID, p.Name, p.Role, store.JSON(&p.Attributes), p.Owner, store.Time(&p.Created), p.salt, strings.ToLower(p.Name))
	if err != nil {
		return err
	}
	if added == 0 {
		return refusal.Invalid("there is already a person called %q", p.Name).WithHint("`edocs login` prints a new sign-in link.")
	}
	return s.log.Append(tx, audit.Event{Action: "person.add", Actor: actor, Subject: p.Name, Detail: p})
}

func (s *Server) addFirstOwner(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if peopled, err := store.Exists(ctx, tx, "SELECT 1 FROM person_people"); err != nil || peopled {
			return err
		}
		return s.addPerson(tx, string(s.ID), &Person{Name: "owner", Role: "admin", Owner: true})
	})
}

// An Edit changes a person. A field that is zero or empty changes nothing.
type Edit struct {
	Person     string            `json:"person"` // an id or name
	Role       string            `json:"role,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"` // in place of all that they have
	Owner      *bool             `json:"owner,omitempty"`
}

// EditPerson changes what a person may see and do. They keep their agents.
func (s *Server) EditPerson(ctx context.Context, actor string, e Edit) (p Person, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if p, err = findPerson(ctx, tx, e.Person); err != nil {
			return err
		}
		if p.Federated {
			return refusal.Invalid("%s signs in through the organisation's provider, and gets what their groups there give", p.Name).
				WithHint("Change their groups, or oidc.roles in %s.", config.FileName)
		}
		was, as := p, config.GroupRole{Role: cmp.Or(e.Role, p.Role), Attributes: p.Attributes, Owner: *cmp.Or(e.Owner, &p.Owner)}
		if len(e.Attributes) > 0 {
			as.Attributes = e.Attributes
		}
		if err := s.recast(tx, actor, &p, as); err != nil {
			return err
		}
		return keepAnOwner(ctx, tx, was)
	})
	return p, err
}

func (s *Server) recast(tx *store.Tx, actor string, p *Person, as config.GroupRole) error {
	if p.Role == as.Role && p.Owner == as.Owner && maps.Equal(p.Attributes, as.Attributes) {
		return nil
	}
	p.Role, p.Attributes, p.Owner = as.Role, as.Attributes, as.Owner
	return errors.Join(
		tx.Exec("UPDATE person_people SET role = $2, attributes = $3, owner = $4 WHERE id = $1", p.ID, p.Role, store.JSON(&p.Attributes), p.Owner),
		s.log.Append(tx, audit.Event{Action: "person.edit", Actor: actor, Subject: p.Name, Detail: p}))
}

// RemovePerson signs a person out for good, and revokes their agents.
func (s *Server) RemovePerson(ctx context.Context, actor, name string) (p Person, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if p, err = findPerson(ctx, tx, name); err != nil {
			return err
		}
		if err := tx.Exec("UPDATE person_people SET removed = TRUE WHERE id = $1", p.ID); err != nil {
			return err
		}
		if err := keepAnOwner(ctx, tx, p); err != nil {
			return err
		}
		agents, err := store.All(ctx, tx, (*Agent).fields, selectAgents+" WHERE a.person = $1 AND NOT a.revoked", p.ID)
		if err != nil {
			return err
		}
		for _, a := range agents {
			if err := s.revoke(tx, actor, a); err != nil {
				return err
			}
		}
		return s.log.Append(tx, audit.Event{Action: "person.remove", Actor: actor, Subject: p.Name})
	})
	return p, err
}
