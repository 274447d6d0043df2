package main

import (
	"cmp"
	"context"
	"net"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/console"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/serve"
)

// adminFlags put the console's administration pages on an address of their own.
type adminFlags struct{ listen, url string }

func (f *adminFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.listen, "admin-listen", "", "a private `address` for the console's administration pages, or "+node.NoAdminAddress+" (default as last time)")
	cmd.Flags().StringVar(&f.url, "admin-url", "", "the `address` that browsers reach those pages at (default http://localhost:PORT)")
	cmd.MarkFlagsMutuallyExclusive("stdio", "admin-listen")
}

// An adminSite is where the administration pages are. With no listener, that is the node's own address.
type adminSite struct {
	listener net.Listener
	id       aauth.ServerID
}

func (f adminFlags) open(dir string, public aauth.ServerID, tls *config.TLS) (site adminSite, err error) {
	if id, _ := aauth.ServerOf(f.url); id == public { // a malformed one is refused below
		return site, refusal.Invalid("--admin-url is the node's own address").WithHint("Give the administration pages another host name.")
	}
	site.listener, site.id, err = node.ListenAdmin(dir, f.listen, f.url)
	// No ACME authority can reach a private address, so that case is left to a proxy.
	if site.listener != nil && !site.id.IsLoopback() && tls != nil && !tls.ACME {
		site.listener, err = serve.TLS(site.listener, tls, site.id.Host(), "")
	}
	return site, err
}

func (s adminSite) url(n *node.Node) string { return cmp.Or(s.id, n.ID).URL("/") }

// serve serves a node with its console, until ctx ends or either listener fails.
func (s adminSite) serve(ctx context.Context, listener net.Listener, n *node.Node, limit, wrap middleware) error {
	private := console.Mount(n, console.Options{Private: s.id})
	servers, ctx := errgroup.WithContext(ctx)
	servers.Go(func() error { return serve.HTTP(ctx, listener, limit(wrap(n))) })
	if private != nil {
		servers.Go(func() error { return serve.HTTP(ctx, s.listener, limit(private)) })
	}
	return servers.Wait()
}
