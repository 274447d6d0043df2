package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/proxy"
	"github.com/edocs-dev/edocs/internal/stdio"
)

func (*cli) proxyCommand() *cobra.Command {
	var registry, mission string
	var allow []string
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Serve an agent's host the tools that call any AAuth resource",
		Long:  "Serve an agent's host, on stdio, the tools that call any AAuth resource through its OpenAPI or MCP description.\nIts environment is what `edocs agent add` prints.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			env, limits, err := agentEnvironment()
			if err != nil {
				return err
			}
			env.Mission = cmp.Or(mission, env.Mission)
			cfg := proxy.Config{Env: env, TokenBudget: limits.TokenBudget}
			if cfg.Allow, err = serverIDs(append(allow, strings.Fields(strings.ReplaceAll(os.Getenv("EDOCS_PROXY_ALLOW"), ",", " "))...)...); err != nil {
				return err
			}
			if cfg.Registry, err = serverID(cmp.Or(registry, os.Getenv("EDOCS_REGISTRY_URL"))); err != nil {
				return err
			}
			p, err := proxy.New(cfg)
			if err != nil {
				return err
			}
			return p.Serve(cmd.Context(), stdio.Transport{})
		},
	}
	cmd.Flags().StringVar(&registry, "registry", "", "the `URL` of the registry to find resources in (default EDOCS_REGISTRY_URL, else the agent's node)")
	cmd.Flags().StringVar(&mission, "mission", "", "the `s256` of the mission for calls that name none (default EDOCS_MISSION)")
	cmd.Flags().StringArrayVar(&allow, "allow", nil, "the `URL` of a resource that may be at a private address (also EDOCS_PROXY_ALLOW)")
	return cmd
}
