package node

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/peer"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// An AddedPeer is a peer, and whether it trusts this node yet.
type AddedPeer struct {
	ID       aauth.ServerID `json:"url"`
	Provider string         `json:"provider_id"`
	Mutual   bool           `json:"mutual"`
	// Remaining says what is left to do, if it is not mutual.
	Remaining string `json:"remaining,omitempty"`
}

// AddPeer trusts another node. That node need not be up, or trust this one yet.
func (n *Node) AddPeer(ctx context.Context, url string) (added AddedPeer, err error) {
	if added.ID, err = aauth.ServerOf(url); err != nil {
		return added, refusal.Invalid("%v", err).WithHint("Use the address that the other node's `edocs serve` printed.")
	}
	added.Provider = dataflow.NodeProvider(added.ID)
	if err := n.Peers.Add(ctx, actor(ctx), added.ID); err != nil {
		return added, err
	}
	n.verifier.Discovery().Forget(added.ID)
	err = n.exchange.Swap(ctx, added.ID)
	for patience := time.Now().Add(time.Second); refusal.CodeOf(err) == refusal.Unavailable && time.Now().Before(patience) && sleep(ctx, 100*time.Millisecond) == nil; {
		err = n.exchange.Swap(ctx, added.ID) // it may have been started a moment ago
	}
	switch added.Mutual = err == nil; {
	case refusal.CodeOf(err) == refusal.Unavailable:
		added.Remaining = fmt.Sprintf("It did not answer. Once it runs, its owner needs `edocs peer add %s`.", n.ID)
	case err != nil:
		added.Remaining = fmt.Sprintf("It does not know this node yet. Its owner needs `edocs peer add %s`, while this node runs.", n.ID)
	}
	return added, n.writeProviderFile(ctx)
}

// ListPeers lists the peers.
func (n *Node) ListPeers(ctx context.Context, _ None) ([]peer.Peer, error) { return n.Peers.List(ctx) }

// RemovePeer stops trusting a node, named by its address or provider id.
func (n *Node) RemovePeer(ctx context.Context, name string) (aauth.ServerID, error) {
	if id, err := aauth.ServerOf(name); err == nil {
		name = string(id)
	}
	id, err := n.Peers.Remove(ctx, actor(ctx), name)
	if err != nil {
		return id, err
	}
	return id, n.writeProviderFile(ctx)
}

func (n *Node) ownDirectory(ctx context.Context) (d protocol.Directory, err error) {
	if d.Publishers, err = n.Provider.Publishers(ctx); err != nil {
		return d, err
	}
	d.RevokedKeys, err = n.People.RevokedKeys(ctx)
	return d, err
}

// providers returns the providers that this node's agents can list: its own and its peers'.
func (n *Node) providers(ctx context.Context) ([]protocol.Provider, error) {
	publishers, err := n.Provider.Publishers(ctx)
	if err != nil {
		return nil, err
	}
	peers, err := n.Peers.List(ctx)
	if err != nil {
		return nil, err
	}
	var nodes, agents []protocol.Provider
	for _, p := range append([]peer.Peer{{ID: n.ID, Publishers: publishers}}, peers...) {
		name, url := dataflow.NodeProvider(p.ID), p.ID.URL(protocol.ProviderMCPPath)
		nodes = append(nodes, protocol.Provider{ID: name, DisplayName: name, Description: "Documents of the node " + string(p.ID), MCPURL: url})
		for _, agent := range p.Publishers {
			agents = append(agents, protocol.Provider{
				ID: dataflow.AgentProvider(agent), DisplayName: agent.Local() + " at " + name, Description: "Results that the agent " + string(agent) + " has published", MCPURL: url,
			})
		}
	}
	// The agent "data" of example.com must not take the name of data.example.com.
	agents = slices.DeleteFunc(agents, func(agent protocol.Provider) bool {
		return slices.ContainsFunc(nodes, func(node protocol.Provider) bool { return node.ID == agent.ID })
	})
	return append(nodes, agents...), nil
}

func (n *Node) providerFile() string { return filepath.Join(n.Dir, "agents", "providers.json") }

// writeProviderFile keeps the agents' provider file current.
func (n *Node) writeProviderFile(ctx context.Context) error {
	n.directory.Lock()
	defer n.directory.Unlock()
	providers, err := n.providers(ctx)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(providers, "", "  ")
	if err != nil {
		return err
	}
	if _, err := os.Stat(n.providerFile()); err == nil && string(text) == n.directory.written {
		return nil
	}
	if err := agentenv.WritePrivate(n.providerFile(), text); err != nil {
		return err
	}
	n.directory.written = string(text)
	return nil
}
