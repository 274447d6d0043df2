package node

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/provider"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// NewDocument names a table that is to be a document.
type NewDocument struct {
	Source string `json:"source"`          // an absolute path, or a database URL
	Table  string `json:"table,omitempty"` // needed if the source has several
	ID     string `json:"id,omitempty"`    // "" means a new one
	provider.Description
}

// AddDocument serves a source, and makes one of its tables a document.
func (n *Node) AddDocument(ctx context.Context, req NewDocument) (d provider.Document, err error) {
	// Checked first: a file that is served becomes a document by itself, and
	// would then lack the controllers that were meant for it.
	for _, controller := range req.Controllers {
		if err := n.Provider.RequirePeer(ctx, controller); err != nil {
			return d, err
		}
	}
	return n.Provider.Add(ctx, actor(ctx), req.ID, req.Description, func() (catalog.Table, error) {
		tables, err := n.Catalog.Add(ctx, req.Source)
		if err != nil {
			return catalog.Table{}, err
		}
		return pickTable(tables, req.Table)
	})
}

func pickTable(tables []catalog.Table, name string) (catalog.Table, error) {
	var names []string
	for _, t := range tables {
		if strings.EqualFold(t.Name, name) || name == "" && len(tables) == 1 {
			return t, nil
		}
		names = append(names, t.Name)
	}
	if len(names) > 30 {
		names = append(names[:30], "…")
	}
	problem := refusal.Invalid("the source is served now, but it has %d tables, and a document is one", len(tables))
	if name != "" {
		problem = refusal.Invalid("the source is served now, but it has no table %q", name)
	}
	return catalog.Table{}, problem.WithHint("Name one with --table: %s.", strings.Join(names, ", "))
}

// addFiles lets an operation see the files that have appeared since the last upkeep.
func (n *Node) addFiles(ctx context.Context) {
	if err := n.Provider.AddFiles(ctx); err != nil {
		slog.Warn("a served file is not a document yet", "error", err)
	}
}

// ListDocuments lists the documents that this node serves, oldest first.
func (n *Node) ListDocuments(ctx context.Context, page store.Page) ([]provider.Document, error) {
	return n.upToDate(ctx, func() ([]provider.Document, error) { return n.Provider.Documents(ctx, page) })
}

// A DocumentSearch picks the node's documents by some text in their title or address.
type DocumentSearch struct {
	Text string `json:"text,omitempty"`
	store.Page
}

// SearchDocuments returns a page of the documents that this node serves, newest first.
func (n *Node) SearchDocuments(ctx context.Context, s DocumentSearch) ([]provider.Document, error) {
	return n.upToDate(ctx, func() ([]provider.Document, error) { return n.Provider.Search(ctx, s.Text, s.Page) })
}

// upToDate returns a list with the files that have just appeared, and with what
// other controllers have just revoked marked so.
func (n *Node) upToDate(ctx context.Context, list func() ([]provider.Document, error)) ([]provider.Document, error) {
	n.addFiles(ctx)
	docs, err := list()
	if err != nil {
		return nil, err
	}
	asking, cancel := context.WithTimeout(ctx, sentinelPatience)
	defer cancel()
	if _, err := n.Provider.Standing(asking, slices.DeleteFunc(docs, func(d provider.Document) bool { return d.Revoked })); err != nil {
		slog.Warn("a Sentinel could not be asked about revocations", "error", err)
	}
	return list()
}

// GetDocument returns the document of this node that has this id, address or title.
func (n *Node) GetDocument(ctx context.Context, name string) (provider.Document, error) {
	n.addFiles(ctx)
	docs, err := n.Provider.Named(ctx, name)
	if err != nil {
		return provider.Document{}, err
	}
	return theOne(name, docs, func(d provider.Document) (string, bool) { return d.Address.String(), d.Revoked })
}

// theOne picks the document that a name means. A revoked one gives way to others.
func theOne[T any](name string, found []T, describe func(T) (address string, revoked bool)) (none T, err error) {
	live := slices.DeleteFunc(slices.Clone(found), func(d T) bool { _, revoked := describe(d); return revoked })
	if len(live) > 0 {
		found = live
	}
	switch len(found) {
	case 0:
		return none, refusal.New(refusal.UnknownRef, "there is no document %q that this node serves or controls", name).
			WithHint("`edocs doc list` shows this node's documents, and `edocs lineage DOC` what was derived from one.")
	case 1:
		return found[0], nil
	}
	var addresses []string
	for _, d := range found {
		address, _ := describe(d)
		addresses = append(addresses, address)
	}
	return none, refusal.Invalid("%q could mean %d documents", name, len(found)).WithHint("Use one of the addresses %s.", strings.Join(addresses, ", "))
}

// A DocumentEdit changes a document of this node.
type DocumentEdit struct {
	Document string `json:"document"`
	provider.Description
}

// EditDocument changes a title or description, or adds controllers.
func (n *Node) EditDocument(ctx context.Context, req DocumentEdit) (provider.Document, error) {
	d, err := n.GetDocument(ctx, req.Document)
	if err != nil {
		return d, err
	}
	return n.Provider.Edit(ctx, actor(ctx), d, req.Description)
}

// EnableDocument lets a document be listed and called.
func (n *Node) EnableDocument(ctx context.Context, name string) (provider.Document, error) {
	return n.setEnabled(ctx, name, true)
}

// DisableDocument stops that until it is enabled again. Its descendants stay in use.
func (n *Node) DisableDocument(ctx context.Context, name string) (provider.Document, error) {
	return n.setEnabled(ctx, name, false)
}

func (n *Node) setEnabled(ctx context.Context, name string, enabled bool) (provider.Document, error) {
	d, err := n.GetDocument(ctx, name)
	if err != nil {
		return d, err
	}
	return n.Provider.SetEnabled(ctx, actor(ctx), d, enabled)
}
