package store

import (
	"context"
	"database/sql"
	"errors"
	"iter"
)

// ErrNotFound is returned when a query that should give one row gives none.
var ErrNotFound = errors.New("not found")

// A Reader is a [*DB], which reads what is committed, its [DB.Steady], or a [*Tx].
type Reader interface {
	query(ctx context.Context, query string, args []any) (*sql.Rows, error)
}

func (db *DB) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	if !db.postgres {
		// A context that can end costs SQLite's driver a goroutine for every row.
		ctx = context.WithoutCancel(ctx)
	}
	stmt, err := db.readers.prepare(ctx, db.readers.DB, &db.readers.statements, query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

func (tx *Tx) query(_ context.Context, query string, args []any) (*sql.Rows, error) {
	stmt, err := tx.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(tx.ctx, args...)
	return rows, tx.note(err)
}

// Each yields a query's rows. For each, fields says where in a new T the
// columns go. Statements stay prepared, so query must be one of a fixed set of
// texts. Unlike [All] and [One], it takes as long as ctx allows.
func Each[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		rows, err := r.query(ctx, query, args)
		if err != nil {
			yield(zero, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			var v T
			err := rows.Scan(fields(&v)...)
			if !yield(v, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			if tx, ok := r.(*Tx); ok {
				err = tx.note(err)
			}
			yield(zero, err)
		}
	}
}

// bounded keeps a read from waiting for good on a server that has fallen silent.
func bounded(ctx context.Context, r Reader) (context.Context, context.CancelFunc) {
	if db, ok := r.(*DB); ok && db.postgres {
		return context.WithTimeout(ctx, answerTimeout)
	}
	return ctx, func() {}
}

// All returns a query's rows. No rows is an empty slice, never nil.
func All[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args ...any) ([]T, error) {
	ctx, cancel := bounded(ctx, r)
	defer cancel()
	all := []T{}
	for v, err := range Each(ctx, r, fields, query, args...) {
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// One returns a query's first row, or [ErrNotFound].
func One[T any](ctx context.Context, r Reader, fields func(*T) []any, query string, args ...any) (T, error) {
	if m, ok := r.(*memory); ok {
		return recall(ctx, m, fields, query, args)
	}
	ctx, cancel := bounded(ctx, r)
	defer cancel()
	for v, err := range Each(ctx, r, fields, query, args...) {
		return v, err
	}
	var zero T
	return zero, ErrNotFound
}

// Column is the fields function of a query that has one column.
func Column[T any](v *T) []any { return []any{v} }

// Exists reports whether a query gives a row.
func Exists(ctx context.Context, r Reader, query string, args ...any) (bool, error) {
	return One(ctx, r, Column[bool], "SELECT EXISTS ("+query+")", args...)
}

// JSONColumn is the fields function of a query that has one column, kept by [JSON].
func JSONColumn[T any](v *T) []any { return []any{JSON(v)} }
