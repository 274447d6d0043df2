//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/oauth/oauthtest"
	"github.com/edocs-dev/edocs/internal/store"
)

// An assistant is an OAuth client whose tokens are renewed all the time. If the
// answer to a refresh is lost, the next is a replay and ends the grant. Its person
// would then connect again, for which it has spare grants.
type assistant struct {
	*oauthtest.App
	w      *world
	name   string
	grants []oauthtest.Reply // the first is in use
	used   string            // its last refresh token that is known to be used up
	// doubt counts down the successes after a failure, whose request may have been carried out, even late.
	doubt int
}

func (w *world) newAssistant(name string, route oauthRoute, home *owner) *assistant {
	a := &assistant{App: oauthtest.NewApp(w.t, route.issuer), w: w, name: name}
	browser := (&oauthNode{t: w.t, dir: home.dir}).signIn(name, "analyst")
	for range min(8+*faultsKills/10, 24) { // the gateway takes a hundred sign-ins at once
		flow := a.Begin()
		a.grants = append(a.grants, flow.Finish(route.consent(browser, flow.URL)))
	}
	w.assistants = append(w.assistants, a)
	return a
}

var errGrantEnded = errors.New("the grant has ended")

// note takes the outcome of a request that may have used up a refresh token.
func (a *assistant) note(err error) error {
	switch {
	case err == nil:
		a.doubt = max(0, a.doubt-1)
	case !errors.Is(err, errGrantEnded):
		a.doubt = 2
	case a.doubt == 0:
		a.w.t.Errorf("%s's grant at %s ended, though no answer was lost", a.name, a.Issuer)
		fallthrough
	default:
		if len(a.grants) > 1 {
			a.grants, a.used, a.doubt = a.grants[1:], "", 0
		}
	}
	return err
}

func (a *assistant) refresh(ctx context.Context, token string) (tokens oauthtest.Reply, err error) {
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}, "client_id": {a.ID}}
	status, reply, err := httpDo(ctx, http.MethodPost, a.Issuer+"/oauth/token", form.Encode(), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
	if err == nil {
		err = json.Unmarshal(reply, &tokens)
	}
	switch {
	case err != nil:
	case tokens.Error == "invalid_grant":
		err = errGrantEnded
	case status != http.StatusOK:
		if err = fmt.Errorf("HTTP %d: %s", status, reply); status < http.StatusInternalServerError {
			a.w.t.Errorf("a fault gave a refresh an answer on which a client gives up: %v", err)
		}
	}
	return tokens, err
}

func (a *assistant) query(ctx context.Context, random *rand.Rand, o *origin) error {
	err := a.w.analyst("", bearer{a.Issuer, a.grants[0].Access}, o).moves[0].do(ctx, random)
	if err != nil && strings.HasPrefix(err.Error(), "HTTP 401") {
		return errGrantEnded
	}
	return err
}

// refresher refreshes its own tokens, and uses each new one.
func (w *world) refresher(name string, route oauthRoute, o *origin) user {
	a := w.newAssistant(name, route, o.controllers[0])
	return user{name + "'s assistant", 300 * time.Millisecond, []move{{"refresh a token", func(ctx context.Context, random *rand.Rand) error {
		tokens, err := a.refresh(ctx, a.grants[0].Refresh)
		if a.note(err) != nil {
			return err
		}
		a.used, a.grants[0] = a.grants[0].Refresh, tokens
		if err = a.query(ctx, random, o); errors.Is(err, errGrantEnded) {
			return a.note(err)
		}
		return err
	}}}}
}

// outliver calls through the gateway as if a day had passed each time, so that the gateway must refresh at the tenant.
func (w *world) outliver(name string, route oauthRoute, o *origin) user {
	home := o.controllers[0]
	a, first := w.newAssistant(name, route, home), true
	return user{name + "'s assistant", 500 * time.Millisecond, []move{{"have the gateway refresh a token", func(ctx context.Context, random *rand.Rand) error {
		// A connection that stayed open would spare a killed node the recovery of its store.
		db, err := store.Open(ctx, home.store)
		if err != nil {
			return err
		}
		expired, err := db.Exec(ctx, `UPDATE oauth_tokens SET expires_at = 1 WHERE kind = 'access' AND grant_id IN
			(SELECT g.id FROM oauth_grants g JOIN person_people p ON p.id = g.subject WHERE p.name = $1)`, name)
		if err = errors.Join(err, db.Close()); err != nil {
			return a.note(err)
		}
		if first && expired == 0 { // later, the sweep may have taken them all
			w.t.Errorf("%s has no access token at %s", name, home.id)
		}
		first = false
		return a.note(a.query(ctx, random, o))
	}}}}
}

// checkRefreshTokens replays tokens that were used up, which must end their grants.
func (w *world) checkRefreshTokens() {
	for _, a := range w.assistants {
		if a.used == "" {
			continue
		}
		for _, token := range []string{a.used, a.grants[0].Refresh} {
			if _, err := a.refresh(w.t.Context(), token); !errors.Is(err, errGrantEnded) {
				w.t.Errorf("a replay by %s's assistant left its grant in force: %v", a.name, err)
			}
		}
	}
}
