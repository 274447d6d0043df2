// Package apikey keeps the keys that callers of the analytics tools present.
// A key stands for a role and its attributes. The store holds only its hash.
package apikey

import (
	"context"
	"embed"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/random"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

//go:embed migrations
var migrations embed.FS

// ErrUnknown is the answer to a key that never existed or has been revoked.
var ErrUnknown = refusal.New(refusal.Denied, "the API key is not valid").WithHint("The node's owner can make one with `edocs key add`.")

// A Key is what a secret stands for.
type Key struct {
	ID         string            `json:"id"` // names the caller in the audit log
	Name       string            `json:"name,omitempty"`
	Role       string            `json:"role"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Created    time.Time         `json:"created,omitzero"` // zero for a key from the environment
	Revoked    time.Time         `json:"revoked,omitzero"`
}

const columns = "id, name, role, attributes, created, revoked"

func (k *Key) fields() []any {
	return []any{&k.ID, &k.Name, &k.Role, store.JSON(&k.Attributes), store.Time(&k.Created), store.Time(&k.Revoked)}
}

// Keys are those in one store, and those in EDOCS_API_KEYS.
type Keys struct {
	db  *store.DB
	log *audit.Log
	env map[string]Key // by hash, so that a lookup's time tells nothing of a secret
}

// Open returns the keys in db and in the environment.
func Open(ctx context.Context, db *store.DB, log *audit.Log) (*Keys, error) {
	env, err := parseEnv(os.Getenv(envKeys))
	if err != nil {
		return nil, err
	}
	return &Keys{db: db, log: log, env: env}, db.Migrate(ctx, "apikey", migrations)
}

// Add makes a key with the name, role and attributes of k. The secret cannot be
// had again.
func (ks *Keys) Add(ctx context.Context, actor string, k Key) (_ Key, secret string, err error) {
	if len(k.Name) > 200 || strings.ContainsRune(k.Name, 0) {
		return k, "", refusal.Invalid("a key's name is text of 200 bytes at most")
	}
	k.ID, k.Created, k.Revoked = random.ID("key"), time.Now().UTC().Truncate(time.Millisecond), time.Time{}
	secret = random.Secret("edocs")
	err = ks.db.Write(ctx, func(tx *store.Tx) error {
		err := tx.Exec("INSERT INTO api_keys (hash, "+columns+") VALUES ($1, $2, $3, $4, $5, $6, 0)",
			random.Hash(secret), k.ID, k.Name, k.Role, store.JSON(&k.Attributes), store.Time(&k.Created))
		if err != nil {
			return err
		}
		return ks.log.Append(tx, audit.Event{Action: "key.add", Actor: actor, Subject: k.ID, Detail: k})
	})
	return k, secret, err
}

// List returns the keys of the environment, then the store's, newest first.
func (ks *Keys) List(ctx context.Context, page store.Page) ([]Key, error) {
	env := slices.SortedFunc(maps.Values(ks.env), func(a, b Key) int { return strings.Compare(a.ID, b.ID) })
	stored, err := store.All(ctx, ks.db, (*Key).fields, "SELECT "+columns+" FROM api_keys ORDER BY created DESC, id LIMIT $1 OFFSET $2",
		store.Page{Offset: page.Offset - len(env), Limit: page.Limit}.Args()...)
	keys := slices.Insert(stored, 0, env[min(page.Offset, len(env)):]...)
	if page.Limit > 0 {
		keys = keys[:min(len(keys), page.Limit)]
	}
	return keys, err
}

// Revoke ends the key with the given id or secret, and returns it. Revoking it
// again does nothing.
func (ks *Keys) Revoke(ctx context.Context, actor, idOrSecret string) (k Key, err error) {
	hash := random.Hash(idOrSecret)
	for envHash, k := range ks.env {
		if envHash == hash || k.ID == idOrSecret {
			return k, refusal.Invalid("%s comes from %s", k.ID, envKeys).WithHint("Remove it from the variable, and start the node again.")
		}
	}
	err = ks.db.Write(ctx, func(tx *store.Tx) error {
		k, err = store.One(ctx, tx, (*Key).fields, "SELECT "+columns+" FROM api_keys WHERE id = $1 OR hash = $2", idOrSecret, hash)
		if errors.Is(err, store.ErrNotFound) {
			return refusal.New(refusal.UnknownRef, "there is no such key").WithHint("`edocs key list` shows each key's id.")
		}
		if err != nil || !k.Revoked.IsZero() {
			return err
		}
		k.Revoked = time.Now().UTC().Truncate(time.Millisecond)
		if err := tx.Exec("UPDATE api_keys SET revoked = $1 WHERE id = $2", store.Time(&k.Revoked), k.ID); err != nil {
			return err
		}
		return ks.log.Append(tx, audit.Event{Action: "key.revoke", Actor: actor, Subject: k.ID})
	})
	return k, err
}

// Lookup returns what a secret stands for, or [ErrUnknown]. A running node may
// remember the answer, so revoke a key through that node. The attributes must not be changed.
func (ks *Keys) Lookup(ctx context.Context, secret string) (Key, error) {
	hash := random.Hash(secret)
	if k, ok := ks.env[hash]; ok {
		return k, nil
	}
	k, err := store.One(ctx, ks.db.Steady(), (*Key).fields, "SELECT "+columns+" FROM api_keys WHERE hash = $1 AND revoked = 0", hash)
	if errors.Is(err, store.ErrNotFound) {
		return k, ErrUnknown
	}
	return k, err
}
