package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// roleFlags adds --role and --attr, and returns a function that reads them.
func roleFlags(cmd *cobra.Command) func() (dataflow.Role, error) {
	name := cmd.Flags().String("role", "", "the `role` whose columns, masks and rows the call gets (default analyst)")
	attrs := cmd.Flags().StringArray("attr", nil, "an attribute for the role's row policy, as `name=value`")
	return func() (role dataflow.Role, err error) {
		role.Name = *name
		role.Attributes, err = catalog.ParseAttributes(*attrs)
		return role, err
	}
}

// ruleFlags adds the flags that write a rule. It returns a function that changes
// a spec by those that were given.
func ruleFlags(cmd *cobra.Command) func(*node.RuleSpec) error {
	var in node.RuleSpec
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&in.Document, "doc", "", "the `document`: an id, an address or a unique title")
	flags.StringVar(&in.OutputOf, "output-of", "", "any direct output of a `rule`, now or later")
	flags.StringVar(&in.DescendantsOf, "descendants-of", "", "anything derived from a `document`, at any depth")
	flags.StringVar(&in.Function, "function", "", "the function's `id`")
	flags.StringVar((*string)(&in.From), "from", "", "the source `agent`, such as the one that published a result (default any)")
	flags.StringVar((*string)(&in.To), "to", "", "the `destination`: aauth:name@host, '*@host' or a group")
	jsonFlag(cmd, &in.Arguments, "args", "the exact arguments (default {} for an allow rule)")
	jsonFlag(cmd, &in.Schema, "args-schema", "a schema that the arguments must fit")
	flags.BoolVar(&in.AnyArgs, "any-args", false, "match any arguments")
	readRole := roleFlags(cmd)
	deny := flags.Bool("deny", false, "block what matches, and its descendants, whatever other rules say")
	ask := flags.Bool("ask", false, "hold each call until someone answers the request")
	flags.Func("expires", "`when` the rule ends: a time from now such as 30d or 12h, a date, or never", func(text string) (err error) {
		in.Expires, err = dataflow.ParseExpiry(text, time.Now())
		return err
	})
	flags.Int64Var(&in.MaxUses, "max-uses", 0, "how many calls it allows (default any number)")
	refuseRepeats(flags) // "--deny --to A --to B" would block B alone
	cmd.MarkFlagsMutuallyExclusive("doc", "output-of", "descendants-of")
	cmd.MarkFlagsMutuallyExclusive("args", "args-schema", "any-args")
	cmd.MarkFlagsMutuallyExclusive("deny", "ask")

	return func(spec *node.RuleSpec) error {
		role, err := readRole()
		if in.MaxUses == 0 && flags.Changed("max-uses") && spec.ID == "" {
			return refusal.Invalid("--max-uses must be 1 or more")
		}
		given := func(names ...string) bool { return slices.ContainsFunc(names, flags.Changed) }
		if given("doc", "output-of", "descendants-of") {
			spec.Document, spec.OutputOf, spec.DescendantsOf, spec.Sentinel = in.Document, in.OutputOf, in.DescendantsOf, ""
			if in.Document == "" {
				spec.Role = dataflow.Role{}
			}
		}
		if given("function") {
			spec.Function, spec.Digest = in.Function, ""
		}
		if given("from") {
			spec.From = in.From
		}
		if given("to") {
			spec.To = in.To
		}
		if given("args", "args-schema", "any-args") {
			spec.Arguments, spec.Schema, spec.AnyArgs = in.Arguments, in.Schema, in.AnyArgs
		}
		switch {
		case *deny:
			spec.Effect, spec.Role, spec.MaxUses = dataflow.Deny, dataflow.Role{}, 0
		case *ask:
			spec.Effect = dataflow.Ask
		case given("deny", "ask"):
			spec.Effect = dataflow.Allow
		}
		if given("role") {
			spec.Name = role.Name
		}
		if given("attr") {
			spec.Attributes = role.Attributes
		}
		if given("expires") {
			spec.Expires = in.Expires
		}
		if given("max-uses") {
			spec.MaxUses = in.MaxUses
		}
		return err
	}
}
