package person

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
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

// A Scope is what a remembered consent covers: one function on one document, with
// any arguments, or else some access at a resource that is no node.
type Scope struct {
	Resource aauth.ServerID `json:"resource"`
	Via      aauth.ServerID `json:"via,omitempty"` // the intermediary that asks for the agent, if one does

	Sentinel aauth.ServerID       `json:"sentinel,omitempty"`
	Document dataflow.Document    `json:"document,omitzero"`
	Function dataflow.FunctionRef `json:"function,omitzero"`

	Access string `json:"access,omitempty"` // tells one access from another
	Title  string `json:"title"`            // of the document or the access; only for people to read
}

func (s Scope) digest() string {
	return aauth.S256([]byte(strings.Join([]string{string(s.Resource), string(s.Via), string(s.Sentinel), s.Document.String(), s.Function.Digest, s.Access}, " ")))
}

// What says what the agent may do, to follow "may".
func (s Scope) What() string {
	what := fmt.Sprintf("run %s on %s", s.Function.ID, s.Document)
	if s.Access != "" {
		what = s.Title + " at " + s.Resource.Host()
	}
	if s.Via != "" {
		what += ", through " + s.Via.Host()
	}
	return what
}

// A Consent is a person's approval for a stated time.
type Consent struct {
	ID    string        `json:"id"`
	Agent aauth.AgentID `json:"agent_id"`
	Scope
	Expires time.Time `json:"expires"`
}

const consentColumns = "id, agent, scope, expires"

func (c *Consent) fields() []any {
	return []any{&c.ID, &c.Agent, store.JSON(&c.Scope), store.Time(&c.Expires)}
}

// remembered reports whether a consent covers the request, and notes until when.
func (s *Server) remembered(ctx context.Context, r *Request) (covers bool, err error) {
	if r.intent.Scope == nil {
		return false, nil
	}
	until, err := store.One(ctx, s.db.Steady(), func(t *time.Time) []any { return []any{store.Time(t)} },
		"SELECT expires FROM person_consents WHERE agent = $1 AND digest = $2", r.Agent, r.intent.Scope.digest())
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	if covers = time.Now().Before(until); covers {
		r.until = until
	}
	return covers, nil
}

// Consents lists one person's remembered consents, or everyone's if personID is empty.
func (s *Server) Consents(ctx context.Context, personID string, page store.Page) ([]Consent, error) {
	return store.All(ctx, s.db, (*Consent).fields,
		"SELECT "+consentColumns+" FROM person_consents WHERE ($1 = '' OR person = $1) AND expires > $2 ORDER BY expires, id LIMIT $3 OFFSET $4",
		page.Args(personID, store.Now())...)
}

// WithdrawConsent ends a remembered consent: one person's, or anyone's if personID is empty.
func (s *Server) WithdrawConsent(ctx context.Context, actor, personID, id string) (c Consent, err error) {
	err = s.revoking(ctx, func(tx *store.Tx) error {
		c, err = store.One(ctx, tx, (*Consent).fields, "DELETE FROM person_consents WHERE id = $1 AND ($2 = '' OR person = $2) RETURNING "+consentColumns, id, personID)
		if errors.Is(err, store.ErrNotFound) {
			return refusal.New(refusal.UnknownRef, "there is no consent %q", id)
		} else if err != nil {
			return err
		}
		if c.Access != "" { // such tokens live an hour, where a grant for a document is used once
			if err := s.revokeTokens(tx, "agent = $1 AND resource = $2", c.Agent, c.Resource); err != nil {
				return err
			}
		}
		return s.log.Append(tx, audit.Event{Action: "consent.withdraw", Actor: actor, Subject: string(c.Agent), Detail: c})
	})
	return c, err
}

const selectPending = "SELECT " + requestColumns + " FROM person_requests WHERE state = 'pending' AND expires > $2"

// Pending lists the requests that wait for a person, newest first.
func (s *Server) Pending(ctx context.Context, personID string, page store.Page) ([]Request, error) {
	return store.All(ctx, s.db, (*Request).fields, selectPending+" AND person = $1 ORDER BY created DESC LIMIT $3 OFFSET $4", page.Args(personID, store.Now())...)
}

var errNotWaiting = refusal.New(refusal.UnknownRef, "this request is not waiting for you").
	WithHint("It has been answered, was withdrawn or has expired, or it is for someone else.")

