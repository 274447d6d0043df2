package main

import (
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/provider"
	"github.com/edocs-dev/edocs/internal/store"
)

func (c *cli) docCommand() *cobra.Command {
	return group("doc", "Manage documents; DOC is an id, an address or a unique title",
		c.firstStep(c.docAdd()),
		listing(c, "List the documents that this node serves", (*node.Node).ListDocuments, &store.Page{},
			"DOCUMENT\tTITLE\tSTATE\tCONTROLLERS\tSOURCE", "No documents. `edocs doc add FILE` adds one.",
			func(d provider.Document) []any {
				return []any{d.Address, d.Title, d.State(), hostsOf(d.Controllers), d.Source}
			}),
		c.docEdit(),
		named(c, "enable DOC", "Let a document be listed and called", (*node.Node).EnableDocument, sayDocument),
		named(c, "disable DOC", "Stop that until it is enabled again; its descendants stay in use", (*node.Node).DisableDocument, sayDocument),
		named(c, "revoke DOC", "Stop a document and all its descendants, on every node, for good", (*node.Node).RevokeDocument,
			func(w io.Writer, r protocol.Revocation) {
				say(w, "Revoked %s. Descendants revoked with it: %d.", r.Document, r.Descendants)
			}))
}

func sayDocument(w io.Writer, d provider.Document) {
	say(w, "%s “%s” is %s, and controlled by %s.", d.Address, d.Title, d.State(), hostsOf(d.Controllers))
}

// descriptionFlags adds the flags that describe a document, and returns a function that reads them.
func descriptionFlags(cmd *cobra.Command) func() (provider.Description, error) {
	title := cmd.Flags().String("title", "", "what agents and people see it as (default its table's name)")
	description := cmd.Flags().String("description", "", "what it holds")
	controllers := cmd.Flags().StringArray("controller", nil, "the `URL` of a peer whose rules must allow each call too; one cannot be taken away")
	return func() (d provider.Description, err error) {
		if d.Title = *title; cmd.Flags().Changed("description") {
			d.Description = description
		}
		d.Controllers, err = serverIDs(*controllers...)
		return d, err
	}
}

func (c *cli) docAdd() *cobra.Command {
	var req node.NewDocument
	cmd := &cobra.Command{Use: "add SOURCE", Short: "Serve a file or a database's table as a document", Args: cobra.ExactArgs(1)}
	cmd.Flags().StringVar(&req.Table, "table", "", "the `table`, if the source has several")
	cmd.Flags().StringVar(&req.ID, "id", "", "the document's `id` (default a new one)")
	describe := descriptionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if req.Description, err = describe(); err != nil {
			return err
		}
		if req.Source = args[0]; !config.IsURL(req.Source) {
			if req.Source, err = filepath.Abs(req.Source); err != nil { // the node has another working directory
				return err
			}
		}
		return perform(cmd, c, (*node.Node).AddDocument, req, sayDocument)
	}
	return cmd
}

func (c *cli) docEdit() *cobra.Command {
	cmd := &cobra.Command{Use: "edit DOC", Short: "Change a title or description, or add a controller", Args: cobra.ExactArgs(1)}
	describe := descriptionFlags(cmd)
	cmd.MarkFlagsOneRequired("title", "description", "controller")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		change, err := describe()
		if err != nil {
			return err
		}
		return perform(cmd, c, (*node.Node).EditDocument, node.DocumentEdit{Document: args[0], Description: change}, sayDocument)
	}
	return cmd
}
