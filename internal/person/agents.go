package person

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/random"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

const tokenLifetime = time.Hour

// A ConsentMode says where an agent's person decides.
type ConsentMode string

// The modes.
const (
	Browser ConsentMode = "browser"
	// Terminal lets the agent's host ask by a form. The host holds a second
	// credential for that, which its model must have no means to read.
	Terminal ConsentMode = "terminal"
)

// An Agent is an agent that this node has enrolled.
type Agent struct {
	ID          aauth.AgentID `json:"agent_id"`
	Name        string        `json:"name"`
	DisplayName string        `json:"display_name"`
	PersonID    string        `json:"person_id"`
	Person      string        `json:"person"`
	Consent     ConsentMode   `json:"consent"`
	Thumbprint  string        `json:"thumbprint"`
	Revoked     bool          `json:"revoked"`
	Created     time.Time     `json:"created"`

	credential string // its hash
	salt       string // the person's
}

const selectAgents = `SELECT a.id, a.name, a.display_name, a.person, p.name,
	CASE a.credential WHEN '' THEN 'browser' ELSE 'terminal' END, a.thumbprint, a.revoked, a.created, a.credential, p.salt
	FROM person_agents a JOIN person_people p ON p.id = a.person`

func (a *Agent) fields() []any {
	return []any{&a.ID, &a.Name, &a.DisplayName, &a.PersonID, &a.Person, &a.Consent, &a.Thumbprint, &a.Revoked, store.Time(&a.Created), &a.credential, &a.salt}
}

// Agents lists one person's agents, or everyone's if personID is empty.
func (s *Server) Agents(ctx context.Context, personID string, page store.Page) ([]Agent, error) {
	return store.All(ctx, s.db, (*Agent).fields, selectAgents+" WHERE $1 = '' OR a.person = $1 ORDER BY a.name LIMIT $2 OFFSET $3", page.Args(personID)...)
}

// Agent returns the agent with this name or id, revoked or not.
func (s *Server) Agent(ctx context.Context, name string) (Agent, error) {
	return findAgent(ctx, s.db, name)
}

func findAgent(ctx context.Context, r store.Reader, name string) (Agent, error) {
	a, err := store.One(ctx, r, (*Agent).fields, selectAgents+" WHERE a.name = $1 OR a.id = $1", name)
	if errors.Is(err, store.ErrNotFound) {
		err = refusal.New(refusal.UnknownRef, "there is no agent %q", name).WithHint("`edocs agent list` shows the agents.")
	}
	return a, err
}

// An Enrolment gives an agent's name a key.
type Enrolment struct {
	Name        string
	DisplayName string // "" means the name
	Person      string // an id or name; "" means the agent's present person, or else the first owner
	Consent     ConsentMode
	Key         *aauth.PublicKey
}

// Credentials are what a newly enrolled agent holds, beside its key.
type Credentials struct {
	Token   string
	Consent string // only for [Terminal]
}

// A dot is left out because an agent's provider id is its name, a dot and the node's.
var agentName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// CheckAgentName refuses a name that no agent can have.
func CheckAgentName(name string) error {
	if !agentName.MatchString(name) || name == dataflow.SourceName {
		return refusal.Invalid("%q cannot be an agent's name", name).WithHint("Use lower-case letters, digits, _ and -. The name %q is the node's own.", dataflow.SourceName)
	}
	return nil
}

func (e Enrolment) check() error {
	if e.Consent != "" && e.Consent != Browser && e.Consent != Terminal {
		return refusal.Invalid("consent is browser or terminal, not %q", e.Consent)
	}
	return cmp.Or(CheckAgentName(e.Name), refusal.CheckText("display name", e.DisplayName, 100))
}

// claimName returns the agent that has a name, if one does, and the person whose
// the name is to be. Rules and results name an agent, so whoever got its name would get them.
func claimName(ctx context.Context, tx *store.Tx, name, person string) (Agent, Person, error) {
	old, err := findAgent(ctx, tx, name)
	if err != nil && refusal.CodeOf(err) == "" {
		return old, Person{}, err
	}
	p, err := findPerson(ctx, tx, cmp.Or(person, old.PersonID))
	if old.ID != "" && (err == nil || person == "") && old.PersonID != p.ID {
		err = refusal.New(refusal.Denied, "the name %q belongs to another person's agent, for good", name).WithHint("Choose another name.")
	}
	return old, p, err
}

var errKeyUsed = refusal.Invalid("this key has been used before").WithHint("Enrol with a new key.")

// keyInUse reports whether a key is revoked, or belongs to any other agent.
func keyInUse(ctx context.Context, tx *store.Tx, key *aauth.PublicKey, holder aauth.AgentID) (bool, error) {
	return store.Exists(ctx, tx, `SELECT 1 FROM person_agents WHERE thumbprint = $1 AND (id <> $2 OR revoked)
		UNION ALL SELECT 1 FROM person_subagents WHERE thumbprint = $1 AND id <> $2
		UNION ALL SELECT 1 FROM person_revoked_keys WHERE thumbprint = $1`, key.Thumbprint(), holder)
}

