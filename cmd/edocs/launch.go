package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/hosts"
	"github.com/edocs-dev/edocs/internal/demo"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func (c *cli) launchCommand() *cobra.Command {
	var req node.NewAgent
	var id string
	cmd := &cobra.Command{
		Use:   "launch HOST AGENT [-- ARGS]",
		Short: "Start Claude Code or Codex as an agent, with eDocs as its only tools",
		Long: `Enrols the agent if it is new, and starts the host (claude or codex) in an empty
folder, with its own tools off and consent asked in the terminal. ARGS go to the host.
While a demo runs, the agent is the demo's, unless a node's folder is named.`,
		Args: argsBeforeDash(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, host := cmd.Context(), hosts.Host(args[0])
			if _, err := hosts.Find(host); err != nil {
				return err
			}
			if req.Name = args[1]; id != "" {
				req.Name, _, _ = strings.Cut(strings.TrimPrefix(id, "aauth:"), "@")
			}
			dir, err := c.homeOf(ctx, req.Name)
			if err != nil {
				return err
			}
			if remote, ok := remoteAgent(dir, req.Name); ok && id != "" && id != string(remote.ID) {
				return refusal.Invalid("the agent %q here is %s", req.Name, remote.ID)
			} else if !ok && id != "" {
				address, err := node.Call(ctx, dir, (*node.Node).GetAddress, node.None{})
				if err != nil {
					return err
				}
				if possible := aauth.NewAgentID(req.Name, address); id != string(possible) {
					return refusal.Invalid("this node cannot enrol %q: its agents' ids are like %s", id, possible)
				}
				if req.Name != args[1] {
					req.DisplayName = cmp.Or(req.DisplayName, args[1])
				}
			}
			err = launch(ctx, dir, host, req, args[2:])
			if exit, ok := errors.AsType[*exec.ExitError](err); ok {
				os.Exit(max(exit.ExitCode(), 1)) // the host has said why
			}
			return err
		},
	}
	cmd.Flags().StringVar(&id, "agent-id", "", "its whole `id`, such as aauth:assistant@bob.localhost; AGENT is then its display name")
	cmd.Flags().StringVar(&req.Person, "person", "", "the `person` it acts for (default the owner)")
	cmd.Flags().StringVar(&req.DisplayName, "display-name", "", "what consent prompts call it")
	return cmd
}

// homeOf returns the folder of the node that an agent is to be launched from.
// That node must be running, or starting: the bridge can do nothing without it.
func (c *cli) homeOf(ctx context.Context, agent string) (string, error) {
	if c.dirFlag == "" && os.Getenv("EDOCS_DIR") == "" {
		if dir, ok := demo.Find(ctx, agent); ok {
			return dir, nil
		}
	}
	dir, err := c.dir()
	if _, remote := remoteAgent(dir, agent); remote {
		return dir, err
	}
	for patience := time.Now().Add(4 * time.Second); err == nil && !node.Running(ctx, dir); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(patience) {
			err = refusal.New(refusal.Unavailable, "no node is running in %s", dir).WithHint("Start one with `edocs serve`, or try `edocs demo`.")
		}
	}
	return dir, err
}

// launch runs a host as an agent of the node in dir. A new agent consents in
// the terminal. One that exists keeps its way, because it may also be configured
// in a host that has a shell; and one that was revoked stays revoked.
func launch(ctx context.Context, dir string, host hosts.Host, req node.NewAgent, args []string) error {
	agent, err := findAgent(ctx, dir, req.Name)
	if refusal.CodeOf(err) == refusal.UnknownRef {
		req.Consent, err = person.Terminal, nil
	}
	if _, remote := remoteAgent(dir, req.Name); remote && req.Person != "" {
		err = refusal.Invalid("%s acts for %s, who enrolled it at %s", agent.ID, agent.Person, agent.Env.Resource)
	} else if err == nil && !remote && req != (node.NewAgent{Name: req.Name}) {
		agent, err = node.Call(ctx, dir, (*node.Node).AddAgent, req)
	}
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	say(os.Stderr, "Starting %s as %s, for %s, who decides in the %s.", host, agent.ID, agent.Person, agent.Consent)
	return hosts.Launch(ctx, hosts.Session{Host: host, Executable: self, Agent: hostAgent(agent), DisplayName: req.DisplayName, Args: args})
}

func hostAgent(e node.Enrolled) hosts.Agent { return hosts.Agent{ID: string(e.ID), Env: e.Env.Map()} }
