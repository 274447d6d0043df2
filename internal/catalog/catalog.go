// Package catalog is the data that a node serves, as each role may see it: the
// live join of edocs.yaml, the sources and the query guard.
//
// A call works on a snapshot, which is rebuilt only when the configuration or a
// source has changed. A source is opened by the first call that may need it, and
// loads in the background, so one that is slow or down holds up no other.
package catalog

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/engine/duckdb"
	"github.com/edocs-dev/edocs/internal/ingest"
	"github.com/edocs-dev/edocs/internal/livefile"
	"github.com/edocs-dev/edocs/internal/query"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Config configures a catalog.
type Config struct {
	Dir string // the node's folder
	// Loaded is edocs.yaml, if the caller has read it. A large one is slow to parse.
	Loaded *config.Config
	// Sources are files, folders, patterns and URLs, as a user types them. If
	// there are any, only those are served; otherwise all in edocs.yaml are.
	Sources []string
	Store   *store.DB
	Audit   *audit.Log
	// Local says that whoever calls also started this process, so a refusal may
	// give the path or address of a source that cannot be read, and the cause.
	Local bool
	// Progress is told of files that take a while to load. nil means nobody is.
	Progress func(ingest.Progress)
}

// A Catalog is safe for concurrent use. Several processes may each have one on
// the same folder.
type Catalog struct {
	dir     string
	uploads string // the folder of uploaded files
	local   bool
	store   *store.DB
	audit   *audit.Log
	limits  config.Limits
	file    *livefile.File[config.Config]
	cache   *ingest.Cache
	duck    *duckdb.DB
	guard   *query.Guard

	life       context.Context // of background work, which no one caller may cancel
	end        context.CancelFunc
	background sync.WaitGroup
	fileSlots  chan struct{} // bounds the files that load at once
	hashKeys   sync.Map      // role to []byte
	adopting   sync.Mutex
	syncing    sync.Mutex // held while uploads are copied from the store

	changes atomic.Int64 // counts what outdates a snapshot, other than files on disk
	latest  atomic.Pointer[snapshot]
	noted   atomic.Pointer[config.Config] // the last that was seen to be in force; see replicas.go

	mu      sync.Mutex // guards what follows, and the making of snapshots
	named   []*named
	only    bool // whether nothing but the named sources is served
	sources map[string]*source
}

// A Table names a table in a way that lasts across restarts.
type Table struct {
	Origin string // a canonical path, "uploads/NAME", or an address with no password
	Name   string // with its schema, unless that is the default one
}

// A Caller is who asks.
type Caller struct {
	Name       string // for the audit log
	Role       string
	Attributes map[string]string // for row policies
}

// Open returns the catalog of the node in cfg.Dir. It checks that the named
// sources exist, and opens none of them.
func Open(ctx context.Context, cfg Config) (*Catalog, error) {
	c := &Catalog{
		dir: cfg.Dir, local: cfg.Local, store: cfg.Store, audit: cfg.Audit, only: len(cfg.Sources) > 0,
		uploads:   filepath.Join(resolve(cfg.Dir), uploadFolder),
		cache:     &ingest.Cache{Dir: filepath.Join(cfg.Dir, "cache"), Progress: cfg.Progress},
		fileSlots: make(chan struct{}, min(4, runtime.GOMAXPROCS(0))),
	}
	var err error
	if c.limits, err = config.LimitsFromEnv(); err != nil {
		return nil, err
	}
	if c.file, err = config.Watch(cfg.Dir, cfg.Loaded, c.vet); err != nil {
		return nil, err
	}
	for _, text := range cfg.Sources {
		n, err := parseNamed(text)
		if err != nil {
			return nil, err
		}
		c.named = append(c.named, n)
	}
	if err := cfg.Store.Migrate(ctx, "catalog", migrations); err != nil {
		return nil, err
	}
	if err := c.forgetReplicas(ctx); err != nil {
		return nil, err
	}
	c.duck = duckdb.New(duckdb.Config{Memory: c.limits.QueryMemory, Folder: c.cache.Dir})
	c.guard = query.New(c.duck)
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	return c, nil
}

// Close disconnects from every source.
func (c *Catalog) Close() error {
	c.end()
	c.mu.Lock()
	for _, s := range c.sources {
		s.close()
	}
	c.mu.Unlock()
	c.background.Wait()
	c.cache.Close()
	return c.duck.Close()
}

// Config returns the last good configuration.
func (c *Catalog) Config() *config.Config { return c.file.Current() }

// ConfigProblem says why edocs.yaml as it now stands is not in force, or is nil.
func (c *Catalog) ConfigProblem() error { return c.file.Problem() }

// Limits returns the limits on a query and a reply.
func (c *Catalog) Limits() config.Limits { return c.limits }

// Sweep deletes the loaded copies of files that have since changed or gone, and uploads that were cut off.
func (c *Catalog) Sweep(ctx context.Context) error {
	return errors.Join(c.cache.Sweep(ctx), c.sweepUploads(ctx))
}

