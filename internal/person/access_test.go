package person_test

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/aauthtest"
	"github.com/edocs-dev/edocs/aauth/agent"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/store"
)

func TestThreePartyAccess(t *testing.T) {
	s := newScene(t)
	ctx := s.yes.Context()
	_ = s.deferred(try(t.Context(), s.agent, s.notes.ID.URL("/me"), ""))
	_, err := try(s.browser.Declining().Context(), s.agent, s.notes.ID.URL("/me"), "")
	s.wantCode(err, aauth.Denied)

	me := s.get(ctx, "/me")
	s.shown(s.yes, "Keeps your notes")
	if e := s.get(ctx, "/whoami"); e.Agent != "aauth:assistant@bob.localhost" {
		t.Errorf("the agent-token call gave %+v", e)
	}
	first := s.get(agent.WithJustification(ctx, "for a backup"), "/export")
	s.shown(s.yes, "Copy all your notes")
	if again := s.get(ctx, "/export"); again.Token != first.Token || again.Subject != me.Subject {
		t.Errorf("the second call gave %+v, after %+v", again, first)
	}
	s.get(ctx, "/notes")
	s.get(ctx, "/notes/1") // of the same class
	s.get(ctx, "/export")
	s.shown(s.yes, "Read all your notes")

	other := nodetest.StartNotes(t, "other", "")
	_, err = try(ctx, s.agent, other.ID.URL("/me"), "")
	s.wantCode(err, aauth.Denied)
	nodetest.Do(t, s.bob.AddResource, added(other.ID))
	if e, err := try(ctx, s.agent, other.ID.URL("/me"), ""); err != nil || e.Subject == me.Subject {
		t.Errorf("another resource was told %q, as the first was (%v)", e.Subject, err)
	}
}

func TestEachCallIsApproved(t *testing.T) {
	s := newScene(t)
	ctx := s.yes.Context()
	s.get(ctx, "/me")
	s.yes.Pages()
	const body = `{ "to": "Avery", "amount": 12345678901234567890 }`
	for i, path := range []string{"/send", "/send", "/pay", "/pay"} {
		e, err := try(ctx, s.agent, s.notes.ID.URL(path), body)
		must(t, err)
		s.shown(s.yes, "12345678901234567890")
		if e.Body != body || s.notes.Served.Load() != int64(i+2) || time.Until(e.Expiry) > time.Minute {
			t.Fatalf("%s gave %+v after %d calls", path, e, s.notes.Served.Load())
		}
		_, err = try(s.browser.Declining().Context(), s.agent, s.notes.ID.URL(path), body)
		s.wantCode(err, aauth.Denied)
	}
}

func TestAPersonCanAskToSeeEachCall(t *testing.T) {
	s := newScene(t)
	s.get(s.yes.Context(), "/me")
	each := s.browser.Approving("each")
	ctx := agent.WithOperation(each.Context(), aauth.OperationID("readNote"), aauth.ModeAuthToken)
	s.get(ctx, "/notes/1")
	s.shown(each, "have this access", "/notes/1")
	s.get(ctx, "/notes/1")
	s.shown(each, "make this one call")
}

func TestRememberedConsentAndItsWithdrawal(t *testing.T) {
	s := newScene(t)
	daily := s.browser.Approving("24h")
	token := s.get(daily.Context(), "/export").Token
	s.agent = agent.New(s.agent.Peek(), nil)
	s.get(t.Context(), "/export") // with nobody to ask

	consents := nodetest.Do(t, s.bob.ListConsents, store.Page{})
	if len(consents) != 2 || consents[1].What() != "use export at notes.localhost" {
		t.Fatalf("remembered %+v", consents)
	}
	nodetest.Do(t, s.bob.WithdrawConsent, consents[1].ID)
	s.wantCode(s.present(s.agent, s.notes.ID.URL("/export"), token), aauth.RevokedJWT)
	_ = s.deferred(try(t.Context(), s.agent, s.notes.ID.URL("/export"), ""))

	token = s.get(t.Context(), "/me").Token
	nodetest.Do(t, s.bob.RemoveResource, string(s.notes.ID))
	s.wantCode(s.present(s.agent, s.notes.ID.URL("/me"), token), aauth.RevokedJWT)
	if consents := nodetest.Do(t, s.bob.ListConsents, store.Page{}); len(consents) != 0 {
		t.Errorf("still remembered: %+v", consents)
	}
	_, err := agent.New(s.agent.Peek(), nil).PersonToken(s.yes.Context(), s.notes.ID)
	s.wantCode(err, aauth.Denied)
}

