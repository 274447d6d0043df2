package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/config"
)

func (c *cli) policyCommand() *cobra.Command {
	return group("policy", "See and change what each role may read", c.firstStep(c.policyShowCommand()), c.firstStep(c.policyReviewCommand()),
		c.policySetCommand(config.Allow, "Let a role read columns"),
		c.policySetCommand(config.Mask, "Show a role only the first two characters of columns"),
		c.policySetCommand(config.Hash, "Show a role stable pseudonyms in place of columns' values"),
		c.policySetCommand(config.Deny, "Hide columns from a role"))
}

func (c *cli) policyShowCommand() *cobra.Command {
	var roles []string
	cmd := &cobra.Command{
		Use:   "show [SOURCE...]",
		Short: "Print each role's access to each column",
		RunE: func(cmd *cobra.Command, sources []string) error {
			return c.withLocal(cmd.Context(), sources, func(l *local) error {
				policy, err := l.Policy(cmd.Context(), roles...)
				if err != nil {
					return err
				}
				defer warnOf(policy.Problems)
				return c.print(policy, func(w io.Writer) { printPolicy(w, policy) })
			})
		},
	}
	cmd.Flags().StringArrayVar(&roles, "role", nil, "print only this `role`")
	return cmd
}

func printPolicy(w io.Writer, policy catalog.Policy) {
	if len(policy.Tables) == 0 {
		fmt.Fprintln(w, "There are no tables yet. `edocs policy show SOURCE` writes a source's starter policy, as serving it does.")
	}
	for i, table := range policy.Tables {
		if i > 0 {
			fmt.Fprintln(w)
		}
		heading := []any{table.Name, ""}
		if table.Missing {
			heading[1] = "(not found)"
		}
		for _, role := range policy.Roles {
			heading = append(heading, role)
		}
		row(w, heading...)
		for _, column := range table.Columns {
			cells := []any{"  " + column.Name, column.Type}
			for _, role := range policy.Roles {
				cells = append(cells, column.Access[role])
			}
			if column.New {
				cells = append(cells, "(new: see `edocs policy review`)")
			}
			row(w, cells...)
		}
		for _, role := range policy.Roles {
			if condition := table.Rows[role]; condition != "" {
				row(w, "  "+role+" sees rows where "+strings.TrimSpace(condition))
			}
		}
	}
}

func (c *cli) policyReviewCommand() *cobra.Command {
	var accept bool
	cmd := &cobra.Command{
		Use:   "review [SOURCE...]",
		Short: "List new and doubtful columns, with reasons",
		RunE: func(cmd *cobra.Command, sources []string) error {
			return c.withLocal(cmd.Context(), sources, func(l *local) error {
				findings, err := l.Review(cmd.Context())
				if err == nil && accept {
					err = l.Accept(cmd.Context(), localActor, findings)
				}
				if err != nil {
					return err
				}
				defer warnOf(l.Unreadable())
				return c.print(findings, func(w io.Writer) { printFindings(w, findings, accept) })
			})
		},
	}
	cmd.Flags().BoolVar(&accept, "accept", false, "settle every column as listed")
	return cmd
}

func printFindings(w io.Writer, findings []catalog.Finding, accepted bool) {
	if len(findings) == 0 {
		fmt.Fprintln(w, "Nothing awaits review.")
		return
	}
	row(w, "COLUMN", "STATE", "ROLE", "ACCESS", "REASON")
	for _, f := range findings {
		row(w, f.Table+"."+f.Column, either(f.New, "new", "doubtful"), f.Role, f.Access, f.Reason)
	}
	if accepted {
		fmt.Fprintln(w, "\nAccepted.")
		return
	}
	fmt.Fprintln(w, "\nA doubtful column already has the access shown. A new one is hidden until it is settled.")
	fmt.Fprintln(w, "Settle one with `edocs policy allow|mask|hash|deny TABLE.COLUMN`, or all as shown with --accept.")
}

func (c *cli) policySetCommand(access config.Access, short string) *cobra.Command {
	var role string
	cmd := &cobra.Command{
		Use:   string(access) + " TABLE.COLUMN...",
		Short: short,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, columns []string) error {
			return c.withLocal(cmd.Context(), nil, func(l *local) error {
				changes, err := l.SetAccess(cmd.Context(), localActor, role, access, columns...)
				if err != nil {
					return err
				}
				return c.print(changes, func(w io.Writer) {
					for _, change := range changes {
						say(w, "%s.%s: %s for %s (was %s)", change.Table, change.Column, change.Access, change.Role, change.Was)
					}
				})
			})
		},
	}
	cmd.Flags().StringVar(&role, "role", config.Analyst, "the `role` to change")
	return cmd
}
