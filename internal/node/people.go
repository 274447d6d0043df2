package node

import (
	"context"
	"errors"

	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/store"
)

// NewPeople describes people who are to be added, all with the same role.
type NewPeople struct {
	Names      []string          `json:"names"`
	Role       string            `json:"role"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Owner      bool              `json:"owner,omitempty"`
}

// A SignIn is a person with a link that signs them in once.
type SignIn struct {
	person.Person
	Link string `json:"link"`
}

// AddPeople adds people, and returns a sign-in link for each.
func (n *Node) AddPeople(ctx context.Context, req NewPeople) (links []SignIn, err error) {
	if err := n.Catalog.CheckRole(req.Role); err != nil {
		return nil, err
	}
	var people []person.Person
	for _, name := range req.Names {
		people = append(people, person.Person{Name: name, Role: req.Role, Attributes: req.Attributes, Owner: req.Owner})
	}
	if err := n.People.AddPeople(ctx, actor(ctx), people); err != nil {
		return nil, err
	}
	for _, p := range people {
		link, err := n.Login(ctx, p.ID)
		if err != nil {
			return nil, err
		}
		links = append(links, link)
	}
	return links, nil
}

// Login returns a sign-in link for the person of that name, or else for the owner.
func (n *Node) Login(ctx context.Context, name string) (s SignIn, err error) {
	if s.Person, err = n.People.Person(ctx, name); err == nil {
		s.Link, err = n.People.SignInLink(ctx, actor(ctx), s.Person)
	}
	return s, err
}

// ListPeople lists the people.
func (n *Node) ListPeople(ctx context.Context, page store.Page) ([]person.Person, error) {
	return n.People.People(ctx, page)
}

// EditPerson changes a person's role, attributes or ownership.
func (n *Node) EditPerson(ctx context.Context, edit person.Edit) (person.Person, error) {
	if edit.Role != "" {
		if err := n.Catalog.CheckRole(edit.Role); err != nil {
			return person.Person{}, err
		}
	}
	return n.People.EditPerson(ctx, actor(ctx), edit)
}

// RemovePerson removes a person, revokes their agents, and tells the peers.
func (n *Node) RemovePerson(ctx context.Context, name string) (person.Person, error) {
	p, err := n.People.RemovePerson(ctx, actor(ctx), name)
	if err != nil {
		return p, err
	}
	return p, errors.Join(n.exchange.SwapAll(ctx), n.People.SendRevocations(ctx))
}

// ListConsents lists everyone's remembered consents.
func (n *Node) ListConsents(ctx context.Context, page store.Page) ([]person.Consent, error) {
	return n.People.Consents(ctx, "", page)
}

// WithdrawConsent ends anyone's remembered consent.
func (n *Node) WithdrawConsent(ctx context.Context, id string) (person.Consent, error) {
	return n.People.WithdrawConsent(ctx, actor(ctx), "", id)
}

// ReadmitPerson lets someone who was removed sign in through the organisation's provider again.
func (n *Node) ReadmitPerson(ctx context.Context, name string) (None, error) {
	return None{}, n.People.Readmit(ctx, actor(ctx), name)
}
