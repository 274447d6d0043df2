package ingest

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// databaseFile is where a worker builds, in its working folder.
const databaseFile = "database"

// A loader runs statements on the database being built. It uses DuckDB's C
// interface, because database/sql cannot ask how far a statement has come.
type loader struct {
	conn  mapping.Connection
	meter *meter
}

// instance is the worker's one DuckDB, which takes longer to start than a small file to load.
var instance = sync.OnceValues(func() (db mapping.Database, err error) {
	var message string
	if mapping.OpenExt("", &db, mapping.Config{}, &message) == mapping.StateError {
		return db, fmt.Errorf("start DuckDB: %s", message)
	}
	l, err := connect(db, nil)
	if err != nil {
		return db, err
	}
	defer mapping.Disconnect(&l.conn)
	// A vacuum would write the whole table again, to even out its groups of rows.
	_, err = l.exec(fmt.Sprintf(`
		SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; SET enable_external_file_cache = false;
		SET threads = %d; SET GLOBAL TimeZone = 'UTC'; SET max_vacuum_tasks = 0`, threads()))
	return db, err
})

func connect(db mapping.Database, meter *meter) (*loader, error) {
	l := &loader{meter: meter}
	if mapping.Connect(db, &l.conn) == mapping.StateError {
		return nil, errors.New("connect to DuckDB")
	}
	return l, nil
}

func openLoader(meter *meter) (*loader, error) {
	db, err := instance()
	if err != nil {
		return nil, err
	}
	l, err := connect(db, meter)
	if err == nil {
		_, err = l.exec(`SET enable_progress_bar = true; SET enable_progress_bar_print = false;
			ATTACH ` + quoteText(databaseFile) + ` AS loaded (TYPE duckdb); USE loaded`)
	}
	return l, err
}

// threads is bounded because each thread holds a group of rows in memory.
func threads() int { return min(runtime.GOMAXPROCS(0), 8) }

// create makes a table from a query and returns its number of rows.
func (l *loader) create(table, query string) (rows int64, err error) {
	defer every(progressInterval, func() {
		progress := mapping.QueryProgress(l.conn)
		percent, _, _ := mapping.QueryProgressTypeMembers(&progress)
		l.meter.set(percent / 100)
	})()
	// DuckDB keeps what it reads and writes until it meets the limit, so a low
	// one costs nothing. Only very wide rows need more.
	for _, memory := range []string{"512MiB", "2GiB", "8GiB"} {
		rows, err = l.exec(fmt.Sprintf("SET memory_limit = '%s'; CREATE TABLE %s AS %s", memory, engine.Quote(table), query))
		if e, ok := err.(*duckError); !ok || e.kind != mapping.ErrorTypeOutOfMemory { //nolint:errorlint // exec does not wrap
			break
		}
	}
	return rows, err
}

func (l *loader) exec(statements string) (rows int64, err error) {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if mapping.Query(l.conn, statements, &result) == mapping.StateError {
		return 0, &duckError{mapping.ResultErrorType(&result), mapping.ResultError(&result)}
	}
	if mapping.ColumnCount(&result) != 1 || mapping.ColumnType(&result, 0) != mapping.TypeBigInt {
		return 0, nil
	}
	chunk := mapping.ResultGetChunk(result, 0)
	defer mapping.DestroyDataChunk(&chunk)
	if chunk.Ptr == nil {
		return 0, nil
	}
	return *(*int64)(mapping.VectorGetData(mapping.DataChunkGetVector(chunk, 0))), nil
}

// close leaves everything in the one file.
func (l *loader) close() error {
	_, err := l.exec("CHECKPOINT loaded; USE memory; DETACH loaded")
	mapping.Disconnect(&l.conn)
	return err
}

type duckError struct {
	kind    mapping.ErrorType
	message string
}

// Error keeps to the first line. Those after it quote the input.
func (e *duckError) Error() string {
	line, _, _ := strings.Cut(e.message, "\n")
	return line
}

// explain turns a failure to read path into what its owner is told.
func (e *duckError) explain(path string) error {
	switch e.kind {
	case mapping.ErrorTypeConversion, mapping.ErrorTypeOutOfRange:
		return refusal.Invalid("%s has a value that does not fit its column's type", path).
			WithHint("Check `types` for this source in edocs.yaml.")
	case mapping.ErrorTypeInvalidInput, mapping.ErrorTypeInvalid, mapping.ErrorTypeNotImplemented, mapping.ErrorTypeBinder:
		if strings.Contains(e.message, "encoding") {
			return refusal.Invalid("%s holds text in an encoding other than UTF-8", path)
		}
		return refusal.Invalid("%s cannot be read: %v", path, e)
	}
	return refusal.New(refusal.Unavailable, "%s could not be loaded: %v", path, e)
}

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// quotePaths writes a list of files. DuckDB takes each path for a pattern.
func quotePaths(paths []string) string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = quoteText(escapeGlob(path))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

var escapeGlob = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace
