package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
)

const (
	maxBatch = 256
	// beginPostgres takes writers one at a time, as SQLite does. The lock is the
	// schema's, so that stores in one database do not queue. A stricter isolation
	// would read from before the wait for it. A replica that falls silent while
	// it holds the lock is cut off before the others' writes time out.
	beginPostgres = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '15s';
		SELECT pg_advisory_xact_lock(hashtext(current_schema()))`
	// trimLog lets SQLite's write-ahead log shrink again after one large write.
	trimLog = "PRAGMA journal_size_limit = 16777216"
)

// ErrClosed is returned by a write to a closed store.
var ErrClosed = errors.New("the store is closed")

type write struct {
	fn   func(*Tx) error
	err  error
	done chan struct{}
}

// Write runs fn in a transaction, and returns once that is durable. If fn
// returns an error, or any of its statements fails, nothing that it wrote is kept.
//
// Writes that wait at the same moment share one commit, and so one disk sync.
// All of them wait for fn: it must not use the network, or call Write.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := &write{fn: fn, done: make(chan struct{})}
	select {
	case db.writes <- w:
		<-w.done
		return w.err
	case <-ctx.Done():
		return ctx.Err()
	case <-db.closing:
		return ErrClosed
	}
}

// Exec writes with one statement, and returns how many rows that changed.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = db.Write(ctx, func(tx *Tx) error {
		changed, err = tx.Change(query, args...)
		return err
	})
	return changed, err
}

func (db *DB) commitLoop() {
	defer close(db.closed)
	tx := &Tx{db: db, used: map[string]struct{}{}}
	defer tx.disconnect()
	for {
		var batch []*write
		select {
		case w := <-db.writes:
			batch = append(batch, w)
		case <-db.closing:
			return
		}
		runtime.Gosched() // callers that are about to write can share this commit
		for waiting := true; waiting && len(batch) < maxBatch; {
			select {
			case w := <-db.writes:
				batch = append(batch, w)
			default:
				waiting = false
			}
		}
		err := tx.commit(batch)
		db.versions.raise(tx.used)
		clear(tx.used)
		if err != nil {
			tx.disconnect()
		}
		for _, w := range batch {
			// A failed commit outranks a write's own error, which may rest on
			// what another write of the batch did not get to keep.
			if err != nil {
				w.err = fmt.Errorf("write to the store: %w", err)
			}
			close(w.done)
		}
	}
}

// A Tx is the transaction of one write.
type Tx struct {
	db         *DB
	ctx        context.Context // the batch's: one caller leaving must not undo the others' writes
	conn       *sql.Conn
	statements sync.Map
	used       map[string]struct{} // the statements of the present batch
	failed     error               // of the present write's first statement to fail
}

// prepare refuses whatever follows a failed statement. On a full disk SQLite
// ends the transaction by itself, and would commit each later statement alone.
func (tx *Tx) prepare(query string) (*sql.Stmt, error) {
	if tx.failed != nil {
		return nil, errAborted
	}
	tx.used[query] = struct{}{}
	stmt, err := tx.db.writer.prepare(tx.ctx, tx.conn, &tx.statements, query)
	return stmt, tx.note(err)
}

var errAborted = errors.New("an earlier statement failed")

func (tx *Tx) note(err error) error {
	if tx.failed == nil {
		tx.failed = err
	}
	return err
}

// Exec runs a statement.
func (tx *Tx) Exec(query string, args ...any) error {
	_, err := tx.Change(query, args...)
	return err
}

// Change runs a statement, and returns how many rows it changed.
func (tx *Tx) Change(query string, args ...any) (int64, error) {
	stmt, err := tx.prepare(query)
	if err != nil {
		return 0, err
	}
	res, err := stmt.ExecContext(tx.ctx, args...)
	if err != nil {
		return 0, tx.note(err)
	}
	return res.RowsAffected()
}

func (tx *Tx) commit(batch []*write) error {
	tx.ctx = context.Background()
	if tx.db.postgres { // SQLite has its busy timeout, and a deadline costs it a goroutine a statement
		var cancel context.CancelFunc
		tx.ctx, cancel = context.WithTimeout(tx.ctx, answerTimeout)
		defer cancel()
	}
	if err := tx.begin(); err != nil {
		// The database may have restarted since the last write. Nothing has run yet.
		tx.disconnect()
		if err := tx.begin(); err != nil {
			return err
		}
	}
	if len(batch) == 1 {
		if batch[0].err = tx.run(batch[0].fn); batch[0].err != nil {
			return tx.undo(batch[0], "ROLLBACK")
		}
		return tx.Exec("COMMIT")
	}
	for _, w := range batch {
		if err := tx.Exec("SAVEPOINT one"); err != nil {
			return err
		}
		if w.err = tx.run(w.fn); w.err != nil {
			if err := tx.undo(w, "ROLLBACK TO SAVEPOINT one"); err != nil {
				return err
			}
		}
		if err := tx.Exec("RELEASE SAVEPOINT one"); err != nil {
			return err
		}
	}
	return tx.Exec("COMMIT")
}

// undo takes back a write that failed. If it cannot, the transaction is lost, most
// likely to the same cause. That is not wrapped: it may be another caller's refusal.
func (tx *Tx) undo(w *write, statement string) error {
	if err := tx.Exec(statement); err != nil {
		return fmt.Errorf("%s; then: %w", w.err.Error(), err)
	}
	return nil
}

func (tx *Tx) begin() (err error) {
	if tx.failed = nil; tx.conn == nil {
		if tx.conn, err = tx.db.writer.Conn(tx.ctx); err == nil && !tx.db.postgres {
			err = tx.script(trimLog)
		}
		if err != nil {
			return err
		}
	}
	if !tx.db.postgres {
		return tx.Exec("BEGIN IMMEDIATE")
	}
	return tx.script(beginPostgres)
}

// run turns a panic into an error, as net/http would have for the caller.
func (tx *Tx) run(fn func(*Tx) error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic in a write: %v\n%s", r, debug.Stack())
		}
		err, tx.failed = cmp.Or(err, tx.failed), nil
	}()
	return fn(tx)
}

// disconnect closes the connection, which ends any transaction left open on it.
func (tx *Tx) disconnect() {
	if tx.conn == nil {
		return
	}
	tx.statements.Range(func(_, stmt any) bool { _ = stmt.(*sql.Stmt).Close(); return true })
	tx.statements.Clear()
	_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
	tx.conn = nil
}

// Sweep deletes the rows of each table whose "expires" column, a [Time], is past.
func (db *DB) Sweep(ctx context.Context, tables ...string) error {
	for _, table := range tables {
		if _, err := db.Exec(ctx, "DELETE FROM "+table+" WHERE expires < $1", Now()); err != nil {
			return err
		}
	}
	return nil
}
