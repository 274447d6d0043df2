package duckdb

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/random"
	"github.com/edocs-dev/edocs/internal/result"
	"github.com/edocs-dev/edocs/internal/worker"
)

// The node writes a Config and then requests to the worker's standard input, and
// reads replies in any order from its standard output.

type operation int

const (
	opParse operation = iota + 1
	opDescribe
	opExplain
	opQuery
	opCancel // has no reply of its own
	opDetach // has no reply
)

type request struct {
	ID      uint64
	Op      operation
	Query   engine.Query
	Files   []use
	held    *result.Table // a table that exists for this request alone
	Timeout time.Duration // the worker's own limit; zero is none
}

// A use is a request's need of a file.
type use struct {
	File
	Fleeting bool // let go of it once it has no reader
}

type reply struct {
	ID          uint64
	Parsed      []byte // a statement or a plan, in JSON
	Tables      []engine.Table
	table       *result.Table
	More        bool
	Failure     *engine.Error
	Unreachable string // why a file could not be opened
}

// The worker's own reasons to exit.
const (
	exitOutOfMemory = 3
	exitSpent       = 4 // a request that has had its reply left DuckDB unusable
)

// grace is how long a cancelled request may go on before its worker is ended.
const grace = time.Second

// A process is one run of the worker.
type process struct {
	kill context.CancelFunc
	done chan struct{} // closed once it has exited
	out  chan request

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan reply
	death   *death
}

// A death is the end of a worker, as its requests see it.
type death struct {
	exit  error
	alone bool // there was one request, so that was the cause
}

func (d *death) Error() string { return "the DuckDB worker ended" }

func (d *death) failure() error {
	if exit, ok := errors.AsType[*exec.ExitError](d.exit); ok && (exit.ExitCode() == exitOutOfMemory || exit.String() == "signal: killed") {
		return &engine.Error{Class: engine.OutOfMemory}
	}
	slog.Warn("the DuckDB worker crashed", "exit", d.exit)
	return &engine.Error{Class: engine.Failed}
}

func start(config Config) (*process, error) {
	ctx, kill := context.WithCancel(context.Background())
	p := &process{kill: kill, done: make(chan struct{}), out: make(chan request, 64), waiting: map[uint64]chan reply{}}
	cmd, err := worker.Command(ctx, workerName)
	if err != nil {
		return nil, err
	}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	config.TempDir = filepath.Join(config.TempDir, random.ID("edocs-spill"))

	go func() {
		// Writes have a goroutine of their own, so that a full pipe holds up no caller.
		requests := newSender(stdin)
		for err := requests.send(config, nil); err == nil; {
			select {
			case r := <-p.out:
				err = requests.send(r, r.held)
			case <-p.done:
				return
			}
		}
	}()
	go func() {
		p.receive(newReceiver(stdout))
		defer time.AfterFunc(grace, kill).Stop()
		exit := cmd.Wait()
		p.mu.Lock()
		p.death = &death{exit: exit, alone: len(p.waiting) == 1 && cmd.ProcessState.ExitCode() != exitSpent}
		p.mu.Unlock()
		_ = os.RemoveAll(config.TempDir) // at worst, files stay in a temporary folder
		close(p.done)
		kill()
	}()
	return p, nil
}

func (p *process) receive(replies receiver) {
	for {
		var r reply
		if replies.receive(&r, &r.table) != nil {
			return
		}
		p.mu.Lock()
		if waiting, ok := p.waiting[r.ID]; ok {
			delete(p.waiting, r.ID)
			waiting <- r
		}
		p.mu.Unlock()
	}
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) send(r request) {
	select {
	case p.out <- r:
	case <-p.done:
	}
}

func (p *process) call(ctx context.Context, r request) (reply, error) {
	if deadline, ok := ctx.Deadline(); ok {
		r.Timeout = max(time.Until(deadline), 1)
	}
	answer := make(chan reply, 1)
	p.mu.Lock()
	p.last++
	r.ID, p.waiting[p.last] = p.last, answer
	late := p.death != nil
	p.mu.Unlock()

	select {
	case p.out <- r:
	case <-p.done:
	case <-ctx.Done():
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiting, r.ID)
		return reply{}, ctx.Err()
	}
	select {
	case a := <-answer:
		switch {
		case a.Failure != nil:
			return a, a.Failure
		case a.Unreachable != "":
			return a, engine.Unreachable(errors.New(a.Unreachable))
		}
		return a, nil
	case <-p.done:
		return reply{}, &death{exit: p.death.exit, alone: p.death.alone && !late && len(answer) == 0}
	case <-ctx.Done():
		go p.cancel(r.ID, answer)
		return reply{}, ctx.Err()
	}
}

// cancel stops a request. DuckDB cannot interrupt one long call of a function, so
// if the request goes on, the worker is ended.
func (p *process) cancel(id uint64, answer <-chan reply) {
	defer time.AfterFunc(grace, p.kill).Stop()
	p.send(request{ID: id, Op: opCancel})
	select {
	case <-answer:
	case <-p.done:
	}
}
