package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// CopyTo fills an empty store with this one as it is at one moment, while it
// goes on being written. Either may be SQLite or PostgreSQL. The copy is whole
// or not there at all, and nothing else may use dst meanwhile.
func (db *DB) CopyTo(ctx context.Context, dst *DB) error {
	snapshot, err := db.readers.Conn(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	begin := "BEGIN" // in WAL mode, a reader keeps the view of its first read
	if db.postgres {
		begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	}
	if _, err := snapshot.ExecContext(ctx, begin); err != nil {
		return err
	}
	defer snapshot.ExecContext(context.WithoutCancel(ctx), "ROLLBACK") //nolint:errcheck // it wrote nothing

	// A copy may take longer than a write is given, so it has a connection of its own.
	conn, err := dst.readers.Conn(ctx)
	if err != nil {
		return err
	}
	tx := &Tx{db: dst, ctx: ctx, conn: conn, used: map[string]struct{}{}}
	defer tx.disconnect()
	if err := tx.begin(); err != nil {
		return err
	}
	if err := copyAll(ctx, connReader{snapshot}, tx); err != nil {
		return err
	}
	return tx.Exec("COMMIT")
}

type connReader struct{ *sql.Conn }

func (c connReader) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	return c.QueryContext(ctx, query, args...)
}

func copyAll(ctx context.Context, src Reader, tx *Tx) error {
	// In the order of their making, so that a table comes after those it refers to.
	listTables := "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid"
	if tx.db.postgres {
		listTables = "SELECT relname::text FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace ORDER BY oid"
	}
	if tables, err := All(ctx, tx, Column[string], listTables); err != nil {
		return err
	} else if len(tables) > 0 {
		return refusal.Invalid("the new store is not empty: it has the table %s", tables[0]).WithHint("Give it a database or schema of its own.")
	}
	migrations, err := All(ctx, src, func(m *migration) []any { return []any{&m.role, &m.script} }, "SELECT role, script FROM store_migrations ORDER BY seq")
	if err = errors.Join(err, tx.script(createMigrations)); err != nil {
		return err
	}
	for _, m := range migrations {
		if err := tx.apply(m); err != nil {
			return err
		}
	}
	tables, err := All(ctx, tx, Column[string], listTables)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := copyTable(ctx, src, tx, table); err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
	}
	return nil
}

func copyTable(ctx context.Context, src Reader, tx *Tx, table string) error {
	if err := tx.Exec("DELETE FROM " + table); err != nil { // what a migration put there
		return err
	}
	rows, err := src.query(ctx, "SELECT * FROM "+table, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values, fields, marks := make([]any, len(columns)), make([]any, len(columns)), make([]string, len(columns))
	for i := range columns {
		fields[i], marks[i] = &values[i], fmt.Sprint("$", i+1)
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, strings.Join(columns, ", "), strings.Join(marks, ", "))
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if err := tx.Exec(insert, values...); err != nil {
			return err
		}
	}
	return rows.Err()
}
