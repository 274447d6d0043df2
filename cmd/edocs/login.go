package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/node"
)

func (c *cli) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login [PERSON]", Short: "Print a one-time sign-in link, by default the owner's", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return perform(cmd, c, (*node.Node).Login, strings.Join(args, ""), func(w io.Writer, s node.SignIn) { row(w, s.Link) })
		},
	}
}
