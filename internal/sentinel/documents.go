package sentinel

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

const (
	maxControllers = 16
	recordColumns  = "d.uri, d.title, d.node, d.holder, d.origin, d.produced, d.published, d.revoked, d.created"
)

func recordFields(r *protocol.Record) []any {
	return []any{store.Text(&r.Document), &r.Title, &r.Node, &r.Holder, store.Text(&r.Origin), store.JSON(&r.Produced), &r.Published, &r.Revoked, store.Time(&r.Created)}
}

// records runs a query for recordColumns, and adds each document's controllers.
func (s *Sentinel) records(ctx context.Context, r store.Reader, query string, args ...any) ([]protocol.Record, error) {
	records, err := store.All(ctx, r, recordFields, query, args...)
	if err != nil {
		return nil, err
	}
	byOrigin := map[dataflow.Document][]aauth.ServerID{}
	for i := range records {
		origin := records[i].Origin
		if byOrigin[origin] == nil {
			controllers, err := store.All(ctx, r, store.Column[aauth.ServerID], "SELECT controller FROM sentinel_controllers WHERE origin = $1", origin.String())
			if err != nil {
				return nil, err
			}
			slices.Sort(controllers) // the databases collate differently
			byOrigin[origin] = controllers
		}
		records[i].Sentinel, records[i].Controllers = s.ID, byOrigin[origin]
	}
	return records, nil
}

func (s *Sentinel) record(ctx context.Context, r store.Reader, doc dataflow.Document) (*protocol.Record, error) {
	records, err := s.records(ctx, r, "SELECT "+recordColumns+" FROM sentinel_documents d WHERE uri = $1", doc.String())
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, errUnknown(doc)
	}
	return &records[0], nil
}

// controlled returns a document that the caller controls. To anyone else it does not exist.
func (s *Sentinel) controlled(ctx context.Context, r store.Reader, caller *aauth.Caller, doc dataflow.Document) (*protocol.Record, error) {
	record, err := s.record(ctx, r, doc)
	if err == nil && !slices.Contains(record.Controllers, caller.Server) {
		return nil, errUnknown(doc)
	}
	return record, err
}

func errUnknown(doc dataflow.Document) error {
	return refusal.New(refusal.Denied, "the Sentinel knows no document %s for this caller", doc)
}

// insert adds a document. For a derived eDoc, p says how it was made.
func insert(tx *store.Tx, r *protocol.Record, p proof) error {
	var parent dataflow.Document
	if r.Produced != nil {
		parent = r.Produced.Document
	}
	r.Created = time.Now()
	return tx.Exec(`INSERT INTO sentinel_documents (uri, title, node, holder, origin, produced, published, revoked, created, id, parent, output_of, digest, receipt)
		VALUES ($1, $2, $3, $4, $5, $6, $7, FALSE, $8, $9, $10, $11, $12, $13)`,
		r.Document.String(), r.Title, r.Node, r.Holder, r.Origin.String(), store.JSON(&r.Produced), r.Published, store.Time(&r.Created),
		r.Document.ID, parent.String(), store.JSON(&p.outputOf), p.digest, p.receipt)
}

// bind ties a provider to a node, which must be the one it is named after, and
// returns its source agent.
func bind(ctx context.Context, tx *store.Tx, provider string, node aauth.ServerID) (aauth.AgentID, error) {
	source, own := dataflow.SourceOf(provider, node)
	if !own {
		return "", refusal.New(refusal.Denied, "%s may list providers only under its own name, not %q", node, provider)
	}
	if err := tx.Exec("INSERT INTO sentinel_bindings (provider, node, source) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", provider, node, source); err != nil {
		return "", err
	}
	bound, err := store.One(ctx, tx, store.Column[aauth.ServerID], "SELECT node FROM sentinel_bindings WHERE provider = $1", provider)
	if err == nil && bound != node {
		err = refusal.New(refusal.Denied, "the provider %q is bound to another node", provider)
	}
	return source, err
}

