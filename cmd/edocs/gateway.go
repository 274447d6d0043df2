package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/gateway"
	"github.com/edocs-dev/edocs/internal/refusal"
)

var errNoGatewayConfig = refusal.Invalid("the gateway needs its configuration").WithHint("Name the file with --config; `edocs gateway --help` shows one.")

func (c *cli) gatewayCommand() *cobra.Command {
	var file string
	var running serverFlags
	with := func(fn func(ctx context.Context, g *gateway.Gateway, args []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			if file == "" {
				return errNoGatewayConfig
			}
			g, err := gateway.Open(cmd.Context(), file, slog.Default())
			if err != nil {
				return err
			}
			defer g.Close()
			return fn(cmd.Context(), g, args)
		}
	}
	cmd := &cobra.Command{
		Use:   "gateway --config FILE",
		Short: "Serve one public OAuth MCP address in front of many nodes",
		Long: `Serve one public OAuth MCP address in front of many nodes.

The gateway has its own configuration and store, and reads no node's folder.
Changes to tenants, clients and keys take effect while it runs.

  url: https://mcp.example.com
  keys: ["${EDOCS_GATEWAY_KEY}"]   # from: edocs gateway keygen
  tenants:
    - {id: acme, url: https://data.acme.example}`,
		Args: cobra.NoArgs,
		RunE: with(func(ctx context.Context, g *gateway.Gateway, _ []string) error {
			return running.around(ctx, func(ctx context.Context, wrap middleware) error {
				return g.Serve(ctx, wrap, func() { slog.Info("the gateway is ready", "mcp", g.URL()) })
			})
		}),
	}
	running.add(cmd)
	cmd.PersistentFlags().StringVar(&file, "config", "", "the gateway's configuration `file`")
	cmd.AddCommand(&cobra.Command{
		Use: "keygen", Short: "Print a new key for stored credentials", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			key := gateway.NewKey()
			return c.print(map[string]string{"key": key}, func(w io.Writer) { fmt.Fprintln(w, key) })
		},
	}, &cobra.Command{
		Use: "status", Short: "Check the configuration, and show tenants, pending revocations and keys in use", Args: cobra.NoArgs,
		RunE: with(c.gatewayStatus),
	}, &cobra.Command{
		Use: "grants", Short: "List the grants in force", Args: cobra.NoArgs,
		RunE: with(c.gatewayGrants),
	}, &cobra.Command{
		Use: "disconnect GRANT", Short: "End a grant, and revoke it at its tenant", Args: cobra.ExactArgs(1),
		RunE: with(func(ctx context.Context, g *gateway.Gateway, args []string) error {
			if err := g.Disconnect(ctx, args[0]); err != nil {
				return err
			}
			return c.print(map[string]string{"disconnected": args[0]}, func(w io.Writer) { row(w, "Disconnected "+args[0]+".") })
		}),
	})
	cmd.AddCommand(c.gatewayBackupCommands(&file)...)
	return cmd
}

func (c *cli) gatewayStatus(ctx context.Context, g *gateway.Gateway, _ []string) error {
	status, err := g.Status(ctx)
	if err != nil {
		return err
	}
	return c.print(status, func(w io.Writer) {
		row(w, "TENANT", "WORKSPACE", "STATE", "GRANTS", "URL")
		for _, t := range status.Tenants {
			state := "active"
			if t.Suspended {
				state = "suspended"
			}
			row(w, t.ID, t.Workspace, state, t.Grants, t.URL)
		}
		fmt.Fprintf(w, "\nRevocations pending: %d\nConnections under other keys than the first: %d\n", status.Revocations, status.OtherKeys)
	})
}

func (c *cli) gatewayGrants(ctx context.Context, g *gateway.Gateway, _ []string) error {
	grants, err := g.Grants(ctx)
	if err != nil {
		return err
	}
	return c.print(grants, func(w io.Writer) {
		row(w, "GRANT", "TENANT", "USER", "CLIENT", "SINCE")
		for _, grant := range grants {
			row(w, grant.ID, grant.Tenant, grant.UserID, grant.Client, grant.Created.Local().Format(time.DateTime))
		}
	})
}
