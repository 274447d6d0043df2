package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/node"
)

// An operation is a method expression of the node.
type operation[In, Out any] = func(*node.Node, context.Context, In) (Out, error)

// call runs an operation on the node, which may be running or not.
func call[In, Out any](ctx context.Context, c *cli, op operation[In, Out], in In) (out Out, err error) {
	dir, err := c.nodeDir(ctx)
	if err != nil {
		return out, err
	}
	return node.Call(ctx, dir, op, in)
}

// perform runs an operation and prints its result.
func perform[In, Out any](cmd *cobra.Command, c *cli, op operation[In, Out], in In, text func(io.Writer, Out)) error {
	out, err := call(cmd.Context(), c, op, in)
	if err != nil {
		return err
	}
	return c.print(out, func(w io.Writer) { text(w, out) })
}

// named returns a command that passes its one argument to an operation.
func named[Out any](c *cli, use, short string, op operation[string, Out], text func(io.Writer, Out)) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return perform(cmd, c, op, args[0], text) },
	}
}

// listing returns a "list" command. It prints a table under the tab-separated
// header, or says what to do if there is nothing in it.
func listing[In, T any](c *cli, short string, op operation[In, []T], in *In, header, empty string, cells func(T) []any) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return perform(cmd, c, op, *in, func(w io.Writer, items []T) {
				if len(items) == 0 {
					fmt.Fprintln(os.Stderr, empty)
					return
				}
				fmt.Fprintln(w, header)
				for _, item := range items {
					row(w, cells(item)...)
				}
			})
		},
	}
}

// group returns a command that only has subcommands.
func group(use, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(subcommands...)
	return cmd
}
