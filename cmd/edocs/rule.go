package main

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/controller"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/store"
)

func (c *cli) ruleCommand() *cobra.Command {
	return group("rule", "Manage the rules that let dataflows through, or block them",
		c.ruleSave(&cobra.Command{
			Use: "add", Short: "Add a rule", Args: cobra.NoArgs,
			Example: `  edocs rule add --doc staff --function query_table@1 --any-args --to aauth:assistant@bob.localhost
  edocs rule add --output-of RULE --function identity@1 --to '*@carol.localhost' --expires 30d
  edocs rule add --deny --to aauth:mallory@newparty.localhost`,
		}),
		listing(c, "List the rules, oldest first", (*node.Node).ListRules, &store.Page{}, "ID\tRULE", "No rules, so every dataflow is denied. `edocs rule add` adds one.",
			func(r controller.Rule) []any { return []any{r.ID, r.String()} }),
		c.ruleSave(&cobra.Command{Use: "edit RULE", Short: "Change the given parts of a rule", Args: cobra.ExactArgs(1)}),
		c.ruleRemove(), c.ruleTest(), c.ruleExport(), c.ruleImport())
}

// ruleSave completes "add", which has no argument, and "edit".
func (c *cli) ruleSave(cmd *cobra.Command) *cobra.Command {
	change := ruleFlags(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var spec node.RuleSpec
		if len(args) == 1 {
			r, err := call(cmd.Context(), c, (*node.Node).GetRule, args[0])
			if err != nil {
				return err
			}
			spec = node.SpecOf(r.Rule)
		}
		if err := change(&spec); err != nil {
			return err
		}
		if !*yes && c.interactive() {
			if err := confirmDraft(cmd.Context(), c, (*node.Node).DraftRule, spec); err != nil {
				return err
			}
			return perform(cmd, c, (*node.Node).SaveRule, spec, func(w io.Writer, d node.Draft) { say(w, "Saved as %s.", d.ID) })
		}
		return perform(cmd, c, (*node.Node).SaveRule, spec, func(w io.Writer, d node.Draft) { sayDraft(w, d.ID+": ", d) })
	}
	return cmd
}

// confirmDraft shows what an operation would let through, and asks.
func confirmDraft[In any](ctx context.Context, c *cli, op operation[In, node.Draft], in In) error {
	d, err := call(ctx, c, op, in)
	if err != nil {
		return err
	}
	sayDraft(os.Stderr, "", d)
	return confirm(ctx, "Go ahead?")
}

func sayDraft(w io.Writer, prefix string, d node.Draft) {
	say(w, "%s%s", prefix, d.Words)
	if d.Doubt != "" {
		say(w, "  Note: %s", d.Doubt)
	}
	if d.Columns == nil {
		return
	}
	names := map[config.Access][]string{}
	for _, column := range d.Columns {
		names[column.Access] = append(names[column.Access], column.Name)
	}
	if len(names) == 0 {
		say(w, "  The role %s sees no column of it. `edocs policy show` says why.", d.Name)
	}
	for _, kind := range []struct {
		access config.Access
		label  string
	}{{config.Allow, "Exposes"}, {config.Mask, "Masked"}, {config.Hash, "Hashed"}} {
		if len(names[kind.access]) > 0 {
			say(w, "  %s: %s", kind.label, strings.Join(names[kind.access], ", "))
		}
	}
}

func (c *cli) ruleRemove() *cobra.Command {
	return &cobra.Command{
		Use: "remove RULE...", Short: "Remove rules, which stops the next call under them", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			return perform(cmd, c, (*node.Node).RemoveRules, ids, func(w io.Writer, r node.Removed) {
				say(w, "Removed %s.", strings.Join(r.Removed, ", "))
				for _, dependent := range r.Dependents {
					say(w, "%s still covers the outputs that exist: %s", dependent.ID, dependent.String())
				}
			})
		},
	}
}

func (c *cli) ruleTest() *cobra.Command {
	var trial node.Trial
	cmd := &cobra.Command{
		Use: "test", Short: "Say how this node's rules would decide a dataflow, and why", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return perform(cmd, c, (*node.Node).TestRule, trial, func(w io.Writer, e controller.Explanation) {
				if e.Name == "" {
					say(w, "%s: %s.", e.Effect, e.Reason)
				} else {
					say(w, "%s, as %s: %s.", e.Effect, e.Name, e.Reason)
				}
				for _, r := range e.Considered {
					row(w, "  "+r.Rule, cmp.Or(r.Mismatch, "it matches"), r.Sentence)
				}
			})
		},
	}
	cmd.Flags().StringVar(&trial.Document, "doc", "", "the `document`, origin or derived")
	cmd.Flags().StringVar(&trial.Function, "function", "", "the function's `id`")
	cmd.Flags().StringVar((*string)(&trial.To), "to", "", "the `agent` that would get the result")
	jsonFlag(cmd, &trial.Arguments, "args", "the arguments")
	require(cmd, "doc", "function", "to")
	return cmd
}

func (c *cli) ruleExport() *cobra.Command {
	return &cobra.Command{
		Use: "export [FILE]", Short: "Write all the rules as JSON, to keep in git", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := call(cmd.Context(), c, (*node.Node).ExportRules, node.None{})
			if err != nil {
				return err
			}
			if len(args) == 0 || args[0] == "-" {
				return file.Write(os.Stdout)
			}
			var text bytes.Buffer
			if err := file.Write(&text); err != nil {
				return err
			}
			return os.WriteFile(args[0], text.Bytes(), 0o644)
		},
	}
}

func (c *cli) ruleImport() *cobra.Command {
	var req node.Import
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Save the rules of a file by their ids: all of them, or none", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			in := os.Stdin
			if args[0] != "-" {
				if in, err = os.Open(args[0]); err != nil {
					return err
				}
				defer in.Close()
			}
			if req.RuleFile, err = node.ReadRuleFile(in); err != nil {
				return err
			}
			return perform(cmd, c, (*node.Node).ImportRules, req, func(w io.Writer, done node.Imported) {
				for _, d := range done.Added {
					sayDraft(w, "+ "+d.ID+": ", d)
				}
				for _, d := range done.Changed {
					sayDraft(w, "~ "+d.ID+": ", d)
				}
				for _, id := range done.Removed {
					say(w, "- %s", id)
				}
				say(w, "%d added, %d changed, %d removed, %d unchanged%s.", len(done.Added), len(done.Changed), len(done.Removed), done.Unchanged,
					either(req.DryRun, "; nothing was saved", ""))
			})
		},
	}
	cmd.Flags().BoolVar(&req.Prune, "prune", false, "also remove the rules that are not in the file")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "say what would change, and change nothing")
	return cmd
}
