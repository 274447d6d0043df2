// Package ingest turns data files into tables.
//
// Each [Source] is loaded once into a DuckDB database file that never changes
// afterwards. Queries read that copy, so the owner's file is open only while it
// loads, and any number of processes can share one [Cache].
//
// Parquet has types of its own. Everything else becomes a grid of text cells
// and takes one path:
//
//	find the header → survey every cell → choose types → load
//
// DuckDB is never left to guess, because it guesses from a sample.
package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// A Cache keeps loaded sources in a folder. Each source has a folder in it,
// with a database file and a manifest that are named after the version.
type Cache struct {
	Dir      string         // made if missing
	Progress func(Progress) // told of loads that take a while; nil for none

	workers pool
}

// A Database is one version of a source, loaded.
type Database struct {
	Path   string  // a DuckDB database file, to be attached read-only
	Tables []Table // in its schema main

	version version
}

// A Table is a file, the files of a pattern, or a sheet of a workbook.
type Table struct {
	Name    string // by [TableName]; FILE_SHEET where a workbook has several tables
	Sheet   string // set only if Name is made from it
	Rows    int64
	Columns []Column
	Notes   []Note
}

// A Column has a name and a DuckDB type.
type Column struct {
	Name, Type string
}

// A Note reports a guess that could be wrong. It quotes no cell, and names no
// column outside Column, so it may be shown to whoever may see that column.
type Note struct {
	Column   string `json:"column,omitempty"` // empty if it is about the whole table
	Guess    string `json:"guess"`
	Override string `json:"override,omitempty"` // what to set in edocs.yaml if the guess is wrong; empty if only an edit to the file helps
}

// A manifest is the outcome of loading one version. A refusal is kept too, so
// that a large broken file is not read again for every query.
type manifest struct {
	Source  Source
	Tables  []Table
	Refusal *refusal.Error
}

const (
	databaseSuffix = ".duckdb"
	manifestSuffix = ".json"

	loadAttempts = 3
	unusedLimit  = 30 * 24 * time.Hour
)

// Load returns the current version of a source, and reads its files only if no
// process has loaded that version before. A file that cannot be read as a table
// is a refusal that names the cause, and never a cell's value.
func (c *Cache) Load(ctx context.Context, source Source) (*Database, error) {
	root, err := filepath.Abs(c.Dir)
	if err != nil {
		return nil, err
	}
	if source.Path, err = filepath.Abs(source.Path); err != nil {
		return nil, err
	}
	for range loadAttempts {
		v, err := currentVersion(source)
		if err != nil {
			return nil, err
		}
		stem := filepath.Join(root, digest(source), v.id())
		m, err := readManifest(stem)
		if err != nil {
			if err := c.workers.run(ctx, job{Version: v, Stem: stem}, c.Progress); err != nil {
				return nil, err
			}
			m, err = readManifest(stem)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue // the file changed while it was read
		case err != nil:
			return nil, err
		case m.Refusal != nil:
			return nil, m.Refusal
		}
		now := time.Now()
		_ = os.Chtimes(filepath.Dir(stem), now, now) // if this fails, Sweep merely costs a reload
		return &Database{Path: stem + databaseSuffix, Tables: m.Tables, version: v}, nil
	}
	return nil, refusal.New(refusal.Unavailable, "%s keeps changing while it is read", source.Path).
		WithHint("Try again when the program that writes it has finished.")
}

// Close ends the workers that wait for another file, as they soon would by themselves.
func (c *Cache) Close() { c.workers.close() }

// readManifest fails unless the version at stem is there in full.
func readManifest(stem string) (*manifest, error) {
	data, err := os.ReadFile(stem + manifestSuffix)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, err
	}
	if m.Refusal == nil {
		_, err = os.Stat(stem + databaseSuffix)
	}
	return &m, err
}

// Stale reports whether [Cache.Load] would now give something else. It costs a
// stat call for each file, and one for the copy.
func (d *Database) Stale() bool {
	if !d.version.current() {
		return true
	}
	_, err := os.Stat(d.Path)
	return err != nil
}

// Sweep deletes the copies of files that have changed or gone, and those that
// no process has asked for in 30 days.
func (c *Cache) Sweep(ctx context.Context) error {
	entries, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if dir := filepath.Join(c.Dir, entry.Name()); isDigest(entry.Name()) && abandoned(dir) {
			err = errors.Join(err, removeUnlessLoading(dir))
		}
	}
	return err
}

func abandoned(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil || time.Since(info.ModTime()) > unusedLimit {
		return true
	}
	entries, _ := os.ReadDir(dir)
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		id, ok := strings.CutSuffix(entry.Name(), manifestSuffix)
		if !ok {
			return false
		}
		m, err := readManifest(filepath.Join(dir, id))
		if err != nil {
			return false
		}
		v, err := currentVersion(m.Source)
		return err == nil && v.id() == id
	})
}

func removeUnlessLoading(dir string) error {
	lock := lockFor(dir)
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer lock.Close()
	return os.RemoveAll(dir)
}
