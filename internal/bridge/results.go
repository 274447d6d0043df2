package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

// keepFor is how long a result that is not published can be read or published.
const keepFor = 30 * 24 * time.Hour

// A held is a derived eDoc that this agent possesses.
type held struct {
	protocol.Delivery
	output []byte
	table  func() (*result.Table, error)
}

func newHeld(d protocol.Delivery, output []byte) *held {
	return &held{d, output, sync.OnceValues(func() (*result.Table, error) { return result.Decode(output) })}
}

// parseHeld reads a line of JSON and the output's bytes, which is how a result travels and is kept.
func parseHeld(data []byte) (*held, error) {
	header, output, _ := bytes.Cut(data, []byte("\n"))
	var d protocol.Delivery
	err := json.Unmarshal(header, &d)
	return newHeld(d, output), err
}

// results is the bridge's private folder. Each result is a file named by its id.
type results struct {
	dir  string
	last atomic.Pointer[held] // paging reads the same one again and again
}

// resultID matches what is safe as a file's name, whatever a provider sends.
var resultID = regexp.MustCompile(`^[\w-]{1,64}$`)

// keep returns once a result would survive a power cut.
func (r *results) keep(h *held) error {
	f, err := r.create(h.ID)
	if err != nil {
		return err
	}
	if err = json.NewEncoder(f).Encode(h.Delivery); err == nil {
		_, err = f.Write(h.output)
	}
	if err == nil {
		// Asked for at the same time, the two share one commit of the file system's journal.
		named := make(chan error, 1)
		go func() { named <- syncFolder(r.dir) }()
		err = errors.Join(f.Sync(), <-named)
	}
	if err = errors.Join(err, f.Close()); err != nil {
		r.forget(h.ID)
		return err
	}
	r.last.Store(h)
	return nil
}

func (r *results) create(id string) (*os.File, error) {
	// A provider must not be able to replace another's result by reusing its id.
	open := func() (*os.File, error) {
		return os.OpenFile(filepath.Join(r.dir, id), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	}
	if f, err := open(); !errors.Is(err, os.ErrNotExist) {
		return f, err
	}
	if err := errors.Join(os.MkdirAll(r.dir, 0o700), syncFolder(filepath.Dir(r.dir))); err != nil {
		return nil, err
	}
	return open()
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) { // some network file systems cannot
		return err
	}
	return nil
}

func (r *results) load(id string) (*held, error) {
	if h := r.last.Load(); h != nil && h.ID == id {
		if _, err := os.Stat(filepath.Join(r.dir, id)); err == nil { // its person, or another bridge, may have deleted it
			return h, nil
		}
	}
	unknown := refusal.New(refusal.UnknownRef, "this agent holds no result %.80q", id).WithHint("Use a derived_edoc_id that invoke_edocs_function returned.")
	if !resultID.MatchString(id) {
		return nil, unknown
	}
	file, err := os.ReadFile(filepath.Join(r.dir, id))
	if errors.Is(err, os.ErrNotExist) {
		return nil, unknown
	} else if err != nil {
		return nil, err
	}
	h, err := parseHeld(file)
	if err != nil {
		return nil, err
	}
	r.last.Store(h)
	return h, nil
}

func (r *results) forget(id string) {
	r.last.Store(nil)
	_ = os.Remove(filepath.Join(r.dir, id)) // the next sweep tries again
}

func (r *results) sweepDaily(ctx context.Context) {
	for ctx.Err() == nil {
		r.sweep()
		select {
		case <-time.After(24 * time.Hour):
		case <-ctx.Done():
		}
	}
}

func (r *results) sweep() {
	entries, _ := os.ReadDir(r.dir) // no folder, no results
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepFor {
			r.forget(entry.Name())
		}
	}
}
