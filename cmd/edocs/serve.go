package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/serve"
)

func (c *cli) serveCommand() *cobra.Command {
	var (
		listen, url, role string
		attrs             []string
		stdio             bool
		running           serverFlags
		rate              rateFlags
		admin             adminFlags
	)
	cmd := &cobra.Command{
		Use:   "serve [SOURCE...]",
		Short: "Run a node, or the analytics tools on stdio",
		Long: `Run a node, or with --stdio the analytics tools alone.

A source is a file, a folder or a database URL. If any are named, only those are
served; otherwise all that edocs.yaml lists are. Each file becomes a document,
which no agent can use until a rule allows it.`,
		Example: `  edocs serve sales.csv
  edocs serve staff.csv --dir a --url http://alice.localhost:8711
  edocs serve /path/to/exports --stdio`,
		RunE: func(cmd *cobra.Command, sources []string) error {
			switch {
			case stdio:
				return running.around(cmd.Context(), func(ctx context.Context, _ middleware) error { return c.serveStdio(ctx, sources, role, attrs) })
			case role != "" || len(attrs) > 0:
				return refusal.Invalid("--role and --attr go with --stdio").WithHint("Over HTTP, a caller's role comes with its key: see `edocs key add`.")
			}
			return running.around(cmd.Context(), func(ctx context.Context, wrap middleware) error {
				return c.serveNode(ctx, sources, listen, url, admin, rate, wrap)
			})
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `address` to listen on (default as last time, else "+node.DefaultListen+")")
	cmd.Flags().StringVar(&url, "url", "", "the `address` that others know the node by: https://HOST, or http://NAME.localhost:PORT")
	cmd.Flags().BoolVar(&stdio, "stdio", false, "serve the analytics tools on standard input and output")
	cmd.Flags().StringVar(&role, "role", "", "the caller's `role` on stdio (default analyst)")
	cmd.Flags().StringArrayVar(&attrs, "attr", nil, "an attribute of the caller on stdio, as `name=value`")
	running.add(cmd)
	rate.add(cmd)
	admin.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("stdio", "listen")
	cmd.MarkFlagsMutuallyExclusive("stdio", "url")
	return cmd
}

func (c *cli) serveNode(ctx context.Context, sources []string, listen, url string, admin adminFlags, rate rateFlags, wrap middleware) (err error) {
	dir, err := c.dir()
	if err != nil {
		return err
	}
	settings, err := config.Load(dir)
	if err != nil {
		return err
	}
	listener, address, err := node.Listen(ctx, dir, listen, url)
	if err != nil {
		return err
	}
	defer listener.Close()
	if settings.TLS != nil && address.ID.IsLoopback() {
		return refusal.Invalid("edocs.yaml sets tls, but the node's address is %s", address.ID).WithHint("Give it an https address with --url.")
	}
	if listener, err = serve.TLS(listener, settings.TLS, address.ID.Host(), filepath.Join(dir, "acme")); err != nil {
		return err
	}
	site, err := admin.open(dir, address.ID, settings.TLS)
	if err != nil {
		return err
	}
	n, err := node.Start(ctx, node.Config{Dir: dir, Loaded: settings, Address: address, Sources: sources, Progress: ingest.ShowProgress(os.Stderr)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()

	warnOf(n.Catalog.Unreadable())
	if err := c.print(address, func(w io.Writer) {
		fmt.Fprintf(w, "The node is up.\n  Address\t%s\n  Console\t%s\n  SQL over MCP\t%s\n  Policy\t%s\n", n.ID, site.url(n), n.ID.URL("/mcp"), filepath.Join(dir, config.FileName))
		fmt.Fprintln(w, "Next: `edocs login` signs you in to the console, `edocs key add` lets a client query, and `edocs rule add` shares a document.")
		if c.dirFlag != "" {
			fmt.Fprintln(w, "Give each the same --dir.")
		}
	}); err != nil {
		return err
	}
	return site.serve(ctx, listener, n, rate.limit, wrap)
}
