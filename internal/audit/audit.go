// Package audit keeps a node's log of who did what, and what was decided.
//
// Each record holds a hash of itself and of the record before it, so a record
// cannot be edited, removed or moved without [Log.Verify] finding it. A change
// and its record are written in one transaction: neither exists without the
// other.
package audit

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/edocs-dev/edocs/internal/store"
)

//go:embed migrations
var migrations embed.FS

// The decisions that most records carry. A refused query carries its refusal's code.
const (
	Allowed = "allowed"
	Denied  = "denied"
	Held    = "held"
	Done    = "done" // a change, which nobody had to decide
)

// An Event is something to record. It holds no secret and no cell's value.
type Event struct {
	Action   string // such as "query" or "rule.add"
	Actor    string // the agent, person, key or node that acted
	Subject  string // what was acted on
	Decision string // "" means [Done]
	Detail   any    // a struct, kept as JSON; nil means none
}

// A Record is an event as the log holds it.
type Record struct {
	Seq      int64           `json:"seq"`
	Time     time.Time       `json:"time"`
	Action   string          `json:"action"`
	Actor    string          `json:"actor"`
	Subject  string          `json:"subject"`
	Decision string          `json:"decision"`
	Detail   json.RawMessage `json:"detail"`
	Hash     string          `json:"hash"`
}

// A Log is the audit log in one store.
type Log struct {
	db *store.DB

	mu      sync.Mutex
	waiting *group
}

// A group is the records that came while the store was busy. They are one write.
type group struct {
	records []*Record
	write   func() error // the first to call it does the work
}

// Open returns the log in db.
func Open(ctx context.Context, db *store.DB) (*Log, error) {
	return &Log{db: db}, db.Migrate(ctx, "audit", migrations)
}

// Write records an event that changes nothing else, and returns once the record
// is durable. A caller that has gone away is recorded all the same.
func (l *Log) Write(ctx context.Context, e Event) error {
	r, err := e.record()
	if err != nil {
		return err
	}
	l.mu.Lock()
	g := l.waiting
	if g == nil {
		g = &group{}
		g.write = sync.OnceValue(func() error {
			defer l.seal(g) // also if the store never gets to it
			return l.db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error { return appendRecords(tx, l.seal(g)...) })
		})
		l.waiting = g
	}
	g.records = append(g.records, r)
	l.mu.Unlock()
	return g.write()
}

// seal lets no more records join a group, and returns them.
func (l *Log) seal(g *group) []*Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == g {
		l.waiting = nil
	}
	return g.records
}

// Append records an event as part of the write that it describes.
func (l *Log) Append(tx *store.Tx, e Event) error {
	r, err := e.record()
	if err != nil {
		return err
	}
	return appendRecords(tx, r)
}

func (e Event) record() (*Record, error) {
	r := &Record{Action: e.Action, Actor: storable(e.Actor), Subject: storable(e.Subject), Decision: e.Decision, Detail: json.RawMessage("{}")}
	if r.Decision == "" {
		r.Decision = Done
	}
	if e.Detail == nil {
		return r, nil
	}
	detail, err := json.Marshal(e.Detail)
	r.Detail = json.RawMessage(storable(string(detail)))
	return r, err
}

// storable replaces what PostgreSQL's TEXT refuses, so that no caller can
// choose a name that keeps its record out of the log.
func storable(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
}

func appendRecords(tx *store.Tx, records ...*Record) error {
	head, err := store.One(context.Background(), tx, (*Head).fields, "SELECT seq, hash FROM audit_log ORDER BY seq DESC LIMIT 1")
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	for _, r := range records {
		r.Seq, r.Time = head.Seq+1, time.Now()
		head = Head{r.Seq, r.hashAfter(head.Hash)}
		if err := tx.Exec("INSERT INTO audit_log ("+columns+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
			r.Seq, r.Time.UnixMilli(), r.Action, r.Actor, r.Subject, r.Decision, string(r.Detail), head.Hash); err != nil {
			return err
		}
	}
	return nil
}

// hashAfter prefixes each field with its length, so that no text can move from
// one field to the next.
func (r *Record) hashAfter(previous string) string {
	b := strconv.AppendInt(make([]byte, 0, 2048), r.Seq, 10)
	b = strconv.AppendInt(append(b, ' '), r.Time.UnixMilli(), 10)
	for _, field := range []string{previous, r.Action, r.Actor, r.Subject, r.Decision, string(r.Detail)} {
		b = strconv.AppendInt(append(b, ' '), int64(len(field)), 10)
		b = append(append(b, ':'), field...)
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}

const columns = "seq, at, action, actor, subject, decision, detail, hash"

func (r *Record) fields() []any {
	return []any{&r.Seq, store.Time(&r.Time), &r.Action, &r.Actor, &r.Subject, &r.Decision, (*[]byte)(&r.Detail), &r.Hash}
}
