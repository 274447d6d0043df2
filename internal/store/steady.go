package store

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Every signed request asks who is trusted and what is revoked, several times over,
// and the answers seldom change. A process that is alone in writing a table knows
// when they do, so it need not ask again until then.

// Steady returns a reader with which [One] and [Exists] remember an answer until
// this process next writes to a table that the query names. They do so only after
// [DB.Own]; otherwise it reads like db.
//
// The query's arguments are strings, its tables change only by statements that name
// them, and callers share its answer, so must not change it.
func (db *DB) Steady() Reader {
	if m := db.memory.Load(); m != nil {
		return m
	}
	return db
}

// Own promises that no other process writes the tables that are read through
// [DB.Steady]. A [DB.Shared] store ignores it.
func (db *DB) Own() {
	if !db.postgres {
		answers, _ := lru.New[string, answer](4096) // fails only for a size below one
		db.memory.Store(&memory{db, answers})
	}
}

type memory struct {
	db      *DB
	answers *lru.Cache[string, answer]
}

type answer struct {
	value   any
	err     error  // nil or ErrNotFound
	version uint64 // of the query's tables, from before it ran
}

func (m *memory) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	return m.db.query(ctx, query, args)
}

func recall[T any](ctx context.Context, m *memory, fields func(*T) []any, query string, args []any) (T, error) {
	var key strings.Builder
	key.WriteString(query)
	for _, arg := range args {
		text := reflect.ValueOf(arg)
		if text.Kind() != reflect.String || text.Len() > 512 || strings.Contains(text.String(), "\x00") {
			return One(ctx, m.db, fields, query, args...)
		}
		key.WriteByte(0)
		key.WriteString(text.String())
	}
	version := m.db.versions.of(query)
	known, _ := m.answers.Get(key.String())
	if value, ok := known.value.(T); ok && known.version == version {
		return value, known.err
	}
	value, err := One(ctx, m.db, fields, query, args...)
	if err == nil || errors.Is(err, ErrNotFound) {
		m.answers.Add(key.String(), answer{value, err, version})
	}
	return value, err
}

// versions count this process's commits to each table.
type versions struct {
	tables        sync.Map // name to *atomic.Uint64
	reads, writes sync.Map // SQL text to the counters of the tables that it may read, or write
}

// Both find more than tables, which does no harm.
var (
	mayRead  = regexp.MustCompile(`(\w+)`)
	mayWrite = regexp.MustCompile(`(?i)\b(?:INTO|UPDATE|DELETE\s+FROM)\s+(\w+)`)
)

func (v *versions) counters(known *sync.Map, names *regexp.Regexp, query string) []*atomic.Uint64 {
	if counters, ok := known.Load(query); ok {
		return counters.([]*atomic.Uint64)
	}
	var counters []*atomic.Uint64
	for _, match := range names.FindAllStringSubmatch(query, -1) {
		counter, _ := v.tables.LoadOrStore(match[1], new(atomic.Uint64))
		counters = append(counters, counter.(*atomic.Uint64))
	}
	known.Store(query, counters)
	return counters
}

func (v *versions) of(query string) (sum uint64) {
	for _, counter := range v.counters(&v.reads, mayRead, query) {
		sum += counter.Load()
	}
	return sum
}

// raise comes after the commit of some statements, and before it is acknowledged.
func (v *versions) raise(statements map[string]struct{}) {
	for statement := range statements {
		for _, counter := range v.counters(&v.writes, mayWrite, statement) {
			counter.Add(1)
		}
	}
}
