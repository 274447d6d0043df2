package main

import (
	"cmp"
	"context"
	"os"

	"github.com/edocs-dev/edocs/internal/analytics"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/config"
)

// serveStdio is `edocs serve --stdio`. The caller is EDOCS_API_KEY or, without
// that, whoever the flags describe.
func (c *cli) serveStdio(ctx context.Context, sources []string, role string, attrs []string) error {
	if err := c.makeDir(); err != nil {
		return err
	}
	return c.withLocal(ctx, sources, func(l *local) error {
		secret := os.Getenv("EDOCS_API_KEY")
		if secret == "" {
			caller, err := l.caller("stdio", cmp.Or(role, config.Analyst), attrs)
			if err != nil {
				return err
			}
			return analytics.ServeStdio(ctx, l.Catalog, func(context.Context) (catalog.Caller, error) { return caller, nil })
		}
		keys, err := l.keys(ctx)
		if err != nil {
			return err
		}
		if _, err := keys.Lookup(ctx, secret); err != nil {
			return err
		}
		return analytics.ServeStdio(ctx, l.Catalog, func(ctx context.Context) (catalog.Caller, error) { return analytics.ByKey(keys)(ctx, secret) })
	})
}