// Roles returns the names of the roles, sorted. The two of the starter policy
// always exist, even while they see nothing.
func (c *Catalog) Roles() []string { return rolesOf(c.Config()) }

func rolesOf(cfg *config.Config) []string {
	roles := slices.AppendSeq([]string{config.Admin, config.Analyst}, maps.Keys(cfg.Roles))
	slices.Sort(roles)
	return slices.Compact(roles)
}

// CheckRole refuses a role that does not exist. Its hint lists those that do,
// so it is for the owner.
func (c *Catalog) CheckRole(role string) error {
	if roles := c.Roles(); !slices.Contains(roles, role) {
		return errNoRole(role).WithHint("The roles are %s. Add one in %s.", strings.Join(roles, ", "), filepath.Join(c.dir, config.FileName))
	}
	return nil
}

// Lacking says which attributes a caller needs for their role's row policies and
// does not have, for the owner. It returns nil if there are none.
func (c *Catalog) Lacking(caller Caller) *refusal.Error {
	var names []string
	for _, policy := range c.Config().Roles[caller.Role].Tables {
		names = append(names, policy.Lacking(caller.Attributes)...)
	}
	slices.Sort(names)
	return errLacking(caller, slices.Compact(names))
}

func errLacking(caller Caller, names []string) *refusal.Error {
	if len(names) == 0 {
		return nil
	}
	return refusal.New(refusal.Denied, "a row policy of %s needs the attribute %s, and refuses a caller without it", caller.Role, strings.Join(names, " and ")).
		WithHint("Add --attr %s=VALUE.", strings.Join(names, "=VALUE --attr "))
}

func errNoRole(role string) *refusal.Error {
	return refusal.New(refusal.Denied, "there is no role %q", role)
}

// Prepare opens the sources that were named, and writes the starter policy of
// any that is new. It fails only if there were some and none can be read.
func (c *Catalog) Prepare(ctx context.Context) error {
	snap := c.snapshot()
	for _, f := range snap.folders {
		if len(f.files) == 0 && f.err == nil {
			c.warn("a folder has no CSV, TSV, Parquet, JSON Lines or xlsx file yet; name a database, or a folder inside it, by itself", "folder", f.path)
		}
	}
	// A folder's known files can wait for a query that needs them.
	isKnown := func(e *entry) bool { return e.named != nil && e.named.folder && e.name != "" }
	isNamed := func(e *entry) bool { return e.named != nil && !isKnown(e) }
	snap, err := c.open(ctx, isNamed, briefly)
	if err == nil && !slices.ContainsFunc(snap.entries, func(e *entry) bool { return isKnown(e) || isNamed(e) && e.ready() }) {
		if snap, err = c.open(ctx, isNamed, fully); err == nil {
			err = snap.failure(isNamed)
		}
	}
	return err
}

// Files returns the tables of the files and folders that are served. A file that
// was itself named and cannot be read is an error; any other is logged and left out.
func (c *Catalog) Files(ctx context.Context) ([]Table, error) {
	if err := c.syncUploads(ctx); err != nil {
		return nil, err
	}
	isFile := func(e *entry) bool { return e.source.path != "" }
	snap, err := c.open(ctx, isFile, fully)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, e := range snap.entries {
		if isFile(e) && e.named != nil && !e.named.folder && filepath.Dir(e.source.path) != c.uploads {
			problems = append(problems, e.state.err)
		}
	}
	return snap.identify(isFile), errors.Join(problems...)
}

// Add serves another source from now on, as if it had been named at the start,
// and returns its tables. Its errors are for the owner.
func (c *Catalog) Add(ctx context.Context, source string) ([]Table, error) {
	n, err := parseNamed(source)
	if err != nil {
		return nil, err
	}
	c.rename(func(all []*named) []*named { return append(all, n) })
	isIt := func(e *entry) bool { return e.named == n }
	for _, e := range c.snapshot().entries {
		if isIt(e) {
			e.source.expire()
		}
	}
	snap, err := c.open(ctx, isIt, fully)
	if err == nil {
		err = snap.failure(isIt)
	}
	c.rename(func(all []*named) []*named {
		return slices.DeleteFunc(all, func(other *named) bool {
			if err != nil {
				return other == n
			}
			return other != n && other.origin == n.origin && other.address.HasSecret() == n.address.HasSecret()
		})
	})
	if err != nil {
		return nil, err
	}
	return snap.identify(isIt), nil
}

// rename changes the list of named sources.
func (c *Catalog) rename(change func([]*named) []*named) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.named = change(c.named)
	c.changes.Add(1)
}

// warn tells the owner of something wrong that no caller is told of.
func (c *Catalog) warn(message string, args ...any) {
	if c.life.Err() == nil {
		slog.Warn(message, args...)
	}
}