// Enrol adds an agent, or gives one of the same person a new key and ends its old one.
func (s *Server) Enrol(ctx context.Context, actor string, e Enrolment) (a Agent, c Credentials, err error) {
	if err := e.check(); err != nil {
		return a, c, err
	}
	credentialHash := ""
	if e.Consent == Terminal {
		c.Consent = random.Secret("edocs_consent")
		credentialHash = random.Hash(c.Consent)
	}
	err = s.revoking(ctx, func(tx *store.Tx) error {
		old, p, err := claimName(ctx, tx, e.Name, e.Person)
		if err != nil {
			return err
		}
		if old.ID != "" && old.Thumbprint != e.Key.Thumbprint() {
			if err := s.revokeKey(tx, old); err != nil {
				return err
			}
		}
		if used, err := keyInUse(ctx, tx, e.Key, aauth.NewAgentID(e.Name, s.ID)); err != nil {
			return err
		} else if used {
			return errKeyUsed
		}
		if err := tx.Exec(`INSERT INTO person_agents (name, id, person, display_name, thumbprint, credential, revoked, created) VALUES ($1, $2, $3, $4, $5, $6, FALSE, $7)
			ON CONFLICT (name) DO UPDATE SET display_name = $4, thumbprint = $5, credential = $6, revoked = FALSE`,
			e.Name, aauth.NewAgentID(e.Name, s.ID), p.ID, cmp.Or(e.DisplayName, old.DisplayName, e.Name), e.Key.Thumbprint(), credentialHash, store.Now()); err != nil {
			return err
		}
		if a, err = findAgent(ctx, tx, e.Name); err != nil {
			return err
		}
		return s.log.Append(tx, audit.Event{Action: "agent.add", Actor: actor, Subject: string(a.ID), Detail: a})
	})
	if err == nil {
		c.Token, err = s.agentToken(a, e.Key)
	}
	return a, c, err
}

func (s *Server) agentToken(a Agent, key *aauth.PublicKey) (string, error) {
	claims := &aauth.AgentClaims{Agent: a.ID, Confirmation: aauth.Confirmation{Key: key}, PersonServer: s.ID}
	return s.agentProvider.Issue(claims, time.Now().Add(tokenLifetime))
}

// renew needs only the key, so an agent can come back after any time away.
func (s *Server) renew(ctx context.Context, signer *aauth.Caller, _ protocol.None) (signed protocol.SignedToken, err error) {
	a, err := enrolledAgent(ctx, s.db, " WHERE a.thumbprint = $1", signer.Key.Thumbprint())
	if err == nil {
		signed.Token, err = s.agentToken(a, signer.Key)
	}
	return signed, err
}

// RevokeAgent ends an agent's key, its tokens, its consents, its open requests and its
// sub-agents. Given "parent+name", it ends only that sub-agent.
func (s *Server) RevokeAgent(ctx context.Context, actor, name string) (a Agent, err error) {
	err = s.revoking(ctx, func(tx *store.Tx) error {
		a, err = findAgent(ctx, tx, name)
		if local := aauth.AgentID(name).Local(); refusal.CodeOf(err) != "" && strings.Contains(local, "+") {
			a = Agent{ID: aauth.NewAgentID(local, s.ID), Name: local, Revoked: true}
			return s.revokeSubagent(tx, actor, a.ID)
		} else if err != nil || a.Revoked {
			return err
		}
		a.Revoked = true
		return s.revoke(tx, actor, a)
	})
	return a, err
}

func (s *Server) revoke(tx *store.Tx, actor string, a Agent) error {
	return errors.Join(
		s.revokeKey(tx, a),
		tx.Exec("UPDATE person_agents SET revoked = TRUE WHERE name = $1", a.Name),
		tx.Exec("DELETE FROM person_consents WHERE agent = $1", a.ID),
		tx.Exec("UPDATE person_missions SET reason = 'revoked' WHERE agent = $1 AND reason = '' AND ends > $2", a.ID, store.Now()),
		s.log.Append(tx, audit.Event{Action: "agent.revoke", Actor: actor, Subject: string(a.ID)}))
}

func (s *Server) revokeKey(tx *store.Tx, a Agent) error {
	_, err := revokeSubagents(tx, a.ID)
	return errors.Join(err, s.revokeTokens(tx, "agent = $1", a.ID),
		tx.Exec("INSERT INTO person_revoked_keys (thumbprint, expires) VALUES ($1, $2) ON CONFLICT DO NOTHING", a.Thumbprint, time.Now().Add(2*tokenLifetime).UnixMilli()),
		tx.Exec("DELETE FROM person_requests WHERE agent = $1", a.ID))
}

// RevokedKeys lists the thumbprints of revoked keys whose tokens may not have expired.
func (s *Server) RevokedKeys(ctx context.Context) ([]string, error) {
	return store.All(ctx, s.db, store.Column[string], "SELECT thumbprint FROM person_revoked_keys")
}

// KeyRevoked reports whether a thumbprint is among [Server.RevokedKeys].
func (s *Server) KeyRevoked(ctx context.Context, thumbprint string) (bool, error) {
	return store.Exists(ctx, s.db.Steady(), "SELECT 1 FROM person_revoked_keys WHERE thumbprint = $1", thumbprint)
}
