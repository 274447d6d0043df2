package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/catalog"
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
			if req.Attributes, err = catalog.ParseAttributes(attrs); err != nil {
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
	return group("person", "Manage the people who can sign in", c.firstStep(add), c.personEdit(),
		listing(c, "List the people", (*node.Node).ListPeople, &store.Page{}, "NAME\tROLE\tOWNER\tID\tATTRIBUTES", "Nobody.",
			func(p person.Person) []any {
				return []any{p.Name, p.Role, p.Owner, p.ID, catalog.FormatAttributes(p.Attributes, " ")}
			}),
		named(c, "readmit NAME", "Let someone who was removed sign in through the organisation's provider again", (*node.Node).ReadmitPerson,
			func(w io.Writer, _ node.None) { say(w, "They can sign in again, as a new person.") }),
		named(c, "remove PERSON", "Remove a person, and revoke their agents", (*node.Node).RemovePerson,
			func(w io.Writer, p person.Person) { say(w, "Removed %s, and revoked their agents.", p.Name) }))
}

func (c *cli) personEdit() *cobra.Command {
	var edit person.Edit
	cmd := &cobra.Command{Use: "edit PERSON", Short: "Change a person's role, attributes or ownership, from their next request", Args: cobra.ExactArgs(1)}
	cmd.Flags().StringVar(&edit.Role, "role", "", "the `role` under which they query this node")
	attrs := cmd.Flags().StringArray("attr", nil, "an attribute for row policies, as `name=value`; those given replace all that they had")
	owner := cmd.Flags().Bool("owner", false, "let them administer the node; --owner=false ends that")
	cmd.MarkFlagsOneRequired("role", "attr", "owner")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if edit.Person = args[0]; cmd.Flags().Changed("owner") {
			edit.Owner = owner
		}
		if edit.Attributes, err = catalog.ParseAttributes(*attrs); err != nil {
			return err
		}
		return perform(cmd, c, (*node.Node).EditPerson, edit, func(w io.Writer, p person.Person) {
			say(w, "%s queries as %s, and is %s.", p.Name, strings.TrimSpace(p.Role+" "+catalog.FormatAttributes(p.Attributes, " ")), either(p.Owner, "an owner", "no owner"))
		})
	}
	return cmd
}
