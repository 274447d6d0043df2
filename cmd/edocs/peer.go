package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/peer"
)

func (c *cli) peerCommand() *cobra.Command {
	return group("peer", "Manage the nodes that this one trusts",
		c.firstStep(named(c, "add URL", "Trust another node's agents, person server and Sentinel, and list its providers", (*node.Node).AddPeer,
			func(w io.Writer, p node.AddedPeer) {
				if p.Mutual {
					say(w, "This node and %s trust each other.", p.ID)
				} else {
					say(w, "This node trusts %s. %s", p.ID, p.Remaining)
				}
			})),
		listing(c, "List the peers", (*node.Node).ListPeers, &node.None{},
			"PROVIDER\tURL\tPUBLISHING AGENTS\tLAST ANSWERED", "No peers. `edocs peer add URL` adds one.",
			func(p peer.Peer) []any { return []any{p.Provider, p.ID, len(p.Publishers), when(p.Seen)} }),
		named(c, "remove URL", "Stop trusting a node", (*node.Node).RemovePeer,
			func(w io.Writer, id aauth.ServerID) { say(w, "This node no longer trusts %s.", id) }))
}
