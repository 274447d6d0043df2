package resource

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/aauth"
)

// An Access says what a handler needs of its caller.
type Access struct {
	// Mode is the credential. Empty means [aauth.ModeAgentToken].
	Mode aauth.AccessMode
	// Scope is what an auth token must grant, in [aauth.ModeAuthToken]. Each of
	// the space-separated scopes must be described in the metadata.
	Scope string
	// Operation takes the place of Scope. In [aauth.ModeAuthToken] it must be in
	// one of [Options.Classes]; [aauth.ModePerCall] always needs it.
	Operation aauth.Operations
	// Display tells the person what one call does. They are shown its parameters too.
	Display aauth.Display
	// Hold asks for an auth token with a 202, and keeps the call, where a 401 would have it sent again.
	Hold bool
}

// Require lets through the requests that have the access, and challenges the
// others. It panics if access cannot be met, which is a mistake in the program.
//
// A per-call approval binds the method, path, query and body. The call runs
// once: the same token again gets the same response.
func (res *Resource) Require(access Access, next http.Handler) http.Handler {
	res.check(access)
	return res.protect(func(w http.ResponseWriter, r *http.Request) error {
		return res.admit(w, r, access, next, func() json.RawMessage { return requestParameters(r) })
	})
}

// RequireTools protects an MCP server. A call of a tool needs that tool's
// access, whose Operation is the tool itself unless it or a Scope is given. A call
// of any other tool is refused. Every other message needs the access rest.
func (res *Resource) RequireTools(tools map[string]Access, rest Access, server http.Handler) http.Handler {
	res.check(rest)
	complete := map[string]Access{}
	for name, access := range tools {
		if access.Scope == "" && len(access.Operation.List) == 0 {
			access.Operation = aauth.Tool(name)
		}
		res.check(access)
		complete[name] = access
	}
	return res.protect(func(w http.ResponseWriter, r *http.Request) error {
		call, err := toolCallIn(CallerOf(r.Context()).Body)
		if err != nil {
			return err
		}
		if call == nil {
			return res.admit(w, r, rest, server, func() json.RawMessage { return requestParameters(r) })
		}
		access, ok := complete[call.name]
		if !ok {
			return denied("there is no such tool")
		}
		return res.admit(w, r, access, server, func() json.RawMessage { return call.arguments })
	})
}

func (res *Resource) check(a Access) {
	var err error
	switch hasOperation := len(a.Operation.List) > 0; a.Mode {
	case "", aauth.ModeAgentToken, aauth.ModePersonToken:
		if a.Scope != "" {
			err = fmt.Errorf("a scope needs the mode %s", aauth.ModeAuthToken)
		}
	case aauth.ModeSessionToken:
		if res.opts.InteractionURL == "" {
			err = fmt.Errorf("%s needs Options.InteractionURL", a.Mode)
		}
	case aauth.ModeAuthToken:
		_, err = res.compose(a.Operation)
		if err = cmp.Or(err, res.checkScope(a.Scope)); hasOperation == (strings.TrimSpace(a.Scope) != "") {
			err = fmt.Errorf("%s needs either a scope or an operation", a.Mode)
		}
	case aauth.ModePerCall:
		if !hasOperation || a.Scope != "" {
			err = fmt.Errorf("%s needs an operation, and no scope", a.Mode)
		}
	default:
		err = fmt.Errorf("%q is no access mode", a.Mode)
	}
	if err != nil {
		panic("resource: " + err.Error())
	}
}

func (res *Resource) admit(w http.ResponseWriter, r *http.Request, a Access, next http.Handler, parameters func() json.RawMessage) error {
	v := visitOf(r.Context())
	switch person := v.caller.Person; {
	case a.Mode == aauth.ModeSessionToken:
		return res.admitSession(w, r, next)
	case !a.Mode.NeedsPerson() && v.caller.Agent == nil:
		return need(aauth.NeedAgentToken)
	case a.Mode.NeedsPerson() && person == nil:
		return need(aauth.NeedPersonToken)
	case a.Mode == aauth.ModePerCall, a.Mode == aauth.ModeAuthToken && a.Scope == "":
		return res.admitOperation(w, r, a, next, parameters)
	case a.Mode == aauth.ModeAuthToken && (person.Auth == nil || !person.Auth.Claims.HasScope(a.Scope)):
		token, err := res.issue(v.caller, &aauth.ResourceClaims{Audience: res.decider(person), Scope: widen(person, a.Scope)})
		if err != nil {
			return err
		}
		return res.challenge(r, a, token)
	}
	return res.run(w, r, next)
}

// widen keeps the scopes that a caller has, so that it need not swap between two tokens.
func widen(p *aauth.Presented, scope string) string {
	if p.Auth != nil {
		scope += " " + p.Auth.Claims.Scope
	}
	return strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(scope))), " ")
}

// A document is an R3 document that no other request shares.
type document struct {
	aauth.R3Document
	Nonce string `json:"nonce"`
}

