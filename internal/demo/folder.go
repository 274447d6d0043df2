package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// marker shows that a folder is a demo's. A running demo holds its lock.
const marker = ".edocs-demo"

// folders lists all that a demo puts beside its marker.
var folders = append([]string{Warehouse, gatewayFolder}, Parties...)

// DefaultDir returns the demo's own folder.
func DefaultDir() (string, error) {
	base, err := os.UserConfigDir()
	if err != nil {
		return "", refusal.Invalid("%v", err).WithHint("Name a folder for the demo with --dir.")
	}
	return filepath.Join(base, "edocs-demo"), nil
}

// claim empties dir for a new demo. It deletes nothing that a demo did not make.
func claim(dir string) (release func() error, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	_, unmarked := os.Stat(filepath.Join(dir, marker))
	for _, entry := range entries {
		if name := entry.Name(); unmarked != nil || name != marker && !slices.Contains(folders, name) {
			return nil, refusal.Invalid("%s holds %s, which is not from an earlier demo", dir, name).WithHint("The demo starts afresh, so give it an empty folder, or leave out --dir.")
		}
	}
	lock := flock.New(filepath.Join(dir, marker))
	if held, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, refusal.Invalid("a demo is already running in %s", dir).WithHint("Stop it first.")
	}
	for _, name := range folders {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	return lock.Close, nil
}

func notePath() (string, error) {
	dir, err := DefaultDir()
	return dir + ".running", err
}

// LeaveNote lets [Find] find the demo until it is closed.
func (d *Demo) LeaveNote() error {
	path, err := notePath()
	if err != nil {
		return err
	}
	d.closers = append(d.closers, func() error {
		if dir, _ := os.ReadFile(path); string(dir) != d.Dir { // a later demo's
			return nil
		}
		return os.Remove(path)
	})
	return agentenv.WritePrivate(path, []byte(d.Dir))
}

// Find returns the folder of an agent's node in the demo that is running, if one is.
func Find(ctx context.Context, agent string) (dir string, ok bool) {
	path, err := notePath()
	if err != nil {
		return "", false
	}
	note, err := os.ReadFile(path)
	dir = filepath.Join(string(note), homeOf(agent))
	return dir, err == nil && node.Running(ctx, dir)
}
