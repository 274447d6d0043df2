package main

import (
	"context"
	"errors"
	"os"

	"github.com/edocs-dev/edocs/internal/apikey"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// localActor is who the audit log says ran a command that needs no node.
const localActor = "cli"

// local is a node's folder, opened directly. The node may be running or not.
type local struct {
	*catalog.Catalog
	db  *store.DB
	log *audit.Log
}

// withLocal calls fn with the node's folder open, serving the given sources.
func (c *cli) withLocal(ctx context.Context, sources []string, fn func(*local) error) (err error) {
	dir, err := c.nodeDir(ctx)
	if err != nil {
		return err
	}
	cfg, err := config.Load(dir)
	if err != nil {
		return err
	}
	l := &local{}
	if l.db, err = store.Open(ctx, cfg.StoreLocation(dir)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.db.Close()) }()
	if l.log, err = audit.Open(ctx, l.db); err != nil {
		return err
	}
	l.Catalog, err = catalog.Open(ctx, catalog.Config{Dir: dir, Loaded: cfg, Sources: sources, Store: l.db, Audit: l.log, Local: true, Progress: ingest.ShowProgress(os.Stderr)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	return fn(l)
}

func (l *local) keys(ctx context.Context) (*apikey.Keys, error) { return apikey.Open(ctx, l.db, l.log) }

// caller returns the caller that the flags --role and --attr describe.
func (l *local) caller(name, role string, pairs []string) (catalog.Caller, error) {
	attrs, err := catalog.ParseAttributes(pairs)
	caller := catalog.Caller{Name: name, Role: role, Attributes: attrs}
	if err != nil {
		return caller, err
	}
	if why := l.Lacking(caller); why != nil {
		warnOf([]*refusal.Error{why})
	}
	return caller, l.CheckRole(role)
}
