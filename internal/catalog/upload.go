package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// MaxUpload is the limit on the size of an uploaded file.
const MaxUpload = 1 << 30

const (
	uploadFolder = "uploads"
	partSize     = 4 << 20 // small enough that no other write waits long
	// An upload that is not whole by then was cut off by a crash.
	uploadLifetime = 24 * time.Hour
)

// The states of an upload.
const (
	arriving = "arriving"
	kept     = "kept"
	deleted  = "deleted"
)

// Uploaded reports whether the table is from an uploaded file.
func (t Table) Uploaded() bool { return filepath.Dir(t.Origin) == uploadFolder }

// Receive keeps a file under a name that is near the given one, and returns that
// name. Nothing is served until [Catalog.ServeUpload].
func (c *Catalog) Receive(ctx context.Context, filename string, content io.Reader) (name string, err error) {
	if name, err = c.claimName(ctx, filename); err != nil {
		return "", err
	}
	err = c.writeCopy(name, func(file io.Writer) error {
		var part bytes.Buffer
		expires := time.Now().Add(uploadLifetime).UnixMilli()
		for seq := 0; ; seq++ {
			part.Reset()
			n, err := part.ReadFrom(io.LimitReader(content, partSize))
			switch {
			case err != nil || n == 0:
				return err
			case int64(seq)*partSize+n > MaxUpload:
				return ErrUploadTooLarge
			}
			if _, err := file.Write(part.Bytes()); err != nil {
				return err
			}
			if _, err := c.store.Exec(ctx, "INSERT INTO catalog_upload_parts (name, seq, expires, part) VALUES ($1, $2, $3, $4)", name, seq, expires, part.Bytes()); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return "", errors.Join(err, c.discard(ctx, name))
	}
	return name, nil
}

// ErrUploadTooLarge is the answer to a file past [MaxUpload].
var ErrUploadTooLarge = refusal.New(refusal.TooLarge, "the limit for an uploaded file is %d GiB", MaxUpload>>30).
	WithHint("Put a larger one on the node's machine, and add it with `edocs doc add`.")

// claimName returns a file name whose table no other upload has had.
func (c *Catalog) claimName(ctx context.Context, filename string) (name string, err error) {
	filename = filename[strings.LastIndexAny(filename, `/\`)+1:]
	if !ingest.Reads(filename) {
		return "", refusal.Invalid("%q is not a kind of file that can be read as a table", filename).
			WithHint("Upload CSV, TSV, xlsx, Parquet, JSON or JSON Lines.")
	}
	if err := refusal.CheckText("file's name", filename, 200); err != nil {
		return "", err
	}
	extension := filepath.Ext(filename)
	if strings.EqualFold(extension, ".gz") {
		extension = filepath.Ext(strings.TrimSuffix(filename, extension)) + extension
	}
	// Brackets would make the name a pattern, and a name may have 255 bytes.
	stem := ingest.TableName(strings.NewReplacer("[", "_", "*", "_", "?", "_").Replace(filename))
	stem = strings.ToValidUTF8(stem[:min(len(stem), 200)], "")
	err = c.store.Write(ctx, func(tx *store.Tx) error {
		for n, table := 2, stem; ; n, table = n+1, fmt.Sprint(stem, "_", n) {
			if name = table + strings.ToLower(extension); stat(filepath.Join(c.uploads, name)) != nil {
				continue
			}
			claimed, err := tx.Change("INSERT INTO catalog_uploads (table_name, name, state, created) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
				table, name, arriving, store.Now())
			if err != nil || claimed > 0 {
				return err
			}
		}
	})
	return name, err
}

// discard forgets an upload that was never served, and frees its name.
func (c *Catalog) discard(ctx context.Context, name string) error {
	if err := c.removeCopy(name); err != nil {
		return err
	}
	return c.store.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		return errors.Join(tx.Exec("DELETE FROM catalog_upload_parts WHERE name = $1", name), tx.Exec("DELETE FROM catalog_uploads WHERE name = $1", name))
	})
}

// ServeUpload serves a file that was received, here and at every replica, and
// returns its tables. One that cannot be read is forgotten.
func (c *Catalog) ServeUpload(ctx context.Context, actor, name string) ([]Table, error) {
	// The load goes on without its caller, and may write a policy for the name.
	ctx = context.WithoutCancel(ctx)
	tables, err := c.Add(ctx, filepath.Join(c.uploads, name))
	if err != nil {
		why := *refusal.Of(err)
		why.Message = strings.ReplaceAll(why.Message, c.uploads+string(filepath.Separator), "")
		return nil, errors.Join(&why, c.discard(ctx, name))
	}
	return tables, c.store.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(keep(tx, name), c.audit.Append(tx, audit.Event{Action: "upload.add", Actor: actor, Subject: name}))
	})
}

func keep(tx *store.Tx, name string) error {
	return errors.Join(
		tx.Exec("UPDATE catalog_upload_parts SET expires = NULL WHERE name = $1", name),
		tx.Exec("UPDATE catalog_uploads SET state = $2 WHERE name = $1 AND state = $3", name, kept, arriving))
}

// sweepUploads clears up after a crash. An upload that got as far as edocs.yaml
// is being served, and so is kept. Any other's bytes go, and only its name stays.
func (c *Catalog) sweepUploads(ctx context.Context) error {
	type upload struct {
		name    string
		created time.Time
	}
	unfinished, err := store.All(ctx, c.store, func(u *upload) []any { return []any{&u.name, store.Time(&u.created)} },
		"SELECT name, created FROM catalog_uploads WHERE state = $1", arriving)
	for _, u := range unfinished {
		entries := c.snapshot().byOrigin[filepath.Join(uploadFolder, u.name)]
		if slices.ContainsFunc(entries, func(e *entry) bool { return e.name != "" }) {
			err = errors.Join(err, c.store.Write(ctx, func(tx *store.Tx) error { return keep(tx, u.name) }))
		} else if time.Since(u.created) > uploadLifetime {
			err = errors.Join(err, c.removeCopy(u.name))
		}
	}
	files, _ := os.ReadDir(c.uploads) // there may be no such folder
	for _, file := range files {
		if info, _ := file.Info(); info != nil && strings.HasPrefix(file.Name(), ".") && time.Since(info.ModTime()) > uploadLifetime {
			err = errors.Join(err, c.removeCopy(file.Name()))
		}
	}
	return errors.Join(err, c.store.Sweep(ctx, "catalog_upload_parts"))
}

// HasUpload reports whether a table's file was uploaded, and has not been deleted.
func (c *Catalog) HasUpload(ctx context.Context, t Table) (bool, error) {
	if !t.Uploaded() {
		return false, nil
	}
	return store.Exists(ctx, c.store, "SELECT 1 FROM catalog_uploads WHERE name = $1 AND state = $2", filepath.Base(t.Origin), kept)
}

// DeleteUpload deletes the uploaded file that a table is from.
func (c *Catalog) DeleteUpload(ctx context.Context, actor string, t Table) error {
	name := filepath.Base(t.Origin)
	err := c.store.Write(ctx, func(tx *store.Tx) error {
		changed, err := tx.Change("UPDATE catalog_uploads SET state = $2 WHERE name = $1 AND state = $3", name, deleted, kept)
		if err != nil {
			return err
		} else if changed == 0 || !t.Uploaded() {
			return refusal.New(refusal.UnknownRef, "there is no uploaded file %s", t.Origin)
		}
		return errors.Join(
			tx.Exec("DELETE FROM catalog_upload_parts WHERE name = $1", name),
			c.audit.Append(tx, audit.Event{Action: "upload.delete", Actor: actor, Subject: name}))
	})
	if err != nil {
		return err
	}
	return errors.Join(c.syncUploads(ctx), c.Sweep(ctx))
}
