package duckdb

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/worker"
)

const workerName = "duckdb"

// A server is the worker process.
type server struct {
	instances instances
	watchdog  *watchdog

	mu      sync.Mutex
	running map[uint64]context.CancelFunc

	writing sync.Mutex
	replies sender
}

func init() { worker.Register(workerName, serve) }

// serve answers requests until the node closes the pipe, or itself ends.
func serve() error {
	// A terminal sends these to the node too, which then lets its queries finish.
	signal.Ignore(os.Interrupt, syscall.SIGHUP)
	requests := newReceiver(os.Stdin)
	var config Config
	if err := requests.receive(&config, nil); err != nil {
		return err
	}
	defer os.RemoveAll(config.TempDir)
	s := &server{
		instances: instances{config: config}, watchdog: watch(config.Memory),
		running: map[uint64]context.CancelFunc{}, replies: newSender(os.Stdout),
	}
	for {
		var r request
		if requests.receive(&r, &r.held) != nil {
			return nil // the node is gone, and there is no one to tell
		}
		s.mu.Lock()
		switch r.Op {
		case opCancel:
			if cancel, ok := s.running[r.ID]; ok {
				cancel()
			}
		case opDetach:
			go s.instances.detach(r.Files[0])
		default:
			ctx, cancel := context.WithCancel(context.Background())
			s.running[r.ID] = cancel
			go s.handle(ctx, r)
		}
		s.mu.Unlock()
	}
}

func (s *server) handle(ctx context.Context, r request) {
	defer s.watchdog.busy()()
	if r.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.Timeout)
		defer cancel()
	}
	answer := reply{ID: r.ID}
	c, release, err := s.instances.connect(ctx, r.Files)
	if err != nil {
		answer.Unreachable = err.Error()
	} else {
		err = c.answer(ctx, r, &answer)
		release()
		answer.Failure = classify(err)
	}
	if err != nil && ctx.Err() != nil {
		answer.Failure = &engine.Error{Class: engine.OutOfTime}
	}

	s.mu.Lock()
	s.running[r.ID]()
	delete(s.running, r.ID)
	s.mu.Unlock()
	s.reply(answer, err)
}

func (s *server) reply(answer reply, err error) {
	s.writing.Lock()
	// After a fatal error DuckDB refuses every query, so make way for a new worker.
	failure, _ := errors.AsType[*duck.Error](err)
	if s.replies.send(answer, answer.table) != nil || failure != nil && (failure.Type == duck.ErrorTypeFatal || failure.Type == duck.ErrorTypeInternal) {
		os.Exit(exitSpent)
	}
	s.writing.Unlock()
}

func (c *conn) answer(ctx context.Context, r request, answer *reply) (err error) {
	if r.held != nil {
		c.spoiled = true // closing the connection drops the table
		if err := c.hold(ctx, r.held, r.Query.SQL); err != nil {
			return err
		}
	}
	switch r.Op {
	case opParse:
		answer.Parsed, err = c.parse(ctx, r.Query.SQL)
	case opDescribe:
		answer.Tables, err = c.describe(ctx, r.Files[0].catalog())
	case opExplain:
		answer.Parsed, err = c.explain(ctx, r.Query)
	case opQuery:
		if answer.table, err = c.query(ctx, r.Query); err == nil {
			answer.More = answer.table.More
		}
	}
	return err
}

var classes = map[duck.ErrorType]engine.Class{
	duck.ErrorTypeBinder: engine.Invalid, duck.ErrorTypeParser: engine.Invalid, duck.ErrorTypeMismatchType: engine.Invalid,
	duck.ErrorTypeConversion: engine.Conversion, duck.ErrorTypeOutOfRange: engine.Arithmetic,
	duck.ErrorTypeOutOfMemory: engine.OutOfMemory,
}

func classify(err error) *engine.Error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*engine.Error](err); ok {
		return failure
	}
	failure := &engine.Error{Class: engine.Failed, Message: err.Error()}
	if e, ok := errors.AsType[*duck.Error](err); ok {
		if class, ok := classes[e.Type]; ok {
			failure.Class = class
		}
		// What follows quotes the SQL, with the row policy in it, or lists candidates.
		failure.Message, _, _ = strings.Cut(e.Msg, "\n")
		// Only what was found before any row was read is sure to quote none.
		if _, early := errors.AsType[prepareError](err); !early && failure.Class == engine.Invalid {
			failure.Class = engine.Failed
		}
		changed := strings.Contains(failure.Message, "does not have a column")
		if changed || failure.Class == engine.OutOfMemory || e.Type == duck.ErrorTypeCatalog || e.Type == duck.ErrorTypeIO {
			failure.Message = "" // it names settings, files, or what the caller may not see
		}
	}
	return failure
}
