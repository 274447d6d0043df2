package main

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/backup"
	"github.com/edocs-dev/edocs/internal/gateway"
)

func (c *cli) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup [FILE]", Short: "Copy a node, running or not, to one file", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := c.dir()
			if err != nil {
				return err
			}
			file := append(args, time.Now().Format("edocs-20060102-150405.zip"))[0]
			if err := backup.Write(cmd.Context(), dir, file); err != nil {
				return err
			}
			return c.print(map[string]string{"file": file}, func(w io.Writer) {
				say(w, "Wrote %s. It holds the node's keys and results, so keep it as you keep the data.", file)
			})
		},
	}
}

func (c *cli) restoreCommand() *cobra.Command {
	var postgres string
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Make a node from a backup, in an empty folder", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := c.dir()
			if err != nil {
				return err
			}
			variables, err := backup.Restore(cmd.Context(), args[0], dir, postgres)
			if err != nil {
				return err
			}
			return c.print(struct {
				Dir       string   `json:"dir"`
				Variables []string `json:"variables,omitempty"`
			}{dir, variables}, func(w io.Writer) {
				say(w, "Restored into %s. Whatever was revoked or removed since the backup is in force again.", dir)
				if len(variables) > 0 {
					say(w, "Passwords are not written to edocs.yaml: set %s before you serve it.", strings.Join(variables, " and "))
				}
			})
		},
	}
	cmd.Flags().StringVar(&postgres, "store", "", "the postgres:// `URL` of an empty database for the store (default SQLite, in the folder)")
	return cmd
}

// gatewayBackupCommands do not open the gateway, which would fill an empty store with tables.
func (c *cli) gatewayBackupCommands(config *string) []*cobra.Command {
	with := func(done string, fn func(ctx context.Context, store, file string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			if *config == "" {
				return errNoGatewayConfig
			}
			store, err := gateway.StoreLocation(*config)
			if err != nil {
				return err
			}
			file := append(args, time.Now().Format("edocs-gateway-20060102-150405.zip"))[0]
			if err := fn(cmd.Context(), store, file); err != nil {
				return err
			}
			return c.print(map[string]string{"file": file}, func(w io.Writer) { say(w, done, file) })
		}
	}
	return []*cobra.Command{{
		Use: "backup [FILE]", Short: "Copy the gateway's store, running or not, to one file", Args: cobra.MaximumNArgs(1),
		RunE: with("Wrote %s. It is of no use without the configuration and its keys, so keep those too.", backup.WriteGateway),
	}, {
		Use: "restore FILE", Short: "Fill the empty store that the configuration names from a backup", Args: cobra.ExactArgs(1),
		RunE: with("Restored %s. Whoever has connected or refreshed since the backup must connect again.", func(ctx context.Context, store, file string) error {
			return backup.RestoreGateway(ctx, file, store)
		}),
	}}
}
