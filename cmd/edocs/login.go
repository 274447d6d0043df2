package main

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/node"
)

func (c *cli) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login [PERSON]", Short: "Print a one-time sign-in link, by default the owner's", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := perform(cmd, c, (*node.Node).Login, strings.Join(args, ""), func(w io.Writer, s node.SignIn) { row(w, s.Link) })
			if dir, _ := c.dir(); err == nil && !node.Running(cmd.Context(), dir) {
				say(os.Stderr, "No node is running in %s. The link works once `edocs serve` has started it.", dir)
			}
			return err
		},
	}
}
