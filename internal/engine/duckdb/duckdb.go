// Package duckdb is the engine for files, and the one SQL parser.
//
// DuckDB cannot bound its own memory, and cannot always be interrupted, so it runs
// in a worker process that is ended when it does either. This file and process.go
// are the node's side; the rest runs in the worker.
package duckdb

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/result"
)

// Config configures a DB.
type Config struct {
	Memory  int64  // the worker's hard limit in bytes; zero is 2 GiB
	Folder  string // files below it are the quickest to attach; it need not exist yet
	TempDir string // where large sorts and joins spill; empty is the system's
}

// A DB is one worker process, started on first use and again after it dies.
type DB struct {
	config Config
	retry  sync.Mutex // lets one bystander of a death run again at a time

	mu      sync.Mutex
	process *process
	files   map[string]attachment // by catalog
	closed  bool
}

type attachment struct {
	file     File
	tables   []engine.Table
	detached bool
}

// New returns a DB. It starts nothing.
func New(config Config) *DB {
	config.Memory = cmp.Or(config.Memory, 2<<30)
	config.TempDir = cmp.Or(config.TempDir, os.TempDir())
	if config.Folder != "" {
		config.Folder = absolute(config.Folder)
	}
	return &DB{config: config, files: map[string]attachment{}}
}

// A File is a DuckDB database file.
type File struct {
	Path string
	// Shared marks a file that other programs write. It is locked against them
	// only while queries read it.
	Shared bool
}

// catalog returns the name that the file is attached under.
func (f File) catalog() string {
	sum := sha256.Sum256([]byte(f.Path))
	return "f" + hex.EncodeToString(sum[:8])
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Attach makes a file's tables readable, and returns them. Call it again when a
// shared file changes.
func (db *DB) Attach(ctx context.Context, f File) ([]engine.Table, error) {
	f.Path = absolute(f.Path)
	// The file is let go of again, since DuckDB lists columns by walking all that are attached.
	reply, err := db.call(ctx, request{Op: opDescribe, Files: []use{{File: f, Fleeting: true}}})
	if err != nil {
		return nil, err
	}
	return db.AttachKnown(f, reply.Tables), nil
}

// AttachKnown is [DB.Attach] for a caller who knows the tables. It needs no worker.
func (db *DB) AttachKnown(f File, tables []engine.Table) []engine.Table {
	f.Path, tables = absolute(f.Path), slices.Clone(tables)
	for i := range tables {
		tables[i].Catalog = f.catalog()
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.files[f.catalog()] = attachment{file: f, tables: tables}
	return slices.Clone(tables)
}

// Detach lets go of a file. Queries that were planned on it still finish, for as
// long as the file is there.
func (db *DB) Detach(path string) {
	catalog := File{Path: absolute(path)}.catalog()
	db.mu.Lock()
	a, attached := db.files[catalog]
	if attached {
		db.files[catalog] = attachment{file: a.file, detached: true}
	}
	p := db.process
	db.mu.Unlock()
	if attached && p != nil {
		p.send(request{Op: opDetach, Files: []use{{File: a.file}}})
	}
}

// Kind implements [engine.Engine].
func (db *DB) Kind() engine.Kind { return engine.DuckDB }

// Tables returns the tables of every attached file.
func (db *DB) Tables(context.Context) ([]engine.Table, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	var tables []engine.Table
	for _, catalog := range slices.Sorted(maps.Keys(db.files)) {
		tables = append(tables, db.files[catalog].tables...)
	}
	return tables, nil
}

// Parse returns what DuckDB's json_serialize_sql makes of a statement.
func (db *DB) Parse(ctx context.Context, sql string) ([]byte, error) {
	reply, err := db.call(ctx, request{Op: opParse, Query: engine.Query{SQL: sql}})
	return reply.Parsed, err
}

// Estimate implements [engine.Engine].
func (db *DB) Estimate(ctx context.Context, q engine.Query) (engine.Estimate, error) {
	return db.estimate(ctx, q, nil)
}

// Query implements [engine.Engine].
func (db *DB) Query(ctx context.Context, q engine.Query) (*result.Table, error) {
	return db.query(ctx, q, nil)
}

func (db *DB) estimate(ctx context.Context, q engine.Query, held *result.Table) (engine.Estimate, error) {
	reply, err := db.call(ctx, db.request(opExplain, q, held))
	if err != nil {
		return engine.Estimate{}, err
	}
	tables, _ := db.Tables(ctx)
	return readPlan(reply.Parsed, tables)
}

func (db *DB) query(ctx context.Context, q engine.Query, held *result.Table) (*result.Table, error) {
	reply, err := db.call(ctx, db.request(opQuery, q, held))
	if err != nil {
		return nil, err
	}
	reply.table.More = reply.More
	return reply.table, nil
}

// request names the files that q reads, so that a new worker needs no history.
func (db *DB) request(op operation, q engine.Query, held *result.Table) request {
	r := request{Op: op, Query: q, held: held}
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, catalog := range q.Catalogs {
		if a, ok := db.files[catalog]; ok {
			r.Files = append(r.Files, use{File: a.file, Fleeting: a.detached})
		}
	}
	return r
}

// call has the worker answer a request. When a worker dies there is no telling
// which of its requests was the cause, so each of several is tried once more.
func (db *DB) call(ctx context.Context, r request) (reply, error) {
	answer, err := db.callOnce(ctx, r)
	if d, ok := errors.AsType[*death](err); ok && !d.alone {
		db.retry.Lock()
		defer db.retry.Unlock()
		answer, err = db.callOnce(ctx, r)
	}
	if d, ok := errors.AsType[*death](err); ok {
		return answer, d.failure()
	}
	return answer, err
}

func (db *DB) callOnce(ctx context.Context, r request) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	p, err := db.worker()
	if err != nil {
		return reply{}, engine.Unreachable(err)
	}
	return p.call(ctx, r)
}

func (db *DB) worker() (p *process, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return nil, os.ErrClosed
	}
	if db.process == nil || db.process.ended() {
		db.process, err = start(db.config)
	}
	return db.process, err
}

// Close ends the worker.
func (db *DB) Close() error {
	db.mu.Lock()
	p := db.process
	db.closed = true
	db.mu.Unlock()
	if p != nil {
		p.kill()
		<-p.done
	}
	return nil
}
