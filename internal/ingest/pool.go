package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/edocs-dev/edocs/internal/worker"
)

// linger is how long a worker waits for another small file. Starting one costs
// several times what such a file does, and they come by the folder.
const linger = 500 * time.Millisecond

// A pool holds the workers that wait.
type pool struct {
	mu   sync.Mutex
	idle []*process
}

func (p *pool) run(ctx context.Context, j job, progress func(Progress)) (err error) {
	if j.small() {
		// A failure counts against a file only in a worker that has loaded no other.
		if w := p.take(nil); w != nil && p.runOn(ctx, w, j, progress) == nil {
			return nil
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w, err := start()
	if err != nil {
		return err
	}
	return p.runOn(ctx, w, j, progress)
}

func (p *pool) runOn(ctx context.Context, w *process, j job, progress func(Progress)) error {
	keep := context.AfterFunc(ctx, w.stop)
	last, err := w.do(j, progress)
	if keep() && last.Ready {
		p.put(w)
		return nil
	}
	switch err = errors.Join(err, w.end(last.Ready)); {
	case ctx.Err() != nil:
		return ctx.Err()
	case last.Refusal != nil:
		return last.Refusal
	case err != nil:
		return fmt.Errorf("load %s: %w: %.2000s", j.Version.Source.Path, err, bytes.TrimSpace(w.stderr.Bytes()))
	}
	return nil
}

func (p *pool) put(w *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	w.dismissal = time.AfterFunc(linger, func() {
		if p.take(w) != nil {
			_ = w.end(true) // its work is done
		}
	})
}

// take returns a waiting worker, if there is one: the given one, or with nil, any.
func (p *pool) take(want *process) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(w *process) bool { return want == nil || w == want })
	if i < 0 {
		return nil
	}
	w := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	w.dismissal.Stop()
	return w
}

func (p *pool) close() {
	for w := p.take(nil); w != nil; w = p.take(nil) {
		_ = w.end(true) // its work is done
	}
}

// A process is a worker, as the node sees it.
type process struct {
	cmd       *exec.Cmd
	stop      context.CancelFunc
	jobs      io.WriteCloser
	reports   *json.Decoder
	stderr    bytes.Buffer
	dismissal *time.Timer // while it waits
}

func start() (_ *process, err error) {
	ctx, stop := context.WithCancel(context.Background())
	w := &process{stop: stop}
	if w.cmd, err = worker.Command(ctx, workerName); err != nil {
		return nil, err
	}
	if w.jobs, err = w.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.reports, w.cmd.Stderr = json.NewDecoder(stdout), &w.stderr
	w.cmd.Cancel, w.cmd.WaitDelay = w.jobs.Close, 5*time.Second // lets it delete its scratch files
	return w, w.cmd.Start()
}

// do sends a job, and returns the last report on it.
func (w *process) do(j job, progress func(Progress)) (last report, err error) {
	err = json.NewEncoder(w.jobs).Encode(j)
	shown := false
	for w.reports.Decode(&last) == nil && last.Refusal == nil && !last.Ready {
		if shown = progress != nil; shown {
			progress(Progress{j.Version.Source.Path, last.Done})
		}
	}
	if shown {
		progress(Progress{j.Version.Source.Path, 1})
	}
	return last, err
}

// end waits for the worker to exit. One that is ready for a job has to be told to.
func (w *process) end(ready bool) error {
	defer w.stop()
	if ready {
		w.stop()
	}
	return w.cmd.Wait()
}
