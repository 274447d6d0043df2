package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/apikey"
	"github.com/edocs-dev/edocs/internal/catalog"
)

func (c *cli) keyCommand() *cobra.Command {
	return group("key", "Manage the API keys of the analytics tools", c.firstStep(c.keyAddCommand()), &cobra.Command{
		Use:   "list",
		Short: "List the keys, without their secrets",
		Args:  cobra.NoArgs,
		RunE: c.withKeys(func(cmd *cobra.Command, _ []string, _ *local, keys *apikey.Keys) error {
			all, err := keys.List(cmd.Context())
			if err != nil {
				return err
			}
			return c.print(all, func(w io.Writer) { printKeys(w, all) })
		}),
	}, &cobra.Command{
		Use:   "revoke ID",
		Short: "Revoke a key, at once, by its id or its secret",
		Args:  cobra.ExactArgs(1),
		RunE: c.withKeys(func(cmd *cobra.Command, args []string, _ *local, keys *apikey.Keys) error {
			key, err := keys.Revoke(cmd.Context(), localActor, args[0])
			if err != nil {
				return err
			}
			return c.print(key, func(w io.Writer) { fmt.Fprintln(w, "Revoked", key.ID) })
		}),
	})
}

func (c *cli) withKeys(run func(*cobra.Command, []string, *local, *apikey.Keys) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return c.withLocal(cmd.Context(), nil, func(l *local) error {
			keys, err := l.keys(cmd.Context())
			if err != nil {
				return err
			}
			return run(cmd, args, l, keys)
		})
	}
}

func (c *cli) keyAddCommand() *cobra.Command {
	var (
		name, role string
		attrs      []string
	)
	cmd := &cobra.Command{
		Use:     "add --role ROLE",
		Short:   "Make a key, and print it once",
		Example: "  edocs key add --role regional --attr region=emea --name 'EMEA assistant'",
		Args:    cobra.NoArgs,
		RunE: c.withKeys(func(cmd *cobra.Command, _ []string, l *local, keys *apikey.Keys) error {
			caller, err := l.caller(name, role, attrs)
			if err != nil {
				return err
			}
			key, secret, err := keys.Add(cmd.Context(), localActor, apikey.Key{Name: name, Role: role, Attributes: caller.Attributes})
			if err != nil {
				return err
			}
			return c.print(struct {
				Secret string `json:"key"`
				apikey.Key
			}{secret, key}, func(w io.Writer) {
				fmt.Fprintf(os.Stderr, "Made %s for the role %s. Its secret is not shown again:\n", key.ID, role)
				fmt.Fprintln(w, secret)
			})
		}),
	}
	cmd.Flags().StringVar(&role, "role", "", "the `role` that its holder queries under")
	cmd.Flags().StringArrayVar(&attrs, "attr", nil, "an attribute for row policies, as `NAME=VALUE`")
	cmd.Flags().StringVar(&name, "name", "", "what it is for")
	require(cmd, "role")
	return cmd
}

func printKeys(w io.Writer, keys []apikey.Key) {
	if len(keys) == 0 {
		fmt.Fprintln(w, "There are no keys. Make one with `edocs key add --role analyst`.")
		return
	}
	row(w, "ID", "NAME", "ROLE", "ATTRIBUTES", "CREATED", "STATE")
	for _, key := range keys {
		row(w, key.ID, key.Name, key.Role, catalog.FormatAttributes(key.Attributes, " "), when(key.Created), either(key.Revoked.IsZero(), "active", "revoked"))
	}
}
