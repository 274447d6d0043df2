package main

import (
	"cmp"
	"os"
	"path/filepath"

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
