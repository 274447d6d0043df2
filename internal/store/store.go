// Package store is the database that a node or gateway keeps its state in:
// SQLite by default, PostgreSQL for replicas.
//
// Each role owns its tables, its SQL and its migrations. It writes them once,
// in SQL that both databases run, with $1, $2 for parameters and the types
// TEXT, BIGINT, BOOLEAN and BYTEA.
//
// Writes are serial, across processes and replicas too. What a function given
// to [DB.Write] reads stays true until it commits, so using up a grant or
// counting a rule's uses takes no further care.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	_ "github.com/mattn/go-sqlite3"    // the "sqlite3" driver
)

// answerTimeout is how long PostgreSQL has for a connection, a read or a commit.
const answerTimeout = 30 * time.Second

// A DB is an open store. It is safe for concurrent use.
type DB struct {
	postgres bool
	readers  *pool
	writer   *pool // one connection, used only by commitLoop

	versions versions
	memory   atomic.Pointer[memory] // nil until Own

	writes  chan *write
	closing chan struct{}
	closed  chan struct{}
	close   sync.Once
}

// Open opens the store at location: a postgres:// URL, or the path of an SQLite
// file, which is created with mode 0600 if it is missing.
func Open(ctx context.Context, location string) (*DB, error) {
	db := &DB{
		postgres: strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://"),
		writes:   make(chan *write),
		closing:  make(chan struct{}),
		closed:   make(chan struct{}),
	}
	driver, dsn := "pgx", location
	if !db.postgres {
		if err := createPrivate(location); err != nil {
			return nil, err
		}
		// FULL syncs each commit, so what was acknowledged survives a power cut.
		driver, dsn = "sqlite3", "file:"+(&url.URL{Path: location}).EscapedPath()+
			"?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=10000&_foreign_keys=on&_txlock=immediate&_secure_delete=fast"
	}
	var err error
	if db.writer, err = openPool(ctx, driver, dsn, 1); err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	if db.readers, err = openPool(ctx, driver, dsn, max(4, 2*runtime.GOMAXPROCS(0))); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store: %w", err), db.writer.Close())
	}
	go db.commitLoop()
	return db, nil
}

// createPrivate never opens a file that exists: closing any descriptor of a
// database drops every lock that this process holds on it.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

// Shared reports whether replicas on other machines can use this store too.
func (db *DB) Shared() bool { return db.postgres }

// Close waits for the write in progress, and closes the store.
func (db *DB) Close() error {
	db.close.Do(func() { close(db.closing) })
	<-db.closed
	return errors.Join(db.readers.Close(), db.writer.Close())
}

// A pool is a set of connections with the statements prepared on them.
type pool struct {
	*sql.DB
	sqlite     bool
	statements sync.Map // SQL text to *sql.Stmt
}

func openPool(ctx context.Context, driver, dsn string, size int) (*pool, error) {
	db, err := sql.Open(driver, dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// Processes that switch a new SQLite file to WAL at the same moment do not
	// wait for each other, whatever the busy timeout.
	if err := retryWhileBusy(func() error { return db.PingContext(ctx) }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &pool{DB: db, sqlite: driver == "sqlite3"}, nil
}

// A preparer is a pool's *sql.DB, or one of its connections.
type preparer interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// prepare returns the statement for query, from cache if it is there.
func (p *pool) prepare(ctx context.Context, on preparer, cache *sync.Map, query string) (*sql.Stmt, error) {
	if stmt, ok := cache.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	text := query
	if p.sqlite {
		// SQLite numbers $N by order of appearance, and ?N by N.
		text = strings.ReplaceAll(query, "$", "?")
	}
	stmt, err := on.PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	if first, raced := cache.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}
