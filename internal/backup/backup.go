// Package backup copies a node or a gateway to one file, while it runs, and back.
//
// A backup is a zip archive. It holds the store as an SQLite file, whichever
// database the node uses, and the files of the node's folder that cannot be made
// again. It does not hold the sources.
package backup

import (
	"archive/zip"
	"compress/flate"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

const (
	format    = "eDocs backup, format 1" // the archive's comment
	storeName = "edocs.db"
)

var kept = []string{config.FileName, "node.json", "admin.json", "agents", "remote", "acme"}

// Write writes a backup of the node in dir to a new file, which only its owner can read.
func Write(ctx context.Context, dir, path string) error {
	cfg, err := config.Load(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(cfg.StoreLocation(dir)); err != nil && !config.IsURL(cfg.Store) {
		return refusal.Invalid("there is no node in %s", dir).WithHint("Name its folder with --dir.")
	}
	return write(ctx, path, format, cfg.StoreLocation(dir), func(archive *zip.Writer) (err error) {
		for _, name := range kept {
			err = errors.Join(err, add(archive, os.DirFS(dir), name))
		}
		return err
	})
}

// write archives the store at location, and what more adds, unless that is nil.
func write(ctx context.Context, path, format, location string, more func(*zip.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return refusal.Invalid("%s exists", path).WithHint("A backup never replaces a file. Choose another name.")
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".edocs-backup")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := copyStore(ctx, location, filepath.Join(scratch, storeName)); err != nil {
		return err
	}

	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(scratch), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // the scratch folder goes in any case
	archive := zip.NewWriter(file)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	err = errors.Join(archive.SetComment(format), add(archive, os.DirFS(scratch), storeName))
	if more != nil {
		err = errors.Join(err, more(archive))
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func copyStore(ctx context.Context, from, to string) error {
	src, err := store.Open(ctx, from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := store.Open(ctx, to)
	if err != nil {
		return err
	}
	return errors.Join(src.CopyTo(ctx, dst), dst.Close())
}

// add adds a file or a folder, if it is there. A running node may delete a file at any time.
func add(archive *zip.Writer, fsys fs.FS, root string) error {
	return fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
		var file fs.File
		if err == nil && !entry.IsDir() {
			file, err = fsys.Open(name)
		}
		if file == nil {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}
		defer file.Close()
		w, err := archive.Create(name)
		if err == nil {
			_, err = io.Copy(w, file)
		}
		return err
	})
}
