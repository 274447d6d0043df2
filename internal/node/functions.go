package node

import (
	"cmp"
	"context"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
)

// A Registry is a Sentinel's function registry. The zero value is that of the node's own documents.
type Registry struct {
	Sentinel aauth.ServerID `json:"sentinel,omitempty"`
}

func (n *Node) sentinelOf(r Registry) aauth.ServerID { return cmp.Or(r.Sentinel, n.SentinelID()) }

// ListFunctions lists a registry's functions, with those that await acceptance.
func (n *Node) ListFunctions(ctx context.Context, r Registry) ([]protocol.Function, error) {
	return protocol.ListFunctions.Call(ctx, n.Controller.Party, n.sentinelOf(r), None{})
}

// NewFunction is a function to register.
type NewFunction struct {
	Registry
	dataflow.Function
}

// AddFunction registers a function, which grants nothing.
func (n *Node) AddFunction(ctx context.Context, req NewFunction) (protocol.Function, error) {
	req.InputSchema = cmp.Or(req.InputSchema, dataflow.Identity.InputSchema) // no arguments
	return protocol.RegisterFunction.Call(ctx, n.Controller.Party, n.sentinelOf(req.Registry),
		protocol.FunctionRegistration{Registering: protocol.Registering{Function: req.Function}})
}

// A NamedFunction is a function in a registry.
type NamedFunction struct {
	Registry
	protocol.FunctionName
}

// AcceptFunction lets every agent see a function that an agent registered.
func (n *Node) AcceptFunction(ctx context.Context, req NamedFunction) (protocol.Function, error) {
	return protocol.AcceptFunction.Call(ctx, n.Controller.Party, n.sentinelOf(req.Registry), req.FunctionName)
}

// A FunctionRange is part of a registry.
type FunctionRange struct {
	Registry
	protocol.Range
}

// BrowseFunctions is [Node.ListFunctions], in pages.
func (n *Node) BrowseFunctions(ctx context.Context, r FunctionRange) ([]protocol.Function, error) {
	return protocol.BrowseFunctions.Call(ctx, n.Controller.Party, n.sentinelOf(r.Registry), r.Range)
}

// GetFunction returns one function of a registry.
func (n *Node) GetFunction(ctx context.Context, f NamedFunction) (protocol.Function, error) {
	return protocol.GetFunction.Call(ctx, n.Controller.Party, n.sentinelOf(f.Registry), f.FunctionName)
}
