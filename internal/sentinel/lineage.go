package sentinel

import (
	"context"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

const (
	// maxDepth keeps a question to a controller under the limit on a request's body.
	maxDepth   = 4096
	maxLineage = 10000
)

// Each of these starts from the document $1, at depth 0.
const (
	chain = `WITH RECURSIVE chain (uri, parent, depth) AS (
		SELECT uri, parent, 0 FROM sentinel_documents WHERE uri = $1
		UNION ALL SELECT d.uri, d.parent, chain.depth + 1 FROM chain JOIN sentinel_documents d ON d.uri = chain.parent)`
	subtree = `WITH RECURSIVE subtree (uri, depth) AS (
		SELECT uri, 0 FROM sentinel_documents WHERE uri = $1
		UNION ALL SELECT d.uri, subtree.depth + 1 FROM subtree JOIN sentinel_documents d ON d.parent = subtree.uri)`
)

type ancestor struct {
	document dataflow.Document
	outputOf ruleIDs
}

// ancestry returns a document, then its parent, and so on to its origin.
func (s *Sentinel) ancestry(ctx context.Context, doc *protocol.Record) ([]ancestor, error) {
	if doc.Produced == nil {
		return []ancestor{{document: doc.Document}}, nil
	}
	ancestry, err := store.All(ctx, s.db, func(a *ancestor) []any { return []any{store.Text(&a.document), store.JSON(&a.outputOf)} },
		chain+" SELECT d.uri, d.output_of FROM chain JOIN sentinel_documents d ON d.uri = chain.uri ORDER BY depth", doc.Document.String())
	if len(ancestry) > maxDepth {
		return nil, refusal.New(refusal.TooLarge, "%s is more than %d derivations from its origin", doc.Document, maxDepth)
	}
	return ancestry, err
}

// trace returns a lineage. All of it has the same controllers, so a controller
// of one document may see the rest.
func (s *Sentinel) trace(ctx context.Context, caller *aauth.Caller, doc dataflow.Document) (protocol.Lineage, error) {
	if _, err := s.controlled(ctx, s.db, caller, doc); err != nil {
		return protocol.Lineage{}, err
	}
	lineage := protocol.Lineage{Document: doc}
	ancestors, err := s.records(ctx, s.db,
		chain+" SELECT "+recordColumns+" FROM chain JOIN sentinel_documents d ON d.uri = chain.uri ORDER BY depth DESC", doc.String())
	if err != nil {
		return lineage, err
	}
	descendants, err := s.records(ctx, s.db,
		subtree+" SELECT "+recordColumns+" FROM (SELECT uri, depth FROM subtree WHERE depth > 0 LIMIT $2) t"+
			" JOIN sentinel_documents d ON d.uri = t.uri ORDER BY depth, d.created, d.uri", doc.String(), maxLineage+1)
	if lineage.Truncated = len(descendants) > maxLineage; lineage.Truncated {
		descendants = descendants[:maxLineage]
	}
	lineage.Records = append(ancestors, descendants...) //nolint:gocritic // ancestors is not used again
	return lineage, err
}