// startAccessServer starts someone else's access server, which grants the scope that it is told to.
func startAccessServer(t *testing.T, scope *string) *aauthtest.Server {
	as := aauthtest.NewServer(t, "access.localhost")
	as.PublishKeys()
	as.Issuer(aauth.AccessServer).Publish(as.Mux, aauth.Metadata{AuthTokenEndpoint: as.ID.URL("/token")})
	v := aauth.NewVerifier(as.ID, aauth.NewDiscovery(nodetest.Client(t), nil), nil)
	protocol.Endpoint[aauth.AuthTokenRequest, aauth.AuthTokenResponse]{Path: "/token", Callers: protocol.Servers}.Handle(as.Mux, v,
		func(ctx context.Context, ps *aauth.Caller, req aauth.AuthTokenRequest) (resp aauth.AuthTokenResponse, err error) {
			a, err := aauth.Verify[aauth.AgentClaims](ctx, v, req.AgentToken)
			if err != nil {
				return resp, err
			}
			_, presented, err := v.VerifyResourceToken(ctx, req, a.Claims.Confirmation.Key, ps.Server)
			if err == nil {
				resp.AuthToken, err = as.Issuer(aauth.AccessServer).Issue(&aauth.AuthClaims{OnBehalf: *presented.OnBehalf, PersonServer: ps.Server, Scope: *scope}, presented.Expiry())
			}
			return resp, err
		})
	return as
}

func TestAnotherAccessServer(t *testing.T) {
	s, scope := newScene(t), "export read"
	as := startAccessServer(t, &scope)
	s.notes = nodetest.StartNotes(t, "federated", as.ID)
	r := added(s.notes.ID)
	nodetest.Do(t, s.bob.AddResource, r)
	_, err := try(s.yes.Context(), s.agent, s.notes.ID.URL("/export"), "")
	s.wantCode(err, aauth.Denied)

	r.AccessServer = as.ID
	nodetest.Do(t, s.bob.AddResource, r)
	_, err = try(s.yes.Context(), s.agent, s.notes.ID.URL("/export"), "")
	s.wantCode(err, aauth.ASUnreachable) // it granted more than was asked for
	scope = "export"
	if claims, _ := aauth.Peek[aauth.AuthClaims](s.get(t.Context(), "/export").Token); claims.Issuer != as.ID {
		t.Errorf("the token is from %q", claims.Issuer)
	}
}

func TestAnAddedResourceIsNoPeer(t *testing.T) {
	s := newScene(t)
	stranger, err := agent.SelfHosted(s.notes.Mux, s.notes.Resource.Issuer, "notes", s.bob.ID, nil)
	must(t, err)
	_, err = stranger.PersonToken(t.Context(), s.notes.ID)
	s.wantCode(err, aauth.Denied)
	s.wantCode(stranger.Call(t.Context(), http.MethodPost, s.bob.ID.URL(protocol.ListDocuments.Path), "", protocol.CatalogRequest{Provider: "bob"}, nil), aauth.InvalidKey)
	s.wantCode(s.present(stranger, s.bob.ID.URL(protocol.RegistryPath), ""), aauth.Denied)
}

func TestAnAgentOfAnotherProvider(t *testing.T) {
	s := newScene(t)
	vendor, key := aauthtest.NewServer(t, "vendor.localhost", aauth.AgentProvider), aauthtest.NewKey(t)
	guest := func(name string) *agent.Agent {
		identity, err := agent.NewIdentity(key, vendor.AgentToken(name, key, s.bob.ID))
		must(t, err)
		return agent.New(identity, nil)
	}
	s.agent = guest("planner")
	_, err := s.agent.PersonToken(s.yes.Context(), s.notes.ID)
	s.wantCode(err, aauth.InvalidKey)

	nodetest.Do(t, s.bob.AllowAgent, person.Guest{ID: "aauth:planner@vendor.localhost", Provider: vendor.ID})
	token := s.get(s.yes.Context(), "/export").Token
	_, err = guest("other").PersonToken(s.yes.Context(), s.notes.ID)
	s.wantCode(err, aauth.Denied)

	must(t, vendor.Issuer(aauth.AgentProvider).Revoke(t.Context(), aauth.NewDiscovery(nodetest.Client(t), nil), s.bob.ID, aauth.PersonServer, s.agent.Peek().Claims.Revocation()))
	s.wantCode(s.present(s.agent, s.notes.ID.URL("/export"), token), aauth.RevokedJWT)
	_, err = try(s.yes.Context(), s.agent, s.notes.ID.URL("/export"), "")
	s.wantCode(err, aauth.RevokedJWT)
	s.agent = guest("planner") // a later token stands on its own
	s.get(s.yes.Context(), "/export")

	// Its key is not this node's to revoke, so only its enrolment stops it.
	registry := s.bob.ID.URL(protocol.RegistryPath)
	must(t, s.present(s.agent, registry, ""))
	nodetest.Do(t, s.bob.RevokeAgent, "aauth:planner@vendor.localhost")
	s.wantCode(s.present(s.agent, registry, ""), aauth.InvalidKey)
}

