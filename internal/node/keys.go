package node

import (
	"context"

	"github.com/edocs-dev/edocs/internal/apikey"
	"github.com/edocs-dev/edocs/internal/store"
)

// A NewKey is an API key with its secret, which cannot be had again.
type NewKey struct {
	apikey.Key
	Secret string `json:"key"`
}

// AddKey makes an API key with the name, role and attributes of k.
func (n *Node) AddKey(ctx context.Context, k apikey.Key) (made NewKey, err error) {
	if err = n.Catalog.CheckRole(k.Role); err == nil {
		made.Key, made.Secret, err = n.Keys.Add(ctx, actor(ctx), k)
	}
	return made, err
}

// RevokeKey ends an API key.
func (n *Node) RevokeKey(ctx context.Context, id string) (apikey.Key, error) {
	return n.Keys.Revoke(ctx, actor(ctx), id)
}

// ListKeys lists the API keys, without their secrets.
func (n *Node) ListKeys(ctx context.Context, page store.Page) ([]apikey.Key, error) {
	return n.Keys.List(ctx, page)
}
