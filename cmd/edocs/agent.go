package main

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/store"
)

func (c *cli) agentCommand() *cobra.Command {
	var req node.NewAgent
	var remote string
	add := &cobra.Command{
		Use: "add NAME", Short: "Enrol an agent, and print the environment of its bridge", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if req.Name = args[0]; remote != "" {
				return c.enrolRemote(cmd.Context(), remote, req)
			}
			return perform(cmd, c, (*node.Node).AddAgent, req, sayEnrolled)
		},
	}
	add.Flags().StringVar(&req.Person, "person", "", "the `person` it acts for (default the owner)")
	add.Flags().StringVar(&req.DisplayName, "display-name", "", "what consent prompts call it")
	add.Flags().StringVar((*string)(&req.Consent), "consent", "", "where its person decides: `browser` (default), or terminal, which is safe only where the model has no shell")
	add.Flags().StringVar(&remote, "node", "", "enrol with the node at this `URL`, where you sign in through the browser; the key stays on this machine")
	add.MarkFlagsMutuallyExclusive("node", "person")
	return group("agent", "Manage this node's agents", c.firstStep(add), c.firstStep(c.allowAgentCommand()),
		listing(c, "List the agents", (*node.Node).ListAgents, &store.Page{}, "AGENT\tPERSON\tCONSENT\tSTATE", "No agents. `edocs agent add NAME` enrols one.",
			func(a person.Agent) []any {
				return []any{a.ID, a.Person, a.Consent, either(a.Revoked, "revoked", "active")}
			}),
		named(c, "revoke AGENT", "End an agent's key, tokens and consents; or as PARENT+NAME, one sub-agent", (*node.Node).RevokeAgent,
			func(w io.Writer, a person.Agent) { say(w, "Revoked %s.", a.ID) }))
}

func sayEnrolled(w io.Writer, e node.Enrolled) {
	say(w, "%s acts for %s, who decides in the %s. `edocs bridge` runs as it with:", e.ID, e.Person, e.Consent)
	for _, pair := range e.Env.Environ() {
		say(w, "  %s", pair)
	}
}

func (c *cli) enrolRemote(ctx context.Context, url string, req node.NewAgent) error {
	id, err := serverID(url)
	if err := cmp.Or(err, person.CheckAgentName(req.Name)); err != nil {
		return err
	}
	dir, err := c.dir()
	if err != nil {
		return err
	}
	applicant := protocol.Applicant{Name: req.Name, DisplayName: req.DisplayName, Consent: string(req.Consent)}
	r, err := agentenv.Enrol(ctx, agentenv.RemoteDir(dir, req.Name), id, applicant, func(link, code string) {
		say(os.Stderr, "Open this page, check that it shows the code %s, and approve:", code)
		say(os.Stderr, "  %s", link)
	})
	if err != nil {
		return err
	}
	return c.print(r, func(w io.Writer) { sayEnrolled(w, enrolledOf(r)) })
}

func enrolledOf(r agentenv.Remote) node.Enrolled {
	return node.Enrolled{ID: r.ID, Env: r.Env, Person: r.Person, Consent: person.ConsentMode(r.Consent)}
}

// remoteAgent returns the agent of this name that `agent add --node` enrolled from dir, if there is one.
func remoteAgent(dir, name string) (node.Enrolled, bool) {
	r, err := agentenv.ReadRemote(agentenv.RemoteDir(dir, name))
	return enrolledOf(r), err == nil
}

// findAgent returns an agent whose files are in dir: one of another machine's node, or else of the node there.
func findAgent(ctx context.Context, dir, name string) (node.Enrolled, error) {
	if e, ok := remoteAgent(dir, name); ok {
		return e, nil
	}
	return node.Call(ctx, dir, (*node.Node).GetAgent, name)
}

func (c *cli) allowAgentCommand() *cobra.Command {
	var g person.Guest
	var provider string
	cmd := &cobra.Command{
		Use: "allow AGENT_ID", Short: "Let an agent of another provider use this node as its person server", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			g.ID = aauth.AgentID(args[0])
			g.Provider = aauth.ServerID(cmp.Or(provider, "https://"+g.ID.Domain()))
			return perform(cmd, c, (*node.Node).AllowAgent, g, func(w io.Writer, a person.Agent) {
				say(w, "%s acts for %s, who decides in the browser.", a.ID, a.Person)
			})
		},
	}
	cmd.Flags().StringVar(&g.Person, "person", "", "the `person` it acts for (default the owner)")
	cmd.Flags().StringVar(&provider, "provider", "", "its provider's `URL`, if that is on loopback")
	return cmd
}
