package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func (c *cli) doctorCommand() *cobra.Command {
	var enforce bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check configuration, sources, peers, clock and file modes, and say what to do", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := c.nodeDir(cmd.Context())
			if err != nil {
				return err
			}
			if enforce {
				if _, err := node.Call(cmd.Context(), dir, (*node.Node).EnforcePolicy, node.None{}); err != nil {
					return err
				}
			}
			findings, err := node.Call(cmd.Context(), dir, (*node.Node).Doctor, node.None{})
			if err != nil {
				findings = []node.Finding{node.Problem("configuration", err)}
			}
			if err := c.print(findings, func(w io.Writer) {
				for _, f := range findings {
					if row(w, f.Status, f.Check, f.Message); f.Hint != "" {
						row(w, "", "", "→ "+f.Hint)
					}
				}
			}); err != nil {
				return err
			}
			if slices.ContainsFunc(findings, func(f node.Finding) bool { return f.Status == node.Broken }) {
				return refusal.Invalid("the node has problems")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&enforce, "enforce-policy", false, "first make this replica's edocs.yaml the policy in force; replicas with another then refuse calls")
	return cmd
}
