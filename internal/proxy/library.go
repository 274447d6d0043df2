package proxy

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/livefile"
	"github.com/edocs-dev/edocs/internal/refusal"
)

const (
	vocabularyLifetime = time.Hour
	retryInterval      = time.Minute // after a failure to read a vocabulary again
	maxVocabulary      = 32 << 20
)

// A library holds the resources that were added, a file each, so that several
// proxies of one agent can share it.
type library struct {
	dir  string
	mu   sync.Mutex
	open map[aauth.ServerID]*resource
}

func (l *library) path(id aauth.ServerID) string {
	return filepath.Join(l.dir, aauth.S256([]byte(id))+".json")
}

func errNotAdded(id aauth.ServerID) error {
	return refusal.New(refusal.UnknownRef, "%s has not been added", id).WithHint("Call add_resource first.")
}

func readRecord[T any](path string) (rec T, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &rec)
	}
	return rec, err
}

// load returns a resource, and reports whether this caller is to fetch it again.
func (l *library) load(id aauth.ServerID) (r *resource, stale bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	info, err := os.Stat(l.path(id))
	if errors.Is(err, os.ErrNotExist) {
		return nil, false, errNotAdded(id)
	} else if err != nil {
		return nil, false, err
	}
	if r = l.open[id]; r == nil || !livefile.Same(r.file, info) {
		rec, err := readRecord[record](l.path(id))
		if err != nil || rec.Metadata.Issuer != id {
			return nil, false, errNotAdded(id)
		}
		if r, err = rec.open(); err != nil {
			return nil, false, err
		}
		l.remember(r, info)
	}
	if stale = time.Now().After(r.due); stale {
		r.due = time.Now().Add(retryInterval)
	}
	return r, stale, nil
}

func (l *library) remember(r *resource, info os.FileInfo) {
	if l.open == nil {
		l.open = map[aauth.ServerID]*resource{}
	}
	l.open[r.Issuer], r.file = r, info
}

func (l *library) save(rec *record) (*resource, error) {
	r, err := rec.open()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(rec)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := agentenv.WritePrivate(l.path(r.Issuer), text); err != nil {
		return nil, err
	}
	info, err := os.Stat(l.path(r.Issuer))
	if err == nil {
		l.remember(r, info)
	}
	return r, err
}

func (l *library) remove(id aauth.ServerID) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, id)
	err := os.Remove(l.path(id))
	if errors.Is(err, os.ErrNotExist) {
		return errNotAdded(id)
	}
	return err
}

func (l *library) list() (all []aauth.Metadata) {
	entries, _ := os.ReadDir(l.dir) // it is made with the first resource
	for _, entry := range entries {
		if rec, err := readRecord[struct{ Metadata aauth.Metadata }](filepath.Join(l.dir, entry.Name())); err == nil && filepath.Ext(entry.Name()) == ".json" {
			all = append(all, rec.Metadata)
		}
	}
	slices.SortFunc(all, func(a, b aauth.Metadata) int { return cmp.Compare(a.Issuer, b.Issuer) })
	return all
}
