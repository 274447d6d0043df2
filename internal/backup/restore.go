package backup

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// Restore makes a node in dir, which must be empty or missing, from a backup.
// Its store is an SQLite file there, or else the empty PostgreSQL database at
// postgresURL: never the one that the backup came from, unless it is named.
//
// It returns the variables that edocs.yaml now reads that URL's secrets from.
func Restore(ctx context.Context, path, dir, postgresURL string) (variables []string, err error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, refusal.Invalid("%s is not empty", dir).WithHint("A restore never replaces a node. Name a new folder with --dir.")
	}
	setting := ""
	if postgresURL != "" {
		address, err := config.ParseAddress(postgresURL, dir)
		if err != nil || !strings.HasPrefix(postgresURL, "postgres") {
			return nil, refusal.Invalid("--store takes a postgres:// URL")
		}
		setting, variables = address.Template("edocs_store")
	}
	archive, err := open(path, format)
	if err != nil {
		return nil, err
	}
	defer archive.Close()

	_, missing := os.Stat(dir)
	defer func() {
		if err != nil {
			err = errors.Join(err, empty(dir, missing != nil))
		}
	}()
	if err := extract(archive, dir); err != nil {
		return nil, refusal.Invalid("%s cannot be unpacked: %v", path, err)
	}
	if err := setStore(filepath.Join(dir, config.FileName), setting); err != nil || postgresURL == "" {
		return nil, err
	}
	sqlite := filepath.Join(dir, storeName)
	if err := copyStore(ctx, sqlite, postgresURL); err != nil {
		return nil, err
	}
	return variables, os.Remove(sqlite)
}

func open(path, format string) (*zip.ReadCloser, error) {
	archive, err := zip.OpenReader(path)
	if err == nil && archive.Comment != format {
		err = errors.Join(zip.ErrFormat, archive.Close())
	}
	if errors.Is(err, zip.ErrFormat) {
		return nil, refusal.Invalid("%s is not an %s", path, format).
			WithHint("It may be cut short, or from a newer edocs. A node's is for `edocs restore`, and a gateway's for `edocs gateway restore`.")
	}
	return archive, err
}

// extract is [os.CopyFS] with private modes. An [fs.FS] has no name that leads out of dir.
func extract(archive fs.FS, dir string) error {
	if _, err := fs.Stat(archive, storeName); err != nil {
		return err
	}
	return fs.WalkDir(archive, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(dir, name), 0o700)
		}
		from, err := archive.Open(name)
		if err != nil {
			return err
		}
		defer from.Close()
		to, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(to, from)
		return errors.Join(err, to.Sync(), to.Close())
	})
}

func setStore(path, setting string) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if text, err = config.WithStore(text, setting); err != nil || len(text) == 0 {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// empty takes back a restore that failed. The folder was empty before it.
func empty(dir string, made bool) error {
	if made {
		return os.RemoveAll(dir)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}
