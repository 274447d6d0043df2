// Command speed measures eDocs beside its peers, and prints the table of
// docs/performance.md.
//
//	go run ./bench/speed [-rows 1,2,9] [-short]
//
// It needs Linux, Node 24, PostgreSQL's server programs and ripgrep. It installs
// the peers and generates the data once, in the folder -cache.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/edocs-dev/edocs/bench/internal/rig"
)

// rows are in the order of their numbers, from 1.
var rows = []func(*bench) ([]line, error){
	(*bench).manyRows, (*bench).pointLookup, (*bench).groupBy, (*bench).tpch,
	(*bench).signedRequest, (*bench).tokenExchange, (*bench).invocation, (*bench).gateway,
	(*bench).firstLoad, (*bench).startUp, (*bench).projectSearch,
}

// A bench is one run of the command.
type bench struct {
	*rig.Rig
	cache    string
	short    bool
	postgres string // its URL, once it runs
}

// either returns the size that suits the run.
func either[T any](b *bench, full, short T) T {
	if b.short {
		return short
	}
	return full
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	home, _ := os.UserCacheDir()
	cache := flag.String("cache", filepath.Join(home, "edocs-bench"), "the `folder` for the peers and the generated data")
	picked := flag.String("rows", "", "the `numbers` of the rows to run, separated by commas (default all)")
	short := flag.Bool("short", false, "fewer and shorter rounds, on less data: a check that each row runs")
	flag.Parse()
	numbers, err := parseRows(*picked)
	if err != nil {
		return err
	}
	b := &bench{short: *short}
	if b.cache, err = filepath.Abs(*cache); err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	machine := describeMachine()
	if b.Rig, err = rig.New(ctx); err != nil {
		return err
	}
	defer b.Close()

	fmt.Printf("%s\n\n%s", machine, tableHead)
	var failures error
	for _, n := range numbers {
		start := time.Now()
		lines, err := rows[n-1](b)
		if b.StopAll(); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			failures = errors.Join(failures, fmt.Errorf("row %d: %w", n, err))
			continue
		}
		for _, l := range lines {
			fmt.Println(l.format(n))
		}
		log.Printf("(row %d took %s)", n, time.Since(start).Round(time.Second))
	}
	return failures
}

func parseRows(text string) (numbers []int, err error) {
	for n := 1; n <= len(rows); n++ {
		if text == "" || slices.Contains(strings.Split(text, ","), strconv.Itoa(n)) {
			numbers = append(numbers, n)
		}
	}
	if text != "" && len(numbers) != strings.Count(text, ",")+1 {
		return nil, fmt.Errorf("-rows takes different numbers from 1 to %d", len(rows))
	}
	return numbers, nil
}

// cached returns the path of a file or folder in the cache, and has it made
// under another name first if it is not there.
func (b *bench) cached(name string, create func(path string) error) (string, error) {
	path := filepath.Join(b.cache, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	log.Printf("(making %s)", path)
	partial := filepath.Join(b.cache, "partial-"+name)
	if err := errors.Join(os.MkdirAll(b.cache, 0o755), os.RemoveAll(partial)); err != nil {
		return "", err
	}
	if err := create(partial); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}
