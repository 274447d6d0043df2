package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/bridge"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/stdio"
)

func (*cli) bridgeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "bridge",
		Short: "Serve an agent's host the tools that find and invoke documents",
		Long:  "Serve an agent's host, on stdio, the tools that find and invoke documents.\nIts environment is what `edocs agent add` prints.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			env, limits, err := agentEnvironment()
			if err != nil {
				return err
			}
			b, err := bridge.New(env, limits)
			if err != nil {
				return err
			}
			return b.Serve(cmd.Context(), stdio.Transport{})
		},
	}
}

// agentEnvironment reads what a host has given a bridge or a proxy.
func agentEnvironment() (agentenv.Env, config.Limits, error) {
	env, err := agentenv.FromEnvironment()
	limits, limitsErr := config.LimitsFromEnv()
	return env, limits, cmp.Or(err, limitsErr)
}
