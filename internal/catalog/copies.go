package catalog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/edocs-dev/edocs/internal/store"
)

// An uploaded file is kept in the store, and each replica serves a copy in its
// own folder. Replicas' folders differ, so the file's origin is "uploads/NAME",
// and not a whole path.

// portable returns an origin as every replica knows it.
func (c *Catalog) portable(origin string) string {
	if filepath.Dir(origin) == c.uploads {
		return filepath.Join(uploadFolder, filepath.Base(origin))
	}
	return origin
}

// writeCopy makes this replica's copy of an upload, whole or not at all.
func (c *Catalog) writeCopy(name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(c.uploads, 0o700); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(filepath.Join(c.uploads, name), renameio.WithTempDir(c.uploads), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // what is left is a hidden file, which is swept
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (c *Catalog) removeCopy(name string) error {
	if err := os.Remove(filepath.Join(c.uploads, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// syncUploads makes this replica's copies, and its sources, agree with the store.
func (c *Catalog) syncUploads(ctx context.Context) error {
	if c.local { // a command serves what it was given, or what edocs.yaml lists
		return nil
	}
	c.syncing.Lock()
	defer c.syncing.Unlock()
	type upload struct{ name, state string }
	uploads, err := store.All(ctx, c.store, func(u *upload) []any { return []any{&u.name, &u.state} },
		"SELECT name, state FROM catalog_uploads WHERE state <> $1 ORDER BY created, name", arriving)
	if err != nil {
		return err
	}
	served := map[string]bool{}
	c.mu.Lock()
	for _, n := range c.named {
		served[n.origin] = true
	}
	c.mu.Unlock()
	for _, u := range uploads {
		path := filepath.Join(c.uploads, u.name)
		switch copied := stat(path) != nil; {
		case u.state == deleted && (copied || served[path]):
			err = c.removeCopy(u.name)
			c.rename(func(all []*named) []*named {
				return slices.DeleteFunc(all, func(n *named) bool { return n.origin == path })
			})
		case u.state == kept && !copied:
			err = c.writeCopy(u.name, func(file io.Writer) error { return c.readParts(ctx, u.name, file) })
		}
		if err != nil {
			return err
		}
		if u.state == kept && !served[path] {
			c.rename(func(all []*named) []*named { return append(all, &named{origin: path}) })
		}
	}
	return nil
}

func (c *Catalog) readParts(ctx context.Context, name string, file io.Writer) error {
	for part, err := range store.Each(ctx, c.store, store.Column[[]byte], "SELECT part FROM catalog_upload_parts WHERE name = $1 ORDER BY seq", name) {
		if err == nil {
			_, err = file.Write(part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// catchUp looks for what was uploaded at another replica. It is for calls that
// have missed a table, or that list them all.
func (c *Catalog) catchUp(ctx context.Context) {
	if !c.store.Shared() {
		return
	}
	err := c.syncUploads(ctx)
	if err == nil {
		_, err = c.open(ctx, func(e *entry) bool { return e.name == "" && filepath.Dir(e.source.path) == c.uploads }, fully)
	}
	if err != nil && ctx.Err() == nil {
		c.warn("an uploaded file could not be copied from the store", "error", err)
	}
}
