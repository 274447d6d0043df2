package node

import (
	"context"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// AddResource lets the node's agents use an AAuth resource, and lists it in the node's registry.
func (n *Node) AddResource(ctx context.Context, r person.Resource) (person.Resource, error) {
	return n.People.AddResource(ctx, actor(ctx), r)
}

// ListResources lists the resources that have been added.
func (n *Node) ListResources(ctx context.Context, _ None) ([]person.Resource, error) {
	return n.People.Resources(ctx)
}

// RemoveResource stops the node's agents from using a resource.
func (n *Node) RemoveResource(ctx context.Context, url string) (aauth.ServerID, error) {
	id, err := aauth.ServerOf(url)
	if err != nil {
		return id, refusal.Invalid("%v", err)
	}
	return id, n.People.RemoveResource(ctx, actor(ctx), id)
}