// waiting finds a request by its code. The agent knows the code too, so it only
// picks among the requests of a person who has proved who they are.
func waiting(ctx context.Context, r store.Reader, personID, code string) (Request, error) {
	request, err := store.One(ctx, r, (*Request).fields, selectPending+" AND code = $3 AND person IN ($1, '')", personID, store.Now(), aauth.NormalizeInteractionCode(code))
	if errors.Is(err, store.ErrNotFound) {
		err = errNotWaiting
	}
	return request, err
}

// An answer is a person's decision on one request.
type answer struct {
	personID, person string
	via              ConsentMode
	code             string
	approve          bool
	choice, text     string
}

func (s *Server) answer(ctx context.Context, a answer) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		r, err := waiting(ctx, tx, a.personID, a.code)
		if err != nil {
			return err
		}
		next, decision := declined, audit.Denied
		if a.approve {
			if next, err = s.approve(ctx, tx, &r, a); err != nil {
				return err
			}
			decision = audit.Allowed
		}
		detail := struct {
			Via      ConsentMode     `json:"via"`
			Decision string          `json:"decision"`
			Until    time.Time       `json:"until,omitzero"`
			Prompt   protocol.Prompt `json:"prompt"`
			reply
		}{a.via, decision, r.until, r.Prompt, r.reply}
		return errors.Join(
			tx.Exec("UPDATE person_requests SET state = $2, person = $3, reply = $4, expires = $5 WHERE id = $1",
				r.id, next, a.personID, store.JSON(&r.reply), time.Now().Add(requestLifetime).UnixMilli()),
			note(tx, r.intent.Mission, "consent", detail),
			s.log.Append(tx, audit.Event{Action: "consent", Actor: a.person, Subject: string(r.Agent), Decision: decision, Detail: detail}))
	})
}

// approve puts the person's choice in r, remembers it if it is for a time, and returns r's next state.
func (s *Server) approve(ctx context.Context, tx *store.Tx, r *Request, a answer) (state, error) {
	if choices := r.Prompt.Choices; len(choices) > 0 {
		r.reply.Choice = cmp.Or(a.choice, choices[0].Value)
		if !slices.ContainsFunc(choices, func(c protocol.Choice) bool { return c.Value == r.reply.Choice }) {
			return "", refusal.Invalid("%q is not one of the times that a consent can last", a.choice)
		}
	}
	lasts, _ := time.ParseDuration(r.reply.Choice) // a word lasts no time
	switch scope := r.intent.Scope; {
	case r.WantsAnswer():
		r.reply.Text = a.text
		return approved, checkText("answer", a.text)
	case r.intent.Enrol != nil:
		_, _, err := claimName(ctx, tx, r.intent.Enrol.Name, a.personID)
		return approved, err
	case lasts > 0 && scope != nil:
		r.until = time.Now().Add(lasts)
		return covered, tx.Exec(`INSERT INTO person_consents (id, person, agent, digest, scope, expires) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (agent, digest) DO UPDATE SET expires = $6`,
			random.ID("consent"), a.personID, r.Agent, scope.digest(), store.JSON(scope), store.Time(&r.until))
	}
	return approved, nil
}

// terminalPrompt checks the second credential of an agent that is enrolled for
// terminal consent. It is good for that agent's own requests and nothing else.
func (s *Server) terminalPrompt(ctx context.Context, c *caller, t protocol.TerminalConsent) (protocol.Prompt, error) {
	if subtle.ConstantTimeCompare([]byte(random.Hash(t.Credential)), []byte(c.credential)) != 1 {
		return protocol.Prompt{}, refusal.New(refusal.Denied, "an agent cannot approve its own request").WithHint("Its person decides in the browser.")
	}
	r, err := waiting(ctx, s.db, c.PersonID, t.Code)
	if err == nil && r.Agent != c.ID {
		return protocol.Prompt{}, errNotWaiting
	}
	return r.Prompt, err
}

func (s *Server) terminalAnswer(ctx context.Context, c *caller, t protocol.TerminalConsent) (none protocol.None, err error) {
	if prompt, err := s.terminalPrompt(ctx, c, t); err != nil {
		return none, err
	} else if prompt.BrowserOnly {
		return none, refusal.New(refusal.Denied, "this request can be decided only in the browser")
	}
	return none, s.answer(ctx, answer{personID: c.PersonID, person: c.Person, via: Terminal, code: t.Code, approve: t.Approve, choice: t.Remember})
}
