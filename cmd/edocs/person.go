package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/store"
)

func (c *cli) personCommand() *cobra.Command {
	var req node.NewPeople
	var attrs []string
	add := &cobra.Command{
		Use: "add NAME...", Short: "Add people, and print a one-time sign-in link for each", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			req.Names = names
			if req.Attributes, err = attributes(attrs); err != nil {
				return err
			}
			return perform(cmd, c, (*node.Node).AddPeople, req, func(w io.Writer, links []node.SignIn) {
				for _, l := range links {
					row(w, l.Name, l.Link)
				}
			})
		},
	}
	add.Flags().StringVar(&req.Role, "role", config.Analyst, "the `role` under which they query this node")
	add.Flags().StringArrayVar(&attrs, "attr", nil, "an attribute for row policies, as `name=value`")
	add.Flags().BoolVar(&req.Owner, "owner", false, "let them administer the node")
	return group("person", "Manage the people who can sign in", add,
		listing(c, "List the people", (*node.Node).ListPeople, &store.Page{}, "NAME\tROLE\tOWNER\tID", "Nobody.",
			func(p person.Person) []any { return []any{p.Name, p.Role, p.Owner, p.ID} }),
		named(c, "remove PERSON", "Remove a person, and revoke their agents", (*node.Node).RemovePerson,
			func(w io.Writer, p person.Person) { say(w, "Removed %s, and revoked their agents.", p.Name) }))
}
