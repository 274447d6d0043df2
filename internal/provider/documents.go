package provider

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/random"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// A Document is a document that this node serves.
type Document struct {
	ID          string            `json:"id"`
	Address     dataflow.Document `json:"uri"`
	Title       string            `json:"title"`
	Description string            `json:"description"`
	Source      string            `json:"source,omitempty"` // a path or address; none for a derived eDoc
	Table       string            `json:"table,omitempty"`
	Sentinel    aauth.ServerID    `json:"sentinel"`
	Controllers []aauth.ServerID  `json:"controllers"`
	Enabled     bool              `json:"enabled"`
	Revoked     bool              `json:"revoked"`
	Created     time.Time         `json:"created"`
}

// Derived reports whether the document is a result that an agent published.
func (d Document) Derived() bool { return d.Source == "" }

// CatalogTable returns the table behind an origin document.
func (d Document) CatalogTable() catalog.Table { return catalog.Table{Origin: d.Source, Name: d.Table} }

// State says in a word whether the document can be called.
func (d Document) State() string {
	switch {
	case d.Revoked:
		return "revoked"
	case !d.Enabled:
		return "disabled"
	}
	return "enabled"
}

const selectDocuments = "SELECT id, uri, title, description, origin, table_name, sentinel, controllers, enabled, revoked, created FROM provider_documents"

func (d *Document) fields() []any {
	return []any{&d.ID, store.Text(&d.Address), &d.Title, &d.Description, &d.Source, &d.Table, &d.Sentinel, store.JSON(&d.Controllers), &d.Enabled, &d.Revoked, store.Time(&d.Created)}
}

func (d *Document) save(tx *store.Tx) error {
	return tx.Exec(`INSERT INTO provider_documents (id, uri, provider, title, description, origin, table_name, sentinel, controllers, enabled, revoked, created)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, FALSE, $11)
		ON CONFLICT (uri) DO UPDATE SET title = $4, description = $5, controllers = $9`,
		d.ID, d.Address.String(), d.Address.Provider, d.Title, d.Description, d.Source, d.Table, d.Sentinel, store.JSON(&d.Controllers), d.Enabled, store.Time(&d.Created))
}

// Documents lists the node's documents, oldest first.
func (s *Server) Documents(ctx context.Context, page store.Page) ([]Document, error) {
	return store.All(ctx, s.db, (*Document).fields, selectDocuments+" ORDER BY created, uri LIMIT $1 OFFSET $2", page.Args()...)
}

// Named returns the documents with this address, id or title.
func (s *Server) Named(ctx context.Context, name string) ([]Document, error) {
	return store.All(ctx, s.db, (*Document).fields, selectDocuments+" WHERE uri = $1 OR id = $1 OR lower(title) = lower($1) ORDER BY revoked, created LIMIT 20", name)
}

// A Description is what an owner can say about an origin document. A zero field changes nothing.
type Description struct {
	Title       string           `json:"title,omitempty"`
	Description *string          `json:"description,omitempty"`
	Controllers []aauth.ServerID `json:"controllers,omitempty"` // in addition to those it has
}

// Add makes a document of the table that serve starts to serve, under id or
// else a new one. If the table is a document already, that one is changed.
// [Server.AddFiles] cannot come in between, and make it one with fewer controllers.
func (s *Server) Add(ctx context.Context, actor, id string, change Description, serve func() (catalog.Table, error)) (Document, error) {
	s.adding.Lock()
	defer s.adding.Unlock()
	table, err := serve()
	if err != nil {
		return Document{}, err
	}
	return s.add(ctx, actor, table, id, change)
}

func (s *Server) add(ctx context.Context, actor string, table catalog.Table, id string, change Description) (Document, error) {
	var d Document
	var isNew bool
	err := s.db.Write(ctx, func(tx *store.Tx) (err error) {
		d, err = store.One(ctx, tx, (*Document).fields, selectDocuments+" WHERE origin = $1 AND table_name = $2 AND NOT revoked", table.Origin, table.Name)
		if isNew = errors.Is(err, store.ErrNotFound); isNew {
			d, err = s.begin(ctx, tx, table, id)
		}
		return err
	})
	switch {
	case err != nil:
		return d, err
	case isNew:
		return s.describe(ctx, actor, "document.add", d, change)
	case id != "" && id != d.ID:
		return d, refusal.Invalid("the table %s is already the document %s", table.Name, d.ID)
	}
	return s.Edit(ctx, actor, d, change)
}

