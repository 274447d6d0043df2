package duckdb

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	duck "github.com/duckdb/duckdb-go/v2"
)

// settings are fixed for every query.
var settings = []string{
	"autoinstall_known_extensions = false", "autoload_known_extensions = false", "TimeZone = 'UTC'",
	// Division by zero is NULL, as it can be made on every engine.
	"ieee_floating_point_ops = false", "error_on_division_by_zero = false",
	// The first of these drops whatever a column's least and greatest values make needless,
	// and whether a failing cast was dropped would tell a caller those of hidden rows. The
	// others could compute a select list before the filter of a row policy, or undo its barrier.
	"disabled_optimizers = 'statistics_propagation,type_pushdown,scalar_fn_pushdown,projection_placement,sampling_pushdown'",
}

// instances hands out connections to a DuckDB that can open only the configured
// folder and the files that it has been asked for. That list cannot grow once it is
// locked, so another file takes a new instance.
type instances struct {
	config Config

	mu      sync.Mutex
	current *instance
	opened  int
}

type instance struct {
	connector *duck.Connector
	allowed   []string             // files outside the folder
	attached  map[string]*attached // by catalog
	drops     int                  // counts the files that were detached
	idle      []*conn
	busy      int
}

// allows reports whether in can open f.
func (all *instances) allows(in *instance, f use) bool {
	return slices.Contains(in.allowed, f.Path) || all.config.Folder != "" && strings.HasPrefix(f.Path, all.config.Folder+string(filepath.Separator))
}

func literal(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func (all *instances) open(ctx context.Context, allowed []string) (*instance, error) {
	if err := os.MkdirAll(all.config.TempDir, 0o700); err != nil {
		return nil, err
	}
	connector, err := duck.NewConnector("", nil)
	if err != nil {
		return nil, err
	}
	in := &instance{connector: connector, allowed: allowed, attached: map[string]*attached{}}
	var folders, paths []string
	if all.config.Folder != "" {
		folders = append(folders, literal(all.config.Folder))
	}
	for _, path := range allowed {
		paths = append(paths, literal(path), literal(path+".wal"))
	}
	all.opened++
	script := append(slices.Clone(settings),
		// DuckDB spills at its own limit. The rest is for what it does not count.
		fmt.Sprintf("memory_limit = '%dB'", all.config.Memory*6/10),
		"temp_directory = "+literal(filepath.Join(all.config.TempDir, strconv.Itoa(all.opened))),
		"allowed_directories = ["+strings.Join(folders, ", ")+"]", "allowed_paths = ["+strings.Join(paths, ", ")+"]",
		"enable_external_access = false", "lock_configuration = true")
	c, err := in.take(ctx)
	if err == nil {
		err = c.exec(context.WithoutCancel(ctx), "SET GLOBAL "+strings.Join(script, "; SET GLOBAL "))
		in.idle, in.busy = append(in.idle, c), 0
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *instance) take(ctx context.Context) (*conn, error) {
	if n := len(in.idle); n > 0 {
		c := in.idle[n-1]
		in.idle, in.busy, c.drops = in.idle[:n-1], in.busy+1, in.drops
		return c, nil
	}
	raw, err := in.connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	in.busy++
	return newConn(raw.(*duck.Conn)), nil
}

func (in *instance) close() {
	for _, c := range in.idle {
		c.close()
	}
	in.connector.Close()
	for _, a := range in.attached {
		a.lease.close()
	}
}

// connect returns a connection that can read the files, until release is called.
func (all *instances) connect(ctx context.Context, files []use) (c *conn, release func(), err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if old := all.current; old == nil || slices.ContainsFunc(files, func(f use) bool { return !all.allows(old, f) }) {
		var allowed []string
		if old != nil {
			allowed = slices.Clone(old.allowed)
		}
		for _, f := range files {
			allowed = append(allowed, f.Path)
		}
		in, err := all.open(ctx, allowed)
		if err != nil {
			return nil, nil, err
		}
		if all.current = in; old != nil && old.busy == 0 {
			old.close()
		}
	}

	in := all.current
	if c, err = in.take(ctx); err != nil {
		return nil, nil, err
	}
	for i, f := range files {
		if err := in.enter(c, f); err != nil {
			all.put(in, c, files[:i])
			return nil, nil, err
		}
	}
	return c, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.put(in, c, files)
	}, nil
}

// put takes back a connection that was reading the files.
func (all *instances) put(in *instance, c *conn, files []use) {
	for _, f := range files {
		in.leave(c, f)
	}
	if c.drops != in.drops { // it was busy when the others let go of that file
		c.statements.Purge()
	}
	if c.spoiled || len(in.idle) >= 4*runtime.NumCPU() {
		c.close()
	} else {
		in.idle = append(in.idle, c)
	}
	if in.busy--; in.busy == 0 && in != all.current {
		in.close()
	}
}

// detach lets go of a file as soon as it has no reader.
func (all *instances) detach(f use) {
	all.mu.Lock()
	defer all.mu.Unlock()
	in := all.current
	if in == nil || in.attached[f.catalog()] == nil {
		return
	}
	if c, err := in.take(context.Background()); err == nil {
		a := in.attached[f.catalog()]
		a.readers, a.fleeting = a.readers+1, true
		all.put(in, c, []use{f})
	}
}
