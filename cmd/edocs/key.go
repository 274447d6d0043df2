package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/apikey"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/store"
)

func (c *cli) keyCommand() *cobra.Command {
	return group("key", "Manage the API keys of the analytics tools", c.firstStep(c.keyAddCommand()), &cobra.Command{
		Use:   "list",
		Short: "List the keys, without their secrets",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return performOnKeys(cmd, c, (*node.Node).ListKeys, store.Page{}, (*apikey.Keys).List, printKeys)
		},
	}, &cobra.Command{
		Use:   "revoke ID",
		Short: "Revoke a key, at once, by its id or its secret",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			revoke := func(keys *apikey.Keys, ctx context.Context, id string) (apikey.Key, error) {
				return keys.Revoke(ctx, localActor, id)
			}
			return performOnKeys(cmd, c, (*node.Node).RevokeKey, args[0], revoke, func(w io.Writer, key apikey.Key) { fmt.Fprintln(w, "Revoked", key.ID) })
		},
	})
}

// performOnKeys is perform, for a folder that may serve only stdio and so have no
// node. One that runs must be asked: it remembers keys, and has its own from the environment.
func performOnKeys[In, Out any](cmd *cobra.Command, c *cli, op operation[In, Out], in In, direct func(*apikey.Keys, context.Context, In) (Out, error), text func(io.Writer, Out)) error {
	ctx := cmd.Context()
	dir, err := c.nodeDir(ctx)
	if err != nil {
		return err
	}
	out, err := node.CallOr(ctx, dir, op, in, func() (out Out, err error) {
		err = c.withKeys(ctx, func(_ *local, keys *apikey.Keys) error {
			out, err = direct(keys, ctx, in)
			return err
		})
		return out, err
	})
	if err != nil {
		return err
	}
	return c.print(out, func(w io.Writer) { text(w, out) })
}

func (c *cli) withKeys(ctx context.Context, run func(*local, *apikey.Keys) error) error {
	return c.withLocal(ctx, nil, func(l *local) error {
		keys, err := l.keys(ctx)
		if err != nil {
			return err
		}
		return run(l, keys)
	})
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
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return c.withKeys(cmd.Context(), func(l *local, keys *apikey.Keys) error {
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
		})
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
