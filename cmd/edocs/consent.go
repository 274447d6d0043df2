package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/store"
)

func (c *cli) consentCommand() *cobra.Command {
	return group("consent", "Manage what people have approved for a time",
		listing(c, "List remembered consents", (*node.Node).ListConsents, &store.Page{}, "ID\tAGENT\tMAY\tUNTIL", "No remembered consents.",
			func(c person.Consent) []any { return []any{c.ID, c.Agent, c.What(), when(c.Expires)} }),
		named(c, "withdraw ID", "End a remembered consent", (*node.Node).WithdrawConsent,
			func(w io.Writer, c person.Consent) {
				say(w, "%s must ask again before it may %s.", c.Agent, c.What())
			}))
}
