// Command wide times the commands, tools and console pages of the built binary
// on a small node, and then on nodes that are each large in one way. It prints
// the CPU time of every step in every world, so that what grows stands out.
//
//	go run ./bench/wide [-over 300ms] [WORLD...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/edocs-dev/edocs/bench/internal/rig"
)

// A size says how much a world has of each thing.
type size struct {
	tables   int  // in one database
	postgres bool // whether that is PostgreSQL, and not SQLite
	files    int  // in one folder
	columns  int  // of the shared document
	bytes    int  // of the shared document, and so of a result
	rules    int
	records  int // in the audit log
	agents   int // that call at once
	decided  int // consents, missions and refused requests
	others   int // peers, resources, tenants of the gateway, and operations of an API
	project  int // files in a repository
}

var small = size{tables: 10, files: 2, columns: 10, bytes: 100_000, rules: 10, records: 100, agents: 2, decided: 10, others: 2, project: 20}

type scale struct {
	name, heading string
	grow          func(*size)
}

var scales = []scale{
	{"small", "Small", func(*size) {}},
	{"tables", "2,000 tables", func(s *size) { s.tables = 2000 }},
	{"postgres", "2,000 in PostgreSQL", func(s *size) { s.tables, s.postgres = 2000, true }},
	{"files", "200 files", func(s *size) { s.files = 200 }},
	{"columns", "1,000 columns", func(s *size) { s.columns, s.bytes = 1000, 1_000_000 }},
	{"result", "100 MB result", func(s *size) { s.bytes = 100_000_000 }},
	{"rules", "100,000 rules", func(s *size) { s.rules = 100_000 }},
	{"audit", "1M records", func(s *size) { s.records = 1_000_000 }},
	{"agents", "200 agents", func(s *size) { s.agents = 200 }},
	{"consents", "100,000 consents", func(s *size) { s.decided = 100_000 }},
	{"peers", "2,000 peers", func(s *size) { s.others = 2000 }},
	{"project", "10,000 project files", func(s *size) { s.project = 10_000 }},
}

func main() {
	over := flag.Duration("over", 0, "print only the steps that take this `long` in some world")
	flag.Parse()
	log.SetFlags(0)
	if err := run(flag.Args(), *over); err != nil {
		log.Fatal(err)
	}
}

func run(names []string, over time.Duration) error {
	for _, name := range names {
		if !slices.ContainsFunc(scales, func(s scale) bool { return s.name == name }) {
			return fmt.Errorf("there is no world %q", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := rig.New(ctx)
	if err != nil {
		return err
	}
	defer r.Close()

	var worlds []*world
	for _, s := range scales {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		w := &world{Rig: r, ctx: ctx, scale: s, size: small, cpu: map[string]time.Duration{}}
		s.grow(&w.size)
		w.tour()
		r.StopAll()
		r.StopPostgres()
		worlds = append(worlds, w)
		err = errors.Join(err, w.err)
	}
	printTable(worlds, over)
	return err
}

func printTable(worlds []*world, over time.Duration) {
	fmt.Print("| CPU, ms |")
	for _, w := range worlds {
		fmt.Printf(" %s |", w.scale.heading)
	}
	fmt.Print("\n|---|", strings.Repeat("--:|", len(worlds)), "\n")
	for _, step := range worlds[0].steps {
		if !slices.ContainsFunc(worlds, func(w *world) bool { return w.cpu[step] >= over }) {
			continue
		}
		fmt.Printf("| %s |", step)
		for _, w := range worlds {
			if cpu, done := w.cpu[step]; done {
				fmt.Printf(" %d |", cpu.Round(10*time.Millisecond).Milliseconds())
			} else if w.err != nil {
				fmt.Print(" failed |")
			} else {
				fmt.Print(" |")
			}
		}
		fmt.Println()
	}
}