// asking returns a context whose person asks a question on each of the first pages, and then approves.
func (s *scene) asking(questions int, clarify agent.Clarifier) context.Context {
	return agent.WithClarifier(agent.WithWaiter(s.Context(), func(_ context.Context, d *aauth.Deferred) (time.Duration, error) {
		if questions--; questions >= 0 {
			if status, _ := s.browser.Submit(d.Requirement.Link(), url.Values{"decision": {"ask"}, "text": {"Why?"}}); status == http.StatusOK {
				return 0, nil
			}
		}
		s.yes.Decide(d.Requirement.Link())
		return 0, nil
	}), clarify)
}

func TestClarification(t *testing.T) {
	s := newScene(t)
	var asked []string
	s.get(s.asking(9, func(_ context.Context, d *aauth.Deferred) (aauth.Clarification, error) {
		asked = append(asked, d.Question)
		return aauth.Clarification{Response: "To <i>help</i>"}, nil
	}), "/me")
	s.shown(s.yes, "To &lt;i&gt;help")
	if strings.Join(asked, "") != strings.Repeat("Why?", 5) {
		t.Errorf("the agent was asked %q", asked)
	}

	// Asked why it wants to export, the agent settles for reading.
	me, err := s.agent.PersonToken(t.Context(), s.notes.ID)
	must(t, err)
	var narrower aauth.AuthorizationResponse
	must(t, s.agent.Call(t.Context(), http.MethodPost, s.notes.ID.URL("/aauth/authorize"), me.Raw, aauth.AuthorizationRequest{Scope: "read"}, &narrower))
	token, err := s.agent.Authorize(s.asking(1, func(context.Context, *aauth.Deferred) (aauth.Clarification, error) {
		return aauth.Clarification{Action: aauth.UpdateRequest, ResourceToken: narrower.ResourceToken, PresentedToken: me.Raw}, nil
	}), s.notes.ID, aauth.AuthorizationRequest{Scope: "export"})
	must(t, err)
	s.shown(s.yes, "Read your notes")
	if claims, _ := aauth.Peek[aauth.AuthClaims](token); claims.Scope != "read" {
		t.Errorf("granted %q", claims.Scope)
	}
}

func TestInteractionEndpoint(t *testing.T) {
	s := newScene(t)
	s.yes.Form.Set("text", "The blue one")
	ctx := agent.WithWaiter(t.Context(), func(ctx context.Context, _ *aauth.Deferred) (time.Duration, error) {
		owner, _ := s.bob.People.Person(ctx, "")
		pending, err := s.bob.People.Pending(ctx, owner.ID, store.Page{})
		s.yes.Decide(s.bob.ID.URL("/consent?code=" + pending[0].Code))
		return 0, err
	})
	if answer, err := s.agent.Interact(ctx, aauth.InteractionRequest{Type: "question", Question: "Which?"}); answer != "The blue one" {
		t.Errorf("got %q, %v", answer, err)
	}
	_, err := s.agent.Interact(ctx, aauth.InteractionRequest{Type: "interaction", URL: s.notes.ID.URL("/signin"), Code: "AB12"})
	must(t, err)
	s.shown(s.yes, "Which?", `href="`+s.notes.ID.URL("/signin?code=AB12"))
	_, err = s.agent.Interact(ctx, aauth.InteractionRequest{Type: "payment", URL: "https://elsewhere.example/pay", Code: "AB12"})
	s.wantCode(err, aauth.Denied)
}