func (res *Resource) admitOperation(w http.ResponseWriter, r *http.Request, a Access, next http.Handler, parameters func() json.RawMessage) error {
	v := visitOf(r.Context())
	person := v.caller.Person
	var approved aauth.R3Document
	p, err := res.Approved(r.Context(), v.caller, a.Operation)
	if err == nil {
		err = json.Unmarshal(p.Document, &approved)
	}
	switch {
	case err != nil && aauth.CodeOf(err) != aauth.Denied:
		return err
	case err != nil, !approved.Covers(a.Operation):
	case approved.Parameters == nil && a.Mode == aauth.ModeAuthToken:
		return res.run(w, r, next)
	case approved.Parameters == nil:
	case !equalJSON(approved.Parameters, parameters()):
		return denied("the call differs from the one that was approved")
	case v.held != nil && v.held.Postponed: // it has used its approval already
		return res.run(w, r, next)
	default:
		return res.run(w, r, res.once(person.Auth.Claims.R3Digest, next))
	}

	doc := aauth.R3Document{Operations: a.Operation, Display: a.Display}
	if a.Mode == aauth.ModePerCall || person.Auth != nil && person.Auth.Claims.PerCall.Covers(a.Operation) {
		doc.Parameters = parameters()
	} else {
		doc = *res.classOf(a.Operation.Vocabulary, a.Operation.List[0])
	}
	token, err := res.Propose(r.Context(), v.caller, res.decider(person), document{doc, rand.Text()})
	if err != nil {
		return err
	}
	return res.challenge(r, a, token)
}

func (res *Resource) challenge(r *http.Request, a Access, resourceToken string) error {
	requirement := aauth.Requirement{Kind: aauth.NeedAuthToken, ResourceToken: resourceToken}
	held := visitOf(r.Context()).held
	if held == nil && !a.Hold {
		return requirement.Challenge()
	}
	if held == nil {
		held = &heldCall{}
		if err := res.hold(r, held); err != nil {
			return err
		}
	}
	return res.deferred(held, 0, requirement)
}

// authorize is the authorization endpoint.
func (res *Resource) authorize(w http.ResponseWriter, r *http.Request) (err error) {
	caller := CallerOf(r.Context())
	var req aauth.AuthorizationRequest
	var resp aauth.AuthorizationResponse
	switch malformed := json.Unmarshal(caller.Body, &req) != nil; {
	case caller.Person.Auth != nil:
		return need(aauth.NeedPersonToken)
	case malformed, req.Parameters != nil, (req.Scope == "") == (len(req.Operations.List) == 0):
		return invalid("ask for either a scope or r3_operations")
	case req.Account != "":
		return aauth.Errorf(http.StatusBadRequest, "invalid_account", "this resource has no accounts to choose from")
	case req.Scope != "":
		if err = res.checkScope(req.Scope); err == nil {
			resp.ResourceToken, err = res.issue(caller, &aauth.ResourceClaims{Audience: res.decider(caller.Person), Scope: req.Scope})
		}
	default:
		var doc aauth.R3Document
		if doc, err = res.compose(req.Operations); err == nil {
			resp.ResourceToken, err = res.Propose(r.Context(), caller, res.decider(caller.Person), document{doc, rand.Text()})
		}
	}
	if err == nil {
		aauth.WriteJSON(w, http.StatusOK, resp)
	}
	return err
}

func (res *Resource) checkScope(scope string) error {
	for s := range strings.FieldsSeq(scope) {
		if _, ok := res.opts.Metadata.Scopes[s]; !ok {
			return aauth.Errorf(http.StatusBadRequest, aauth.InvalidScope, "the metadata describes no scope %q", s)
		}
	}
	return nil
}

func (res *Resource) classOf(vocabulary aauth.Vocabulary, op aauth.Operation) *aauth.R3Document {
	for i, class := range res.opts.Classes {
		if class.Vocabulary == vocabulary && slices.Contains(class.List, op) {
			return &res.opts.Classes[i]
		}
	}
	return nil
}

// compose returns one document for operations of any classes, which says all that those say.
func (res *Resource) compose(ops aauth.Operations) (aauth.R3Document, error) {
	doc := aauth.R3Document{Operations: ops}
	var seen []*aauth.R3Document
	for _, op := range ops.List {
		class := res.classOf(ops.Vocabulary, op)
		if class == nil {
			return doc, invalid("%q is in no class of operations", op.Tool+op.OperationID)
		}
		if slices.Contains(seen, class) {
			continue
		}
		seen = append(seen, class)
		all, one := &doc.Display, class.Display
		for into, text := range map[*string]string{
			&all.Summary: one.Summary, &all.Implications: one.Implications, &all.DataAccessed: one.DataAccessed, &all.Irreversible: one.Irreversible, &all.Detail: one.Detail,
		} {
			*into = strings.TrimSpace(*into + "\n" + text)
		}
	}
	return doc, nil
}