// begin gives a table the id of its document to be. A second try, or another
// replica, gets the same one: or else the Sentinel would know the table twice.
func (s *Server) begin(ctx context.Context, tx *store.Tx, table catalog.Table, id string) (d Document, err error) {
	d = Document{Title: table.Name, Source: table.Origin, Table: table.Name, Sentinel: s.sentinel(), Enabled: true, Created: time.Now()}
	d.ID, err = store.One(ctx, tx, store.Column[string], `INSERT INTO provider_new_ids (origin, table_name, id) VALUES ($1, $2, $3)
		ON CONFLICT (origin, table_name) DO UPDATE SET id = CASE $4 WHEN '' THEN provider_new_ids.id ELSE $3 END RETURNING id`,
		table.Origin, table.Name, cmp.Or(id, random.ID("doc")), id)
	if err != nil {
		return d, err
	}
	if d.Address, err = dataflow.ParseDocument("edoc://" + dataflow.NodeProvider(s.ID) + "/" + d.ID); err != nil {
		return d, err
	}
	// An id that is used again would inherit the rules of another table.
	taken, err := store.Exists(ctx, tx, "SELECT 1 FROM provider_documents WHERE uri = $1", d.Address.String())
	if taken {
		err = refusal.Invalid("the id %s has been used before", d.ID)
	}
	return d, err
}

// Edit changes an origin document.
func (s *Server) Edit(ctx context.Context, actor string, d Document, change Description) (Document, error) {
	if d.Derived() {
		return d, refusal.Invalid("the listing of a derived eDoc comes from its provenance, and cannot be edited")
	}
	return s.describe(ctx, actor, "document.edit", d, change)
}

// describe tells the Sentinel first. Should the node stop in between, its
// proposals differ from the registry and are refused, until the edit is repeated.
func (s *Server) describe(ctx context.Context, actor, action string, d Document, change Description) (Document, error) {
	d.Title = cmp.Or(strings.TrimSpace(change.Title), d.Title)
	if change.Description != nil {
		d.Description = strings.TrimSpace(*change.Description)
	}
	if err := cmp.Or(refusal.CheckText("title", d.Title, 200), refusal.CheckText("description", d.Description, 2000)); err != nil {
		return d, err
	}
	record, err := protocol.Register.Call(ctx, s.Party, d.Sentinel,
		protocol.Registration{Document: d.Address, Title: d.Title, Controllers: slices.Concat(d.Controllers, change.Controllers)})
	if err != nil {
		return d, err
	}
	d.Controllers = record.Controllers
	return d, s.db.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(d.save(tx),
			tx.Exec("DELETE FROM provider_new_ids WHERE id = $1 OR origin = $2 AND table_name = $3", d.ID, d.Source, d.Table),
			s.log.Append(tx, audit.Event{Action: action, Actor: actor, Subject: d.Address.String(), Detail: d}))
	})
}

// AddFiles makes a document of each served file that has never been one.
func (s *Server) AddFiles(ctx context.Context) error {
	tables, failures := s.catalog.Files(ctx) // one file's trouble holds up no other
	s.adding.Lock()
	defer s.adding.Unlock()
	for _, table := range tables {
		known, err := store.Exists(ctx, s.db, "SELECT 1 FROM provider_documents WHERE origin = $1 AND table_name = $2", table.Origin, table.Name)
		if err == nil && !known {
			_, err = s.add(ctx, string(s.ID), table, "", Description{})
		}
		if failures = errors.Join(failures, err); refusal.CodeOf(err) == refusal.Unavailable {
			break // but the Sentinel's is every file's
		}
	}
	return failures
}

// SetEnabled lets a document be listed and called, or stops that for now.
func (s *Server) SetEnabled(ctx context.Context, actor string, d Document, enabled bool) (Document, error) {
	if d.Revoked {
		return d, refusal.Invalid("%s has been revoked, which cannot be undone", d.Address).WithHint("`edocs doc add` makes a new document of the same table.")
	}
	d.Enabled = enabled
	action := map[bool]string{true: "document.enable", false: "document.disable"}[enabled]
	return d, s.db.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(
			tx.Exec("UPDATE provider_documents SET enabled = $2 WHERE uri = $1", d.Address.String(), enabled),
			s.log.Append(tx, audit.Event{Action: action, Actor: actor, Subject: d.Address.String()}))
	})
}

// Readdress moves the documents of a node that has shared nothing from its old
// address to its present one.
func (s *Server) Readdress(ctx context.Context, old aauth.ServerID) error {
	docs, err := store.All(ctx, s.db, (*Document).fields, selectDocuments+" WHERE sentinel = $1", old)
	if err != nil {
		return err
	}
	for _, d := range docs {
		was := d.Address
		d.Address.Provider, d.Sentinel, d.Controllers = dataflow.NodeProvider(s.ID), s.ID, []aauth.ServerID{s.ID}
		if !d.Revoked {
			if _, err := protocol.Register.Call(ctx, s.Party, s.ID, protocol.Registration{Document: d.Address, Title: d.Title}); err != nil {
				return err
			}
		}
		if _, err := s.db.Exec(ctx, "UPDATE provider_documents SET uri = $2, provider = $3, sentinel = $4, controllers = $5 WHERE uri = $1",
			was.String(), d.Address.String(), d.Address.Provider, d.Sentinel, store.JSON(&d.Controllers)); err != nil {
			return err
		}
	}
	return nil
}
