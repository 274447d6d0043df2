package provider

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/resource"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/query"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
	"github.com/edocs-dev/edocs/internal/store"
)

// invoke serves a call that has a grant. No row leaves before the Sentinel has
// recorded the receipt.
func (s *Server) invoke(ctx context.Context, args toolArguments) (d protocol.Delivery, output []byte, err error) {
	g, err := s.granted(ctx, resource.CallerOf(ctx), args)
	if err != nil {
		return d, nil, err
	}
	out, err := s.once(ctx, g)
	if err != nil {
		return d, nil, err
	}
	if out.failure != nil {
		return d, nil, out.failure
	}
	derived, err := protocol.Materialize.Call(ctx, s.Party, g.doc.Sentinel, protocol.SignedToken{Token: out.receipt})
	if err != nil {
		return d, nil, err
	}
	return protocol.Delivery{ID: derived.ID, Sentinel: g.doc.Sentinel, Salt: out.salt}, out.output, nil
}

// A grantedCall is a call that matches its grant.
type grantedCall struct {
	grant protocol.Grant
	terms *protocol.Terms
	doc   Document
}

func (s *Server) granted(ctx context.Context, caller *aauth.Caller, args toolArguments) (g grantedCall, err error) {
	stored, err := s.resource.Approved(ctx, caller, invokeOperation)
	if aauth.CodeOf(err) == aauth.Denied {
		return g, s.refuse(ctx, caller, args, "the call has no grant from its document's Sentinel")
	} else if err != nil {
		return g, err
	}
	var proposal protocol.Proposal
	if err := json.Unmarshal(stored.Document, &proposal); err != nil {
		return g, err
	}
	arguments, err := dataflow.ParseArguments(args.Arguments)
	if err != nil {
		return g, err
	}
	g.terms = proposal.Terms
	if g.terms.Invocation() != (protocol.Invocation{Provider: args.Provider, Document: args.Document, Function: args.Function, Arguments: arguments}) {
		return g, s.refuse(ctx, caller, args, "the call differs from the one that was granted")
	}
	if g.doc, err = s.callable(ctx, g.terms.Document); err != nil {
		return g, err
	}
	g.grant, err = aauth.Peek[protocol.Grant](caller.Person.Raw) // verified already, but for our own claim
	return g, err
}

func (s *Server) refuse(ctx context.Context, caller *aauth.Caller, args toolArguments, why string) error {
	subject := dataflow.Document{Provider: args.Provider, ID: args.Document}.String()
	err := s.log.Write(ctx, audit.Event{
		Action: "invoke", Actor: "key " + caller.Key.Thumbprint(), Subject: subject[:min(len(subject), 600)], Decision: audit.Denied,
		Detail: invokeDetail{Reason: why},
	})
	return errors.Join(refusal.New(refusal.Denied, "%s", why), err)
}

type invokeDetail struct {
	Grant     string               `json:"grant,omitempty"`
	Function  dataflow.FunctionRef `json:"function,omitzero"`
	Arguments dataflow.Arguments   `json:"arguments,omitempty"`
	dataflow.Role
	Rows         int    `json:"rows"`
	Milliseconds int64  `json:"ms"`
	Reason       string `json:"reason,omitempty"`
}

// execute runs the function, and stores the outcome together with its audit record.
func (s *Server) execute(ctx context.Context, g grantedCall) (out outcome, err error) {
	began := time.Now()
	detail := &invokeDetail{Grant: g.grant.ID, Function: g.terms.Function.Ref(), Arguments: g.terms.Arguments, Role: g.grant.Under}
	// A provider is not told which agent calls, only which person of which node.
	event := audit.Event{Action: "invoke", Actor: fmt.Sprintf("person %.8s of %s", g.grant.Subject, g.grant.PersonServer.Host()), Subject: g.doc.Address.String(), Decision: audit.Allowed, Detail: detail}

	table, err := s.run(ctx, g, event.Actor)
	if err != nil {
		if refusal.CodeOf(err) == "" {
			slog.Error("a function failed", "document", g.doc.Address, "error", err)
		}
		out.failure = refusal.Of(err)
		event.Decision, detail.Reason = string(out.failure.Code), out.failure.Message
	} else {
		out.output, out.salt, detail.Rows = table.Bytes(), rand.Text(), table.Len()
		receipt := &protocol.Receipt{Sentinel: g.doc.Sentinel, Grant: g.grant.ID, Under: g.grant.Under, Digest: dataflow.OutputDigest(out.salt, out.output)}
		if out.receipt, err = s.Issue(receipt, time.Now().Add(grantMargin)); err != nil {
			return out, err
		}
	}
	detail.Milliseconds = time.Since(began).Milliseconds()
	return out, s.db.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(
			tx.Exec("INSERT INTO provider_retained (proposal, output, size, salt, receipt, failure, expires) VALUES ($1, $2, $3, $4, $5, $6, $7)",
				g.grant.R3Digest, firstPart(out.output), len(out.output), out.salt, out.receipt, store.JSON(&out.failure), time.Now().Add(grantMargin).UnixMilli()),
			retainedParts.write(tx, g.grant.R3Digest, out.output),
			s.log.Append(tx, event))
	})
}

func (s *Server) run(ctx context.Context, g grantedCall, caller string) (*result.Table, error) {
	if g.doc.Derived() {
		output, err := publishedParts.read(ctx, s.db, "SELECT publication, size, output FROM provider_outputs WHERE uri = $1", g.doc.Address.String())
		if err != nil {
			return nil, err
		}
		return s.runOnResult(ctx, output, g.terms.Function, g.terms.Arguments)
	}
	statement, err := g.terms.Function.Bind(g.terms.Arguments)
	if err != nil {
		return nil, err
	}
	role := g.grant.Under
	if role.Name == "" {
		return nil, refusal.New(refusal.Denied, "the grant names no role")
	}
	return s.catalog.RunDocument(ctx, g.doc.CatalogTable(), catalog.Caller{Name: caller, Role: role.Name, Attributes: role.Attributes}, query.Statement(statement))
}

func (s *Server) runOnResult(ctx context.Context, output []byte, function protocol.Function, args dataflow.Arguments) (*result.Table, error) {
	statement, err := function.Bind(args)
	if err != nil {
		return nil, err
	}
	input, err := result.Decode(output)
	if err != nil {
		return nil, err
	}
	return s.catalog.RunDerived(ctx, input, query.Statement(statement))
}
