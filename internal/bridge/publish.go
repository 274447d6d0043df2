package bridge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// permit gets the person's permission for an action, as a token.
func (b *Bridge) permit(ctx context.Context, action protocol.Action) (string, error) {
	parameters, err := json.Marshal(action)
	if err != nil {
		return "", err
	}
	resp, err := b.agent.Permission(ctx, aauth.PermissionRequest{Action: action.Action(), Parameters: parameters})
	switch {
	case err != nil:
		return "", protocol.Refusal(b.agent.Peek().Claims.PersonServer, err)
	case resp.Permission != aauth.Granted:
		return "", protocol.ErrDeclined
	}
	return resp.Token, nil
}

type publishArguments struct {
	ID        string          `json:"derived_edoc_id" jsonschema:"From invoke_edocs_function."`
	Function  string          `json:"function_id,omitempty" jsonschema:"A function to run on the result first. What is published is then its output, under a new id."`
	Arguments json.RawMessage `json:"function_args,omitempty" jsonschema:"That function's arguments."`
}

func (b *Bridge) publish(ctx context.Context, req *mcp.CallToolRequest, args publishArguments) (any, error) {
	h, err := b.results.load(args.ID)
	if err != nil {
		return nil, err
	}
	p := protocol.Publication{Publishing: protocol.Publishing{ID: h.ID, Sentinel: h.Sentinel, Function: args.Function}, Salt: h.Salt}
	arguments, err := dataflow.ParseArguments(args.Arguments)
	switch {
	case err != nil:
		return nil, err
	case args.Function != "":
		p.Arguments = arguments
	case arguments != dataflow.NoArguments:
		return nil, refusal.Invalid("function_args needs a function_id")
	}
	return b.consent.Run(ctx, req, func(ctx context.Context) (_ any, err error) {
		if p.Permission, err = b.permit(ctx, p.Publishing); err != nil {
			return nil, err
		}
		return b.handOver(ctx, p, h.output)
	})
}

// handOver sends a result to the agent's own node.
func (b *Bridge) handOver(ctx context.Context, p protocol.Publication, output []byte) (published protocol.Published, err error) {
	home := cmp.Or(b.env.Resource, b.agent.Peek().Claims.Issuer)
	header, err := json.Marshal(p)
	if err != nil {
		return published, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, home.URL(protocol.Publish.Path), nil)
	if err != nil {
		return published, err
	}
	req.GetBody = func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(bytes.NewReader(header), strings.NewReader("\n"), bytes.NewReader(output))), nil
	}
	req.Body, _ = req.GetBody()
	req.ContentLength = int64(len(header) + 1 + len(output))
	req.Header.Set("Content-Type", "application/jsonl")
	if err := b.agent.Send(req, "", &published); err != nil {
		return published, protocol.Refusal(home, err)
	}
	return published, nil
}

type registerArguments struct {
	ID          string          `json:"function_id" jsonschema:"name@version, such as department_counts@1. A registered function never changes."`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema" jsonschema:"A JSON Schema of type object, with a property for each $name in the SQL."`
	SQL         string          `json:"sql" jsonschema:"One read-only statement in DuckDB's dialect. Its only table is document; its parameters are written $name."`
	ProviderRef string          `json:"provider_ref,omitempty" jsonschema:"The provider on whose documents it is to run. Without it, your own node."`
}

func (b *Bridge) register(ctx context.Context, req *mcp.CallToolRequest, args registerArguments) (_ any, err error) {
	var reg protocol.FunctionRegistration
	reg.Function = dataflow.Function{ID: args.ID, Description: args.Description, SQL: args.SQL}
	if reg.Function.InputSchema, err = dataflow.ParseSchema(args.InputSchema); err != nil {
		return nil, err
	}
	return b.consent.Run(ctx, req, func(ctx context.Context) (_ any, err error) {
		if reg.Sentinels, err = b.registries(ctx, args.ProviderRef); err != nil {
			return nil, err
		}
		if reg.Permission, err = b.permit(ctx, reg.Registering); err != nil {
			return nil, err
		}
		var f protocol.Function
		for _, sentinel := range reg.Sentinels {
			if f, err = protocol.RegisterFunction.Call(ctx, b.agent, sentinel, reg); err != nil {
				return nil, err
			}
		}
		return listed(f), nil
	})
}
