package ingest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// waiting returns the worker that waits, if one does, and keeps it waiting.
func waiting(c *Cache) *process {
	c.workers.mu.Lock()
	defer c.workers.mu.Unlock()
	for _, w := range c.workers.idle {
		w.dismissal.Stop()
		return w
	}
	return nil
}

func TestOnlyAWorkerThatLoadedASmallFileTakesAnother(t *testing.T) {
	t.Parallel()
	c, dir, files := &Cache{Dir: t.TempDir()}, t.TempDir(), 0
	defer c.Close()
	load := func(content string, rows int64) *process {
		t.Helper()
		files++
		path := filepath.Join(dir, fmt.Sprint(files), "same_name.csv")
		if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
		d, err := c.Load(t.Context(), Source{Path: path})
		if (err != nil) != (rows == 0) || err == nil && (len(d.Tables) != 1 || d.Tables[0].Rows != rows) {
			t.Fatalf("got %+v, %v; want %d rows", d, err, rows)
		}
		return waiting(c)
	}

	first := load("n\n1\n", 1)
	if second := load("n\n1\n2\n", 2); first == nil || second != first {
		t.Fatal("each small file had a worker of its own")
	}
	if load("n\n"+strings.Repeat("123456789\n", smallBytes/10+1), smallBytes/10+1) != first || len(c.workers.idle) != 1 {
		t.Error("a large file took the waiting worker, or left its own waiting")
	}
	if load("a,b\n1,2\n1,2,3\n", 0) != nil {
		t.Error("the worker outlived a bad file")
	}

	dying := load("n\n1\n", 1)
	if err := dying.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	last := load("n\n1\n2\n3\n", 3) // the death is not held against this file
	last.dismissal.Reset(0)
	for deadline := time.Now().Add(time.Minute); last.cmd.Process.Signal(syscall.Signal(0)) == nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a worker waits for good")
		}
	}
}
