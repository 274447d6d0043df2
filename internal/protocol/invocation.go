package protocol

import (
	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/dataflow"
)

// The MCP server at which a node's providers run functions, and its one tool.
const (
	ProviderMCPPath = "/edocs/mcp"
	InvokeTool      = "invoke_function"
)

// An Invocation is the arguments of [InvokeTool]. Invocations are compared with ==.
type Invocation struct {
	Provider  string             `json:"provider_id"`
	Document  string             `json:"document_id"`
	Function  string             `json:"function_id"`
	Arguments dataflow.Arguments `json:"arguments"`
}

// A Proposal is the R3 document of one invocation, as its provider states it.
// The destination is not in it: a provider never learns which agent calls.
type Proposal struct {
	aauth.R3Document
	Terms *Terms `json:"edocs"`
}

// Terms is the part of a proposal that a Sentinel checks against its registry.
type Terms struct {
	Source      aauth.AgentID      `json:"source"`
	Document    dataflow.Document  `json:"document"`
	Title       string             `json:"title"`
	Function    Function           `json:"function"`
	Arguments   dataflow.Arguments `json:"arguments"`
	Controllers []aauth.ServerID   `json:"controllers"` // sorted
	Nonce       string             `json:"nonce"`       // so that two equal calls are two proposals
}

// Dataflow returns the dataflow that the terms propose to destination.
func (t *Terms) Dataflow(destination aauth.AgentID) dataflow.Dataflow {
	return dataflow.Dataflow{Source: t.Source, Function: t.Function.Ref(), Document: t.Document, Destination: destination, Arguments: t.Arguments}
}

// Invocation returns the one call that the terms cover.
func (t *Terms) Invocation() Invocation {
	return Invocation{t.Document.Provider, t.Document.ID, t.Function.ID, t.Arguments}
}

// A Grant is a Sentinel's auth token for one proposal.
type Grant struct {
	aauth.AuthClaims
	// Under is the role that the owner's rule named. A derived eDoc has none.
	Under dataflow.Role `json:"edocs,omitzero"`
}

// A Receipt is a provider's signed statement that it used a grant, and what came of it.
type Receipt struct {
	aauth.Common
	Sentinel aauth.ServerID `json:"aud"`
	Grant    string         `json:"grant"` // its jti
	Under    dataflow.Role  `json:"edocs,omitzero"`
	Digest   string         `json:"output_digest"`
}

// TokenType implements [aauth.Claims].
func (*Receipt) TokenType() string { return "edocs-receipt+jwt" }

// Validate implements [aauth.Claims].
func (r *Receipt) Validate() error { return r.RequireRole(aauth.Resource) }

// A Delivery is the structured content of the reply to [InvokeTool]. The
// reply's text is the output, byte for byte as it was digested.
type Delivery struct {
	ID       string         `json:"derived_edoc_id"`
	Sentinel aauth.ServerID `json:"sentinel"`
	Salt     string         `json:"salt"`
}

// DeliveryType is the media type of a [Delivery], a line break, and the output.
// A call of [InvokeTool] that accepts it gets that in place of an MCP reply, and
// any refusal as from an [Endpoint]. Earlier releases ignore it.
const DeliveryType = "application/vnd.edocs.delivery"

// MaxOutput is the limit on the size of a derived eDoc.
const MaxOutput = 256 << 20
