package node

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/edocs-dev/edocs/internal/control"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/revocation"
	"github.com/edocs-dev/edocs/internal/serve"
)

const (
	lockName = "node.lock"
	// upkeepInterval bounds how long a change can go unnoticed by a peer that was down when it happened.
	upkeepInterval = 30 * time.Second
	// retryInterval does so for a peer that was only restarting, and for the node's other replicas.
	retryInterval = 2 * time.Second
	lockPoll      = 20 * time.Millisecond
)

// Start opens a node, takes commands for it and keeps it up, until it is
// closed. The caller serves it over HTTP.
func Start(ctx context.Context, cfg Config) (*Node, error) {
	lock, err := lockFolder(ctx, cfg.Dir)
	if err != nil {
		return nil, err
	}
	n, err := open(ctx, cfg)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	n.closers = append([]func() error{lock.Close}, n.closers...)
	if n.Catalog.Config().Store == "" {
		// Commands reach the folder's own store through this node now, but to add a key or an audit record.
		n.Store.Own()
	}
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	if err := n.Catalog.Prepare(ctx); err != nil {
		return err
	}
	if _, err := n.Catalog.Files(ctx); err != nil {
		return err
	}
	socket, err := control.Listen(n.Dir)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	n.closers = append(n.closers, func() error { stop(); background.Wait(); return nil })
	background.Go(func() {
		if err := serve.HTTP(ctx, socket, control.Handler(n)); err != nil {
			slog.Error("the control socket failed", "error", err)
		}
	})
	background.Go(func() { n.repeat(ctx, upkeepInterval, slog.LevelWarn, n.Upkeep) })
	background.Go(func() { n.repeat(ctx, retryInterval, slog.LevelDebug, n.exchange.Retry) })
	if n.Store.Shared() { // so that an edit by hand reaches the others, even if no call comes here
		background.Go(func() { n.repeat(ctx, retryInterval, slog.LevelDebug, n.Catalog.Agree) })
	}
	return nil
}

func (n *Node) repeat(ctx context.Context, interval time.Duration, level slog.Level, task func(context.Context) error) {
	for ; ctx.Err() == nil; _ = sleep(ctx, interval) {
		if err := task(ctx); err != nil && ctx.Err() == nil {
			slog.Log(ctx, level, "upkeep is incomplete", "node", n.ID, "error", err)
		}
	}
}

// Upkeep catches up with files and peers, and deletes what has expired. A running node does it by itself.
func (n *Node) Upkeep(ctx context.Context) error {
	return errors.Join(
		n.Catalog.Agree(ctx), n.keyring.upkeep(ctx), revocation.Sweep(ctx, n.Store),
		n.exchange.SwapAll(ctx), n.Provider.AddFiles(ctx),
		n.People.Sweep(ctx), n.OAuth.Sweep(ctx), n.Provider.Sweep(ctx), n.Controller.Sweep(ctx), n.Sentinel.Sweep(ctx), n.Catalog.Sweep(ctx))
}

// lockFolder takes the folder for a running node. Commands that have opened it
// for themselves are waited for. The system lets go of the lock of a process that dies.
func lockFolder(ctx context.Context, dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockName))
	for {
		if held, err := lock.TryLock(); held || err != nil {
			return lock, err
		}
		if control.Answers(ctx, dir) {
			return nil, errRunning(dir)
		}
		if err := sleep(ctx, lockPoll); err != nil {
			return nil, err
		}
	}
}

func errRunning(dir string) error {
	return refusal.Invalid("a node is already running in %s", dir).WithHint("Add a source to it with `edocs doc add`, or start another with its own --dir.")
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Running reports whether the node in dir takes commands.
func Running(ctx context.Context, dir string) bool { return control.Answers(ctx, dir) }

// Call runs an operation, given as a method expression, on the node in dir. It
// waits for a node that is starting. If none runs, it opens the folder itself.
func Call[In, Out any](ctx context.Context, dir string, op func(*Node, context.Context, In) (Out, error), in In) (out Out, err error) {
	// In "edocs serve & edocs peer add", the second may get here first. Opening
	// the folder would then give a new node the default address.
	for patience := time.Now().Add(2 * time.Second); time.Now().Before(patience); {
		if _, err := os.Stat(filepath.Join(dir, addressFile)); err == nil {
			break
		}
		if err := sleep(ctx, lockPoll); err != nil {
			return out, err
		}
	}
	return CallOr(ctx, dir, op, in, func() (Out, error) { return callStopped(ctx, dir, op, in) })
}

// CallOr is [Call] for work that needs no node. If none runs, stopped does it, while none can start.
func CallOr[In, Out any](ctx context.Context, dir string, op func(*Node, context.Context, In) (Out, error), in In, stopped func() (Out, error)) (out Out, err error) {
	lock := flock.New(filepath.Join(dir, lockName))
	for !Running(ctx, dir) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return out, err
		}
		if held, err := lock.TryRLock(); err != nil {
			return out, err
		} else if held {
			defer lock.Close()
			return stopped()
		}
		if err := sleep(ctx, lockPoll); err != nil {
			return out, err
		}
	}
	return control.Call(ctx, dir, op, in)
}

func callStopped[In, Out any](ctx context.Context, dir string, op func(*Node, context.Context, In) (Out, error), in In) (out Out, err error) {
	n, err := open(ctx, Config{Dir: dir})
	if err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	return op(n, ctx, in)
}