func (s *Sentinel) register(ctx context.Context, caller *aauth.Caller, reg protocol.Registration) (record protocol.Record, err error) {
	if reg.Document.Provider != dataflow.NodeProvider(caller.Server) {
		return record, refusal.New(refusal.Denied, "%s may register documents only as the provider %q", caller.Server, dataflow.NodeProvider(caller.Server))
	}
	for _, controller := range reg.Controllers {
		if err := s.RequirePeer(ctx, controller); err != nil {
			return record, err
		}
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		source, err := bind(ctx, tx, reg.Document.Provider, caller.Server)
		if err != nil {
			return err
		}
		known, err := tx.Change("UPDATE sentinel_documents SET title = $2 WHERE uri = $1", reg.Document.String(), reg.Title)
		if err == nil && known == 0 {
			err = insert(tx, &protocol.Record{Document: reg.Document, Title: reg.Title, Node: caller.Server, Holder: source, Origin: reg.Document, Published: true}, proof{})
		}
		if err != nil {
			return err
		}
		for _, controller := range append(reg.Controllers, caller.Server) {
			if err := tx.Exec("INSERT INTO sentinel_controllers (origin, controller) VALUES ($1, $2) ON CONFLICT DO NOTHING", reg.Document.String(), controller); err != nil {
				return err
			}
		}
		stored, err := s.record(ctx, tx, reg.Document)
		if err != nil {
			return err
		}
		if record = *stored; len(record.Controllers) > maxControllers {
			return refusal.New(refusal.TooLarge, "a document may have %d controllers at most", maxControllers)
		}
		return s.log.Append(tx, audit.Event{Action: "document.register", Actor: protocol.Name(caller), Subject: reg.Document.String(), Detail: reg})
	})
	return record, err
}

func (s *Sentinel) find(ctx context.Context, caller *aauth.Caller, search protocol.Search) ([]protocol.Record, error) {
	const (
		selected = "SELECT " + recordColumns + " FROM sentinel_documents d WHERE "
		known    = " AND (d.node = $2 OR EXISTS (SELECT 1 FROM sentinel_controllers c WHERE c.origin = d.origin AND c.controller = $2))"
	)
	return s.records(ctx, s.db, selected+"d.uri = $1"+known+
		" UNION "+selected+"d.id = $1"+known+
		" UNION "+selected+"d.parent = '' AND lower(d.title) = lower($1)"+known+" ORDER BY revoked, created LIMIT 20", search.Name, caller.Server)
}

func (s *Sentinel) revoked(ctx context.Context, _ *aauth.Caller, docs []dataflow.Document) ([]dataflow.Document, error) {
	found := []dataflow.Document{}
	for _, doc := range docs {
		if revoked, err := store.Exists(ctx, s.db, "SELECT 1 FROM sentinel_documents WHERE uri = $1 AND revoked", doc.String()); err != nil {
			return nil, err
		} else if revoked {
			found = append(found, doc)
		}
	}
	return found, nil
}

// revoke marks every descendant at once. A receipt is recorded only for an
// input that is not revoked, so no descendant can appear afterwards.
func (s *Sentinel) revoke(ctx context.Context, caller *aauth.Caller, doc dataflow.Document) (protocol.Revocation, error) {
	revocation := protocol.Revocation{Document: doc}
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := s.controlled(ctx, tx, caller, doc); err != nil {
			return err
		}
		marked, err := tx.Change("UPDATE sentinel_documents SET revoked = TRUE WHERE uri IN ("+subtree+" SELECT uri FROM subtree)", doc.String())
		if err != nil {
			return err
		}
		revocation.Descendants = marked - 1
		return s.log.Append(tx, audit.Event{Action: "revocation", Actor: protocol.Name(caller), Subject: doc.String(), Detail: revocation})
	})
	return revocation, err
}

// A Binding says which node serves a provider.
type Binding struct {
	Provider string         `json:"provider_id"`
	Node     aauth.ServerID `json:"node"`
	Source   aauth.AgentID  `json:"source"`
}

// Bindings lists the providers that the Sentinel knows, for its operator.
func (s *Sentinel) Bindings(ctx context.Context, page store.Page) ([]Binding, error) {
	return store.All(ctx, s.db, func(b *Binding) []any { return []any{&b.Provider, &b.Node, &b.Source} },
		"SELECT provider, node, source FROM sentinel_bindings ORDER BY provider LIMIT $1 OFFSET $2", page.Args()...)
}

// Forget drops the registrations of a node that is about to change its address.
// It reports false, and drops nothing, if there is provenance or another
// controller to lose.
func (s *Sentinel) Forget(ctx context.Context, node aauth.ServerID) (forgotten bool, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		shared, err := store.Exists(ctx, tx, `SELECT 1 FROM sentinel_documents WHERE parent <> ''
			UNION ALL SELECT 1 FROM sentinel_controllers WHERE controller NOT IN ($1, $2)`, node, s.ID)
		if forgotten = !shared; err != nil || shared {
			return err
		}
		return errors.Join(
			tx.Exec("DELETE FROM sentinel_controllers WHERE controller = $1", node),
			tx.Exec("DELETE FROM sentinel_documents WHERE node = $1", node),
			tx.Exec("DELETE FROM sentinel_bindings WHERE node = $1", node))
	})
	return forgotten, err
}
