package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/tool"
)

const (
	callTimeout = 10 * time.Minute
	// maxAnswer has room for an output that is escaped as the text of an MCP reply.
	maxAnswer = 3 * protocol.MaxOutput

	// A provider's MCP server keeps no session, so a call is one request. It is written
	// here because the SDK's client could not take an answer of [protocol.DeliveryType].
	revision = "2026-07-28"
	toolCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + protocol.InvokeTool + `","arguments":%s,` +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"` + revision + `","io.modelcontextprotocol/clientCapabilities":{}}}}`
)

// callProvider calls a provider's tool with a grant. If the answer is lost, it
// presents the grant once more, which returns the retained result.
func (b *Bridge) callProvider(ctx context.Context, at location, grant string, parameters json.RawMessage) (*held, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	mediaType, answer, err := b.callOnce(ctx, at.mcpURL, grant, parameters)
	if err != nil && aauth.CodeOf(err) == "" && ctx.Err() == nil {
		mediaType, answer, err = b.callOnce(ctx, at.mcpURL, grant, parameters)
	}
	if err != nil {
		return nil, err
	}
	parse := parseReply
	if mediaType == protocol.DeliveryType {
		parse = parseHeld
	}
	h, err := parse(answer)
	switch {
	case refusal.CodeOf(err) != "":
		return nil, err
	case err != nil || !resultID.MatchString(h.ID):
		return nil, refusal.New(refusal.Unavailable, "%s gave an answer that is not a result", at.node)
	}
	return h, nil
}

func (b *Bridge) callOnce(ctx context.Context, url, grant string, parameters json.RawMessage) (mediaType string, answer []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(fmt.Appendf(nil, toolCall, parameters)))
	if err != nil {
		return "", nil, err
	}
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {protocol.DeliveryType + ", application/json, text/event-stream"},
		"Mcp-Protocol-Version": {revision}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {protocol.InvokeTool},
	}
	if err := b.agent.Sign(req, grant); err != nil {
		return "", nil, err
	}
	resp, err := b.network.RoundTrip(req)
	if err != nil {
		return "", nil, err
	}
	defer resp.Body.Close()
	switch mediaType = resp.Header.Get("Content-Type"); {
	case mediaType == "application/problem+json":
		err = aauth.ReadError(resp)
	case resp.StatusCode != http.StatusOK: // from a proxy, which may have lost the answer
		err = fmt.Errorf("%s: %s", url, resp.Status)
	case 0 <= resp.ContentLength && resp.ContentLength <= maxAnswer:
		answer = make([]byte, resp.ContentLength)
		_, err = io.ReadFull(resp.Body, answer)
	default:
		answer, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswer))
	}
	return mediaType, answer, err
}

// parseReply reads an MCP reply, with which the nodes of earlier releases answer.
func parseReply(message []byte) (*held, error) {
	var reply struct {
		Result struct {
			Content           [1]struct{ Text string }
			StructuredContent struct {
				protocol.Delivery
				tool.Refusal
			}
		}
	}
	if err := json.Unmarshal(message, &reply); err != nil {
		return nil, err
	}
	if refused := reply.Result.StructuredContent.Error; refused != nil {
		return nil, refused
	}
	return newHeld(reply.Result.StructuredContent.Delivery, []byte(reply.Result.Content[0].Text)), nil
}
