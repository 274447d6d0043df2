package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// cli holds the flags that every command takes.
type cli struct {
	dirFlag string
	json    bool
}

// dir returns the absolute path of the node's folder, which may not exist yet.
func (c *cli) dir() (string, error) {
	if dir := cmp.Or(c.dirFlag, os.Getenv("EDOCS_DIR")); dir != "" {
		return filepath.Abs(dir)
	}
	base, err := os.UserConfigDir()
	if err != nil {
		return "", refusal.Invalid("%v", err).WithHint("Name the node's folder with --dir.")
	}
	return filepath.Join(base, "edocs"), nil
}

// nodeDir is dir, for a command that must not take a mistyped folder for an empty
// node: a deny rule saved there would block nothing, and its log would verify.
func (c *cli) nodeDir(ctx context.Context) (string, error) {
	dir, err := c.dir()
	// In "edocs serve & edocs rule list", the second may get here first.
	for patience := time.Now().Add(2 * time.Second); err == nil; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			return dir, err
		}
		if time.Now().After(patience) || ctx.Err() != nil {
			err = refusal.Invalid("there is no node in %s", dir).WithHint("`edocs serve` makes one, and --dir names another folder.")
		}
	}
	return "", err
}

// firstStep marks a command that can be a new node's first, and so makes its folder.
func (c *cli) firstStep(cmd *cobra.Command) *cobra.Command {
	cmd.PreRunE = func(*cobra.Command, []string) error { return c.makeDir() }
	return cmd
}

func (c *cli) makeDir() error {
	dir, err := c.dir()
	if err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}
