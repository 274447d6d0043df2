package provider

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/resource"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

var invokeOperation = aauth.Tool(protocol.InvokeTool)

// authorize is the authorization endpoint: it answers a call that is yet to be
// made with a resource token.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	caller := resource.CallerOf(r.Context())
	req, err := protocol.Decode[aauth.AuthorizationRequest](caller.Body)
	if err == nil && (len(req.Operations.List) == 0 || !invokeOperation.Covers(req.Operations)) {
		err = refusal.Invalid("r3_operations must name the tool %s, and parameters its arguments", protocol.InvokeTool)
	}
	var resp aauth.AuthorizationResponse
	if err == nil {
		resp.ResourceToken, err = s.propose(r.Context(), caller, req.Parameters)
	}
	if err != nil {
		protocol.WriteError(w, r, err)
		return
	}
	aauth.WriteJSON(w, http.StatusOK, resp)
}

// propose checks all that can be checked before a person is troubled, and
// returns a resource token for the call, addressed to the document's Sentinel.
func (s *Server) propose(ctx context.Context, caller *aauth.Caller, parameters json.RawMessage) (string, error) {
	if caller.Person == nil {
		return "", aauth.Requirement{Kind: aauth.NeedPersonToken}.Challenge()
	}
	call, err := protocol.Decode[protocol.Invocation](parameters)
	if err != nil {
		return "", err
	}
	source, err := s.sourceOf(call.Provider)
	if err != nil {
		return "", err
	}
	doc, err := s.callable(ctx, dataflow.Document{Provider: call.Provider, ID: call.Document})
	if err != nil {
		return "", err
	}
	if doc.Derived() {
		if doc.Controllers, err = s.controllersOf(ctx, doc); err != nil {
			return "", err
		}
	}
	function, err := s.function(ctx, doc.Sentinel, call.Function)
	if err != nil {
		return "", err
	}
	statement, err := function.Bind(call.Arguments)
	if err != nil {
		return "", err
	}
	if _, err := s.catalog.CheckFunction(ctx, statement.SQL); err != nil {
		return "", err
	}

	terms := &protocol.Terms{
		Source: source, Document: doc.Address, Title: doc.Title, Function: function,
		Arguments: call.Arguments, Controllers: doc.Controllers, Nonce: rand.Text(),
	}
	if parameters, err = json.Marshal(terms.Invocation()); err != nil {
		return "", err
	}
	return s.resource.Propose(ctx, caller, doc.Sentinel, protocol.Proposal{Terms: terms, R3Document: aauth.R3Document{
		Operations: invokeOperation, Parameters: parameters,
		Display: aauth.Display{Summary: fmt.Sprintf("Run %s on “%s” and give the result to the agent", function.ID, doc.Title)},
	}})
}

// callable returns a document that is enabled. Any other is answered as one that does not exist.
func (s *Server) callable(ctx context.Context, address dataflow.Document) (Document, error) {
	d, err := store.One(ctx, s.db.Steady(), (*Document).fields, selectDocuments+" WHERE uri = $1 AND enabled AND NOT revoked", address.String())
	if errors.Is(err, store.ErrNotFound) {
		err = refusal.New(refusal.Denied, "%s is not served: it was disabled or revoked, or never was", address).WithHint("List the provider's resources again.")
	}
	return d, err
}

// controllersOf asks the Sentinel, since a derived eDoc gains every controller that its origin gains.
func (s *Server) controllersOf(ctx context.Context, d Document) ([]aauth.ServerID, error) {
	found, err := protocol.Find.Call(ctx, s.Party, d.Sentinel, protocol.Search{Name: d.Address.String()})
	switch {
	case err != nil:
		return nil, err
	case len(found) != 1:
		return nil, refusal.New(refusal.Denied, "the Sentinel no longer knows %s", d.Address)
	case found[0].Revoked:
		return nil, errors.Join(protocol.ErrRevoked(d.Address), s.noteRevoked(ctx, d.Sentinel, d.Address))
	}
	return found[0].Controllers, nil
}

type functionKey struct {
	sentinel aauth.ServerID
	name     string
}

// function gets a function from a Sentinel, by id or digest. An accepted
// function never changes, so it is fetched once.
func (s *Server) function(ctx context.Context, sentinel aauth.ServerID, name string) (protocol.Function, error) {
	key := functionKey{sentinel, name}
	if f, ok := s.functions.Get(key); ok {
		return f, nil
	}
	f, err := protocol.GetFunction.Call(ctx, s.Party, sentinel, protocol.FunctionName{Name: name})
	if err != nil {
		return f, err
	}
	if f.Ref().Digest != f.Digest || name != f.ID && name != f.Digest {
		return f, refusal.New(refusal.Denied, "the Sentinel's copy of %s does not match its digest", name)
	}
	if f.Accepted {
		s.functions.Add(key, f)
	}
	return f, nil
}

// proposals is the providers' [resource.Store].
type proposals struct{ db *store.DB }

// grantMargin is how long a proposal outlives its resource token: a Sentinel's
// grant may be issued at the last moment, and lives a minute.
const grantMargin = 2 * time.Minute

// Add keeps a proposal only as long as a Sentinel's short grant needs it.
func (p proposals) Add(ctx context.Context, digest string, proposal []byte, _ time.Time) (bool, error) {
	added, err := p.db.Exec(ctx, "INSERT INTO provider_proposals (digest, proposal, used_by, expires) VALUES ($1, $2, '', $3) ON CONFLICT DO NOTHING",
		digest, proposal, time.Now().Add(resource.TokenLifetime+grantMargin).UnixMilli())
	return added == 1, err
}

func (p proposals) Get(ctx context.Context, digest string) ([]byte, error) {
	proposal, err := store.One(ctx, p.db, store.Column[[]byte], "SELECT proposal FROM provider_proposals WHERE digest = $1 AND expires > $2", digest, store.Now())
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return proposal, err
}
