package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func (c *cli) functionCommand() *cobra.Command {
	var registry node.Registry
	sayFunction := func(w io.Writer, f protocol.Function) {
		say(w, "%s is registered, with the digest %s. It runs on no document until a rule allows it.", f.ID, f.Digest)
	}
	cmd := group("function", "Manage the function registry",
		c.firstStep(c.functionAdd(&registry, sayFunction)),
		listing(c, "List the functions", (*node.Node).ListFunctions, &registry, "FUNCTION\tSTATE\tDESCRIPTION\tSQL", "No functions.",
			func(f protocol.Function) []any {
				return []any{f.ID, either(f.Accepted, "accepted", "proposed by "+f.Author), f.Description, f.SQL}
			}),
		&cobra.Command{
			Use: "accept ID", Short: "List an agent's function to every agent", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return perform(cmd, c, (*node.Node).AcceptFunction, node.NamedFunction{Registry: registry, FunctionName: protocol.FunctionName{Name: args[0]}}, sayFunction)
			},
		})
	cmd.PersistentFlags().Func("sentinel", "the `URL` of the registry's Sentinel (default that of this node's documents)", func(url string) (err error) {
		registry.Sentinel, err = serverID(url)
		return err
	})
	return cmd
}

func (c *cli) functionAdd(registry *node.Registry, text func(io.Writer, protocol.Function)) *cobra.Command {
	var f dataflow.Function
	var file string
	cmd := &cobra.Command{
		Use: "add NAME@VERSION", Short: "Register one read-only statement over the table \"document\"", Args: cobra.ExactArgs(1),
		Example: `  edocs function add in_department@1 --description "Counts one department" \
    --sql 'SELECT count(*) AS n FROM document WHERE department = $name' \
    --schema '{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.ID = args[0]; file != "" {
				sql, err := os.ReadFile(file)
				if err != nil {
					return refusal.Invalid("%v", err)
				}
				f.SQL = string(sql)
			}
			return perform(cmd, c, (*node.Node).AddFunction, node.NewFunction{Registry: *registry, Function: f}, text)
		},
	}
	cmd.Flags().StringVar(&f.Description, "description", "", "what it returns; people read this before they consent")
	cmd.Flags().StringVar(&f.SQL, "sql", "", "the `statement`, with parameters written $name")
	cmd.Flags().StringVar(&file, "sql-file", "", "a `file` that holds the statement")
	jsonFlag(cmd, &f.InputSchema, "schema", "a JSON Schema with a property for each parameter (default no arguments)")
	cmd.MarkFlagsOneRequired("sql", "sql-file")
	cmd.MarkFlagsMutuallyExclusive("sql", "sql-file")
	return cmd
}
