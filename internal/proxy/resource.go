package proxy

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/rank"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A record is what is kept of a resource that was added.
type record struct {
	Metadata aauth.Metadata `json:"metadata"`
	Fetched  time.Time      `json:"fetched"`
	OpenAPI  []byte         `json:"openapi,omitempty"` // JSON or YAML, as it was served
	Tools    []*mcp.Tool    `json:"tools,omitempty"`
}

// An operation is one thing that a resource does, in either vocabulary.
type operation struct {
	id                   string // unique in the resource
	name                 aauth.Operations
	summary, description string
	keywords             string
	mode                 aauth.AccessMode
	budget               bool

	route *route    // for OpenAPI
	tool  *mcp.Tool // for MCP
}

// annotate gives the operation its mode. Annotations of the wrong type are no annotations.
func (op *operation) annotate(resource aauth.AccessMode, mode, budget any) {
	annotation, _ := mode.(string)
	op.budget = budget == true
	op.mode = resource.Annotated(aauth.AccessMode(annotation), op.budget)
}

// A resource is a record, ready for use.
type resource struct {
	aauth.Metadata
	operations []*operation
	byID       map[string]*operation
	index      func() *rank.Index
	due        time.Time   // when to fetch it again; guarded by the library
	file       os.FileInfo // that it was read from
}

func (rec *record) open() (*resource, error) {
	r := &resource{Metadata: rec.Metadata, byID: map[string]*operation{}, due: rec.Fetched.Add(vocabularyLifetime)}
	routes, err := openAPIOperations(&rec.Metadata, rec.OpenAPI)
	if err != nil {
		return nil, refusal.New(refusal.Unsupported, "the OpenAPI description of %s cannot be used: %s", r.Issuer, clip(err.Error(), 300))
	}
	for _, op := range slices.Concat(routes, mcpOperations(&rec.Metadata, rec.Tools)) {
		if r.byID[op.id] != nil && op.tool != nil {
			op.id = "mcp:" + op.id
		}
		if r.byID[op.id] == nil && len(op.id) <= 300 {
			r.byID[op.id], r.operations = op, append(r.operations, op)
		}
	}
	r.index = sync.OnceValue(func() *rank.Index {
		tables := make([]rank.Table, len(r.operations))
		for i, op := range r.operations {
			tables[i] = rank.Table{Name: op.id, Comment: op.summary + " " + op.keywords + " " + clip(op.description, 500)}
		}
		return rank.New(tables)
	})
	return r, nil
}

func (r *resource) operation(id string) (*operation, error) {
	if op := r.byID[id]; op != nil {
		return op, nil
	}
	return nil, refusal.New(refusal.UnknownRef, "%s has no operation %.100q", r.Issuer, id).WithHint("Search for it with list_operations.")
}

// fetch reads a resource's metadata and vocabularies, and keeps them.
func (p *Proxy) fetch(ctx context.Context, id aauth.ServerID) (*resource, error) {
	metadata, err := p.agent.Metadata(ctx, id, aauth.Resource)
	if err != nil {
		return nil, err
	}
	rec := &record{Metadata: *metadata, Fetched: time.Now()}
	openAPI, tools := metadata.Vocabularies[aauth.OpenAPI], metadata.Vocabularies[aauth.MCP]
	if openAPI == "" && tools == "" {
		return nil, refusal.New(refusal.Unsupported, "%s describes its operations in neither OpenAPI nor MCP", id)
	}
	if openAPI != "" {
		if rec.OpenAPI, err = p.fetchOpenAPI(ctx, id, openAPI); err != nil {
			return nil, err
		}
	}
	if tools != "" {
		if rec.Tools, err = p.fetchTools(ctx, id, tools); err != nil {
			return nil, err
		}
	}
	return p.library.save(rec)
}

// resource returns one that was added. An old copy is better than none, and no person is asked for a new one.
func (p *Proxy) resource(ctx context.Context, address string) (*resource, error) {
	id, err := serverOf(address)
	if err != nil {
		return nil, err
	}
	r, stale, err := p.library.load(id)
	if !stale {
		return r, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	current, err := p.fetch(ctx, id)
	if err != nil {
		slog.Warn("a resource's description could not be read again", "resource", id, "error", err)
	}
	return cmp.Or(current, r), nil
}
