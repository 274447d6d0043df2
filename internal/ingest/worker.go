package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/worker"
)

// A file is loaded in a worker process, so that a damaged one cannot crash the
// node, and the memory of a large one goes back to the system afterwards. This
// file is the worker's side, and pool.go the node's.
const workerName = "ingest"

func init() { worker.Register(workerName, work) }

// A job asks a worker to store a version under the path Stem.
type job struct {
	Version version
	Stem    string
}

// A report is a line of a worker's output. A job's last one says that the worker
// is ready for another, or else the worker ends.
type report struct {
	Done    float64
	Refusal *refusal.Error // one that says nothing lasting about the version
	Ready   bool
}

// smallBytes is the most that a worker may have read or stored, and still take another job.
const smallBytes = 4 << 20

func (j job) small() bool {
	var size int64
	for _, file := range j.Version.Files {
		size += file.Size
	}
	return size <= smallBytes
}

// lockFor returns the lock on a source's folder in the cache. It is beside the
// folder, so that deleting the folder does not make a second lock possible.
func lockFor(dir string) *flock.Flock { return flock.New(dir + ".lock") }

func work() error {
	// The live heap is a few blocks, so the default target would collect every
	// few milliseconds.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(256 << 20)

	// Standard input closes when the parent cancels the load, has no more, or dies.
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	jobs := make(chan job, 1)
	go func() {
		defer cancel()
		for in := json.NewDecoder(os.Stdin); ; {
			var j job
			if in.Decode(&j) != nil {
				return
			}
			jobs <- j
		}
	}()
	for out := json.NewEncoder(os.Stdout); ; {
		var j job
		select {
		case j = <-jobs:
		case <-ctx.Done():
			return nil
		}
		meter := new(meter)
		stop := every(progressInterval, func() { _ = out.Encode(report{Done: meter.done()}) })
		err := j.run(ctx, meter)
		stop()
		if r, ok := errors.AsType[*refusal.Error](err); ok {
			return out.Encode(report{Refusal: r})
		}
		// What a file that did not load has done to the process is not known.
		if stored, statErr := os.Stat(j.Stem + databaseSuffix); err != nil || statErr != nil || stored.Size() > smallBytes || !j.small() {
			return err
		}
		if err := out.Encode(report{Ready: true}); err != nil {
			return err
		}
	}
}

func (j job) run(ctx context.Context, meter *meter) error {
	dir := filepath.Dir(j.Stem)
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	lock := lockFor(dir)
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := readManifest(j.Stem); err == nil || !j.Version.current() {
		return nil // another process got there first
	}

	// Older versions go before the new one comes, so the disk needs room for one.
	scratch := filepath.Join(dir, "scratch")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(scratch, 0o700), os.Chdir(scratch)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	defer context.AfterFunc(ctx, func() {
		_ = os.RemoveAll(scratch)
		os.Exit(1)
	})()

	j.Version.outwaitClock()
	m := manifest{Source: j.Version.Source}
	var err error
	m.Tables, err = build(j.Version, meter)
	if !j.Version.current() {
		return nil // what was read may be part old and part new
	}
	if m.Refusal, _ = errors.AsType[*refusal.Error](err); err == nil {
		err = os.Rename(databaseFile, j.Stem+databaseSuffix)
	} else if m.Refusal != nil && m.Refusal.Code != refusal.Unavailable {
		err = nil
	}
	if err != nil {
		return err
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := os.WriteFile("manifest", data, 0o600); err != nil {
		return err
	}
	return os.Rename("manifest", j.Stem+manifestSuffix)
}

// outwaitClock waits until another write would give each file a new stamp. Some
// file systems keep times to two seconds only.
func (v version) outwaitClock() {
	const tick = 2 * time.Second
	for _, s := range v.Files {
		if last := time.Unix(0, max(s.Modified, s.Changed)); last.Nanosecond() == 0 && last.Before(time.Now()) {
			time.Sleep(time.Until(last.Add(tick)))
		}
	}
}
