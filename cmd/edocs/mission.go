package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/agent"
	"github.com/edocs-dev/edocs/aauth/egress"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/store"
)

func (c *cli) missionCommand() *cobra.Command {
	state := func(m person.Mission) string { return cmp.Or(m.Ended, "active until "+when(m.ExpiresAt)) }
	return group("mission", "Manage the work that people have approved for their agents", c.proposeMissionCommand(),
		listing(c, "List the missions", (*node.Node).ListMissions, &store.Page{}, "S256\tAGENT\tSTATE\tMISSION", "No missions. `edocs mission propose` asks for one.",
			func(m person.Mission) []any {
				return []any{m.ID, m.Agent, state(m), fmt.Sprintf("%.60s", m.Description)}
			}),
		named(c, "show S256", "Show a mission and its log", (*node.Node).GetMission, func(w io.Writer, m node.LoggedMission) {
			say(w, "%s, %s: %s", m.Mission.Agent, state(m.Mission), m.Mission.Description)
			for _, entry := range m.Log {
				row(w, when(entry.Time), entry.Kind, fmt.Sprintf("%.200s", entry.Detail))
			}
		}),
		named(c, "end S256", "Revoke a mission, and the tokens issued within it", (*node.Node).EndMission,
			func(w io.Writer, m person.Mission) { say(w, "The mission of %s is over: %s.", m.Agent, m.Ended) }))
}

func (c *cli) proposeMissionCommand() *cobra.Command {
	var resources []string
	cmd := &cobra.Command{
		Use: "propose AGENT DESCRIPTION", Short: "Propose a mission as an agent, and print its s256 once it is approved", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, err := serverIDs(resources...)
			if err != nil {
				return err
			}
			dir, err := c.nodeDir(cmd.Context())
			if err != nil {
				return err
			}
			e, err := findAgent(cmd.Context(), dir, args[0])
			if err != nil {
				return err
			}
			identity, err := e.Env.Identity()
			if err != nil {
				return err
			}
			ctx := agent.WithWaiter(cmd.Context(), agent.ShowLink(func(link string) { say(os.Stderr, "%s decides at %s", e.Person, link) }))
			var m person.Mission
			m.ID, m.Mission, err = e.Env.Agent(identity, egress.Client(e.Env.Transport(identity))).ProposeMission(ctx, aauth.MissionProposal{Description: args[1], Resources: ids})
			if err != nil {
				return protocol.Refusal(identity.Claims.PersonServer, err)
			}
			return c.print(m, func(w io.Writer) { say(w, "EDOCS_MISSION=%s", m.ID) })
		},
	}
	cmd.Flags().StringArrayVar(&resources, "resource", nil, "the `URL` of a resource where the agent may then act as its person")
	return cmd
}
