package console

import (
	"cmp"

	"github.com/edocs-dev/edocs/internal/apikey"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/peer"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A new link or key is shown in the answer to the post that made it, and is in
// no address, cookie or later page.

var (
	peoplePage = newPage("people")
	agentsPage = newPage("agents")
	keysPage   = newPage("keys")
	peersPage  = newPage("peers")
)

func showPeople(v *visit) error { return renderPeople(v, nil) }

func renderPeople(v *visit, made *node.SignIn) error {
	people, err := paged(v, "page", rowsPerPage, v.node.ListPeople)
	if err != nil {
		return err
	}
	return v.render(peoplePage, struct {
		*visit
		list[person.Person]
		Made      *node.SignIn
		Federated bool
	}{v, people, made, v.node.Catalog.Config().OIDC != nil})
}

func addPerson(v *visit) error {
	attributes, err := v.attributes()
	if err != nil {
		return err
	}
	links, err := v.node.AddPeople(v.ctx, node.NewPeople{Names: []string{v.Value("name")}, Role: v.Value("role"), Attributes: attributes, Owner: v.Value("owner") != ""})
	if err != nil {
		return err
	}
	return renderPeople(v, &links[0])
}

// errNobody keeps an empty field from meaning the first owner, as an empty name does.
var errNobody = refusal.Invalid("the form names nobody")

func makeLink(v *visit) error {
	if v.Value("id") == "" {
		return errNobody
	}
	link, err := v.node.Login(v.ctx, v.Value("id"))
	if err != nil {
		return err
	}
	return renderPeople(v, &link)
}

func removePerson(v *visit) error {
	if v.Value("id") == "" {
		return errNobody
	}
	return perform(v, v.node.RemovePerson, v.Value("id"), "Removed, and their agents revoked.")
}

func readmitPerson(v *visit) error {
	return perform(v, v.node.ReadmitPerson, v.Value("removed"), "They can sign in again, as a new person.")
}

func showAgents(v *visit) error {
	fetch := mine(v, v.node.People.Agents)
	if v.Admin {
		fetch = v.node.ListAgents
	}
	agents, err := paged(v, "page", rowsPerPage, fetch)
	if err != nil {
		return err
	}
	return v.render(agentsPage, struct {
		*visit
		list[person.Agent]
	}{v, agents})
}

// addAgent is for owners, since it writes the agent's key on the node's machine.
func addAgent(v *visit) error {
	if !v.Admin {
		return errOwnersOnly
	}
	name := v.Value("name")
	if _, err := v.node.People.Agent(v.ctx, name); err == nil {
		return refusal.Invalid("there is already an agent called %q", name).WithHint("`edocs agent add %s` gives it a new key.", name)
	}
	if _, err := v.node.AddAgent(v.ctx, node.NewAgent{Name: name, DisplayName: v.Value("display_name"), Person: cmp.Or(v.Value("person"), v.Person.ID)}); err != nil {
		return err
	}
	return v.doneAt(address("/access/connect", nil, "agent", name), "Enrolled. Give its host the configuration below.")
}

// agent returns an agent that the person may see. To others, it does not exist.
func (v *visit) agent(name string) (person.Agent, error) {
	a, err := v.node.People.Agent(v.ctx, name)
	if refusal.CodeOf(err) == refusal.UnknownRef || err == nil && !v.Admin && a.PersonID != v.Person.ID {
		return person.Agent{}, refusal.New(refusal.UnknownRef, "you have no agent %q", name)
	}
	return a, err
}

func revokeAgent(v *visit) error {
	a, err := v.agent(v.Value("id"))
	if err != nil {
		return err
	}
	return perform(v, v.node.RevokeAgent, a.Name, "Revoked. Its next call is refused.")
}

func showKeys(v *visit) error { return renderKeys(v, nil) }

func renderKeys(v *visit, made *node.NewKey) error {
	keys, err := paged(v, "page", rowsPerPage, v.node.ListKeys)
	if err != nil {
		return err
	}
	return v.render(keysPage, struct {
		*visit
		list[apikey.Key]
		Made *node.NewKey
	}{v, keys, made})
}

func addKey(v *visit) error {
	attributes, err := v.attributes()
	if err != nil {
		return err
	}
	made, err := v.node.AddKey(v.ctx, apikey.Key{Name: v.Value("name"), Role: v.Value("role"), Attributes: attributes})
	if err != nil {
		return err
	}
	return renderKeys(v, &made)
}

func revokeKey(v *visit) error {
	return perform(v, v.node.RevokeKey, v.Value("id"), "Revoked. Its next call is refused.")
}

func showPeers(v *visit) error {
	peers, err := v.node.ListPeers(v.ctx, node.None{})
	if err != nil {
		return err
	}
	return v.render(peersPage, struct {
		*visit
		list[peer.Peer]
	}{v, cut(v, "page", rowsPerPage, peers)})
}

func addPeer(v *visit) error {
	added, err := v.node.AddPeer(v.ctx, v.Value("url"))
	if err != nil {
		return err
	}
	return v.done("Added. " + cmp.Or(added.Remaining, "It trusts this node too."))
}

func removePeer(v *visit) error {
	return perform(v, v.node.RemovePeer, v.Value("id"), "Removed. Its agents and its Sentinel are no longer trusted.")
}
