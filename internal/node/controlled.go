package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// This file is about the documents that the node controls. Their Sentinels know
// them, and they may be served anywhere.

// sentinelPatience is how long a list waits for a Sentinel that does not answer.
const sentinelPatience = 3 * time.Second

// A Browsing picks among the documents that this node controls.
type Browsing struct {
	protocol.Selection
	Sentinel aauth.ServerID `json:"sentinel,omitempty"` // "" means every one
	// Operated adds the other documents of the node's own Sentinel.
	Operated bool `json:"operated,omitempty"`
}

// Browsed is a page of documents, newest first.
type Browsed struct {
	Entries []protocol.Entry `json:"documents"`
	// Unreached lists the Sentinels that did not answer, whose documents are missing.
	Unreached []aauth.ServerID `json:"unreached,omitempty"`
}

// Browse merges the Sentinels' pages.
func (n *Node) Browse(ctx context.Context, b Browsing) (found Browsed, err error) {
	sentinels := []aauth.ServerID{b.Sentinel}
	if b.Sentinel == "" {
		if sentinels, err = n.Sentinels(ctx); err != nil {
			return found, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, sentinelPatience)
	defer cancel()
	pages, errs := askAll(ctx, sentinels, func(ctx context.Context, sentinel aauth.ServerID) ([]protocol.Entry, error) {
		if b.Operated && sentinel == n.ID {
			return n.Sentinel.Browse(ctx, b.Selection)
		}
		page, err := protocol.Browse.Call(ctx, n.Controller.Party, sentinel, b.Selection)
		return slices.DeleteFunc(page, func(e protocol.Entry) bool { return !n.controlsAt(sentinel, e.Record) }), err
	})
	for i, err := range errs {
		switch code := refusal.CodeOf(err); {
		case err != nil && code == "":
			return found, err
		case code == refusal.Unavailable: // one that does not trust this node yet has nothing of it
			found.Unreached = append(found.Unreached, sentinels[i])
		}
	}
	found.Entries = slices.SortedFunc(slices.Values(pages), func(a, b protocol.Entry) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Document.String(), a.Document.String()))
	})
	found.Entries = found.Entries[:min(len(found.Entries), cmp.Or(max(b.Limit, 0), protocol.MaxPage))]
	return found, nil
}

// RevokeDocument stops a document that this node controls, and all its descendants, for good.
func (n *Node) RevokeDocument(ctx context.Context, name string) (r protocol.Revocation, err error) {
	record, err := n.findControlled(ctx, name)
	if err != nil {
		return r, err
	}
	if r, err = protocol.Revoke.Call(ctx, n.Controller.Party, record.Sentinel, record.Document); err != nil {
		return r, err
	}
	return r, errors.Join(
		n.Audit.Write(ctx, audit.Event{Action: "document.revoke", Actor: actor(ctx), Subject: r.Document.String(), Detail: r}),
		n.Provider.NoteRevocations(ctx))
}

// Lineage returns the ancestors, descendants and holders of a document that this node controls.
func (n *Node) Lineage(ctx context.Context, name string) (protocol.Lineage, error) {
	record, err := n.findControlled(ctx, name)
	if err != nil {
		return protocol.Lineage{}, err
	}
	return protocol.Trace.Call(ctx, n.Controller.Party, record.Sentinel, record.Document)
}

// findControlled returns the document that this node controls under an id,
// address or title, wherever it is served. The node's own documents come first.
func (n *Node) findControlled(ctx context.Context, name string) (record protocol.Record, err error) {
	sentinels := []aauth.ServerID{n.SentinelID()}
	own, err := n.GetDocument(ctx, name)
	if err == nil {
		name, sentinels[0] = own.Address.String(), own.Sentinel
	} else if refusal.CodeOf(err) != refusal.UnknownRef {
		return record, err
	}
	found, err := n.findAt(ctx, name, sentinels)
	if len(found) == 0 && own.ID == "" {
		if sentinels, err = n.Sentinels(ctx); err == nil {
			found, err = n.findAt(ctx, name, sentinels)
		}
	}
	if len(found) == 0 && err != nil {
		return record, refusal.New(refusal.Unavailable, "the document %q was not found, and a Sentinel could not be asked: %v", name, err)
	}
	return theOne(name, found, func(r protocol.Record) (string, bool) { return r.Document.String(), r.Revoked })
}

// Sentinels returns every node that may be the Sentinel of a document that this node controls.
func (n *Node) Sentinels(ctx context.Context) ([]aauth.ServerID, error) {
	peers, err := n.Peers.List(ctx)
	all := []aauth.ServerID{n.ID}
	for _, p := range peers {
		all = append(all, p.ID)
	}
	return all, err
}

// findAt fails only for a Sentinel that could not be reached.
func (n *Node) findAt(ctx context.Context, name string, sentinels []aauth.ServerID) ([]protocol.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // a command fails without the answer
	defer cancel()
	found, errs := askAll(ctx, sentinels, func(ctx context.Context, sentinel aauth.ServerID) ([]protocol.Record, error) {
		records, err := protocol.Find.Call(ctx, n.Controller.Party, sentinel, protocol.Search{Name: name})
		if refusal.CodeOf(err) != refusal.Unavailable {
			err = nil
		}
		return slices.DeleteFunc(records, func(r protocol.Record) bool { return !n.controlsAt(sentinel, r) }), err
	})
	return found, cmp.Or(errs...)
}

// controlsAt keeps one Sentinel from speaking for another's documents.
func (n *Node) controlsAt(sentinel aauth.ServerID, r protocol.Record) bool {
	return r.Sentinel == sentinel && slices.Contains(r.Controllers, n.ID)
}

// askAll asks Sentinels at once. It returns all their answers, and each one's error.
func askAll[T any](ctx context.Context, sentinels []aauth.ServerID, ask func(context.Context, aauth.ServerID) ([]T, error)) ([]T, []error) {
	answers, errs := make([][]T, len(sentinels)), make([]error, len(sentinels))
	var wg sync.WaitGroup
	for i, sentinel := range sentinels {
		wg.Go(func() { answers[i], errs[i] = ask(ctx, sentinel) })
	}
	wg.Wait()
	return slices.Concat(answers...), errs
}
