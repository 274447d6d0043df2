package provider

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/resource"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/tool"
	"github.com/edocs-dev/edocs/internal/version"
)

// toolArguments is [protocol.Invocation] as a client is told to write it.
type toolArguments struct {
	Provider  string          `json:"provider_id"`
	Document  string          `json:"document_id"`
	Function  string          `json:"function_id"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// toolHandler serves the providers' one tool. Whichever way a call goes,
// [Server.invoke] checks its grant.
func (s *Server) toolHandler() http.Handler {
	sdk := s.mcpHandler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller := resource.CallerOf(r.Context())
		var call struct {
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		switch {
		case r.Method != http.MethodPost || json.Unmarshal(caller.Body, &call) != nil || call.Method != "tools/call" || call.Params.Name != protocol.InvokeTool:
			sdk.ServeHTTP(w, r)
		case caller.Person == nil || caller.Person.Auth == nil:
			protocol.WriteError(w, r, s.challenge(r.Context(), caller, call.Params.Arguments))
		case strings.Contains(r.Header.Get("Accept"), protocol.DeliveryType):
			if err := s.deliver(r.Context(), w, call.Params.Arguments); err != nil {
				protocol.WriteError(w, r, err)
			}
		default:
			sdk.ServeHTTP(w, r)
		}
	})
}

// challenge answers a call that has no grant with the resource token that the
// authorization endpoint would give, in a 401.
func (s *Server) challenge(ctx context.Context, caller *aauth.Caller, arguments json.RawMessage) error {
	token, err := s.propose(ctx, caller, arguments)
	if err != nil {
		return err
	}
	return aauth.Requirement{Kind: aauth.NeedAuthToken, ResourceToken: token}.Challenge()
}

// deliver answers with the output as it is. As the text of an MCP reply it is
// escaped, scanned and copied many times over, on both sides.
func (s *Server) deliver(ctx context.Context, w http.ResponseWriter, arguments json.RawMessage) error {
	args, err := protocol.Decode[toolArguments](arguments)
	if err != nil {
		return err
	}
	delivery, output, err := s.invoke(ctx, args)
	if err != nil {
		return err
	}
	header, err := json.Marshal(delivery)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", protocol.DeliveryType)
	w.Header().Set("Cache-Control", "no-store, no-transform")
	w.Header().Set("Content-Length", strconv.Itoa(len(header)+1+len(output)))
	_, _ = w.Write(append(header, '\n'))
	_, _ = w.Write(output) // a caller who has gone presents the grant again
	return nil
}

func (s *Server) mcpHandler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "edocs-provider", Version: version.String()}, &mcp.ServerOptions{
		Instructions: "Runs a function on a document. Each call needs an AAuth auth token of its own.",
	})
	tool.Add(server, &mcp.Tool{
		Name:        protocol.InvokeTool,
		Description: "Runs a function on a document. The reply's text is the whole result, and its structured content names the derived eDoc.",
		Annotations: tool.ReadOnly("Run a function on a document"),
	}, func(ctx context.Context, _ *mcp.CallToolRequest, args toolArguments) (*mcp.CallToolResult, error) {
		delivery, output, err := s.invoke(ctx, args)
		return &mcp.CallToolResult{StructuredContent: delivery, Content: []mcp.Content{&mcp.TextContent{Text: string(output)}}}, err
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		DisableLocalhostProtection: true, // the signature is bound to the node's host, which a TLS proxy passes on
	})
}
