package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/person"
)

func (c *cli) resourceCommand() *cobra.Command {
	var r person.Resource
	var accessServer string
	add := &cobra.Command{
		Use: "add URL", Short: "Let this node's agents use an AAuth resource, and list it for `edocs proxy`", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if r.ID, err = serverID(args[0]); err != nil {
				return err
			}
			if r.AccessServer, err = serverID(accessServer); err != nil {
				return err
			}
			return perform(cmd, c, (*node.Node).AddResource, r, func(w io.Writer, r person.Resource) {
				if say(w, "Agents may use %s, each with its person's consent.", r.ID); r.Name == "" {
					say(w, "It did not answer with its metadata. Add it again when it does, to list it by name.")
				}
			})
		},
	}
	add.Flags().StringVar(&accessServer, "access-server", "", "the `URL` of the access server that decides for it, if it has one")
	add.Flags().BoolVar(&r.Chains, "chaining", false, "let it ask to call other resources on behalf of the people who call it")
	return group("resource", "Manage the AAuth resources, other than nodes, that agents may use", c.firstStep(add),
		listing(c, "List the resources", (*node.Node).ListResources, &node.None{}, "URL\tNAME\tACCESS MODE\tACCESS SERVER\tCHAINING", "No resources. `edocs resource add URL` adds one.",
			func(r person.Resource) []any { return []any{r.ID, r.Name, r.AccessMode, r.AccessServer, r.Chains} }),
		named(c, "remove URL", "Stop agents from using a resource, and revoke their tokens for it", (*node.Node).RemoveResource,
			func(w io.Writer, id aauth.ServerID) { say(w, "Agents get no more tokens for %s.", id) }))
}
