package bridge

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/livefile"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/tool"
)

type listedProvider struct {
	ID          string `json:"provider_id"`
	DisplayName string `json:"display_name"`
	Description string `json:"description"`
	Ref         string `json:"provider_ref"`
}

type providerList struct {
	Providers []listedProvider `json:"providers"`
	tool.More
}

func (b *Bridge) listProviders(ctx context.Context, _ *mcp.CallToolRequest, from tool.Paging) (list providerList, err error) {
	b.env.Refresh(ctx, b.agent.Agent)
	providers, err := b.providers()
	for _, p := range providers {
		list.Providers = append(list.Providers, listedProvider{p.ID, p.DisplayName, p.Description, b.providerRefs.refer(p.ID)})
	}
	list.Providers, list.More = tool.Page(list.Providers, from, b.limits.TokenBudget)
	return list, err
}

// A location is where the provider file says that a provider is now.
type location struct {
	node   aauth.ServerID
	mcpURL string
}

// A providerFile is what that file held. Every invocation asks it, and it has an entry for every peer.
type providerFile struct {
	info      os.FileInfo
	providers []protocol.Provider
}

func (b *Bridge) providers() ([]protocol.Provider, error) {
	info, _ := os.Stat(b.env.ProviderFile) // reading it says what is wrong
	if last := b.providerFile.Load(); last != nil && livefile.Same(last.info, info) {
		return last.providers, nil
	}
	settled := info != nil && livefile.Settled(info)
	providers, err := b.env.Providers()
	if err == nil && settled {
		b.providerFile.Store(&providerFile{info, providers})
	}
	return providers, err
}

func (b *Bridge) locate(provider string) (at location, err error) {
	providers, err := b.providers()
	if err != nil {
		return at, err
	}
	i := slices.IndexFunc(providers, func(p protocol.Provider) bool { return p.ID == provider })
	if i < 0 {
		return at, refusal.New(refusal.Denied, "the provider %q is no longer listed", provider).WithHint("Its documents were revoked, or its node is no longer a peer. Call list_providers.")
	}
	at.mcpURL = providers[i].MCPURL
	if at.node, err = aauth.ServerOf(at.mcpURL); err != nil {
		return at, refusal.New(refusal.Unavailable, "the provider file's entry for %q is unusable: %v", provider, err)
	}
	return at, nil
}

func (b *Bridge) catalogOf(ctx context.Context, providerRef string) (c protocol.Catalog, err error) {
	provider, err := b.providerRefs.resolve(providerRef)
	if err != nil {
		return c, err
	}
	at, err := b.locate(provider)
	if err != nil {
		return c, err
	}
	c, err = protocol.ListDocuments.Call(ctx, b.agent, at.node, protocol.CatalogRequest{Provider: provider})
	c.Documents = slices.DeleteFunc(c.Documents, func(l protocol.Listing) bool { return l.Document.Provider != provider })
	return c, err
}

type resourcesArguments struct {
	ProviderRef string `json:"provider_ref" jsonschema:"From list_providers."`
	tool.Paging
}

type listedResource struct {
	protocol.Listing
	Ref            string `json:"resource_ref"`
	OmittedColumns int    `json:"omitted_columns,omitempty"`
}

type resourceList struct {
	Resources []listedResource `json:"resources"`
	tool.More
}

func (b *Bridge) listResources(ctx context.Context, _ *mcp.CallToolRequest, args resourcesArguments) (list resourceList, err error) {
	c, err := b.catalogOf(ctx, args.ProviderRef)
	for _, l := range c.Documents {
		all := len(l.Columns)
		l.Columns, _ = tool.Page(l.Columns, tool.Paging{}, b.limits.TokenBudget/2)
		list.Resources = append(list.Resources, listedResource{l, b.documentRefs.refer(l.Document), all - len(l.Columns)})
	}
	list.Resources, list.More = tool.Page(list.Resources, args.Paging, b.limits.TokenBudget)
	return list, err
}

// registries returns the Sentinels of a provider's documents, or else the agent's own.
func (b *Bridge) registries(ctx context.Context, providerRef string) ([]aauth.ServerID, error) {
	if providerRef != "" {
		if c, err := b.catalogOf(ctx, providerRef); err != nil || len(c.Sentinels) > 0 {
			return c.Sentinels, err
		}
	}
	return []aauth.ServerID{cmp.Or(b.env.Sentinel, b.agent.Peek().Claims.Issuer)}, nil
}

type functionsArguments struct {
	ProviderRef string `json:"provider_ref,omitempty" jsonschema:"From list_providers. Without it, your own node's functions."`
	tool.Paging
}

type listedFunction struct {
	ID          string          `json:"function_id"`
	Description string          `json:"description"`
	InputSchema dataflow.Schema `json:"input_schema"`
	Digest      string          `json:"digest"`
}

func listed(f protocol.Function) listedFunction {
	return listedFunction{f.ID, f.Description, f.InputSchema, f.Digest}
}

type functionList struct {
	Functions []listedFunction `json:"functions"`
	tool.More
}

func (b *Bridge) listFunctions(ctx context.Context, _ *mcp.CallToolRequest, args functionsArguments) (list functionList, err error) {
	sentinels, err := b.registries(ctx, args.ProviderRef)
	if err != nil {
		return list, err
	}
	seen := map[string]bool{}
	for _, sentinel := range sentinels {
		functions, err := protocol.ListFunctions.Call(ctx, b.agent, sentinel, protocol.None{})
		if err != nil {
			return list, err
		}
		for _, f := range functions {
			if !seen[f.Digest] {
				seen[f.Digest], list.Functions = true, append(list.Functions, listed(f))
			}
		}
	}
	list.Functions, list.More = tool.Page(list.Functions, args.Paging, b.limits.TokenBudget)
	return list, nil
}
