package catalog

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// Replicas share a store, but each reads an edocs.yaml. So the store has the one in
// force, and a replica serves nothing until its own says the same.
//
// A note beside each file has the digest that it last agreed with. If that is still
// in force, the file is an edit of it, and takes its place. If the file still
// has that digest, or is new and only names the store, it is brought up to date. Any
// other holds edits that would be lost, or would bring back what was denied since.

const noteName = "." + config.FileName + ".agreed"

// ErrOtherPolicy is the answer of a replica whose edocs.yaml is not the one in force.
var ErrOtherPolicy = refusal.New(refusal.Unavailable, "this replica's %s is not the policy in force", config.FileName).
	WithHint("Its owner can run `edocs doctor` there, which says what to do.")

// InForce is the policy that replicas must agree with.
type InForce struct {
	Origin string // the machine and path of its file
	Since  time.Time

	digest string
}

// InForce returns the policy in force, which is zero if none has been.
func (c *Catalog) InForce(ctx context.Context) (InForce, error) { return readInForce(ctx, c.store) }

func readInForce(ctx context.Context, r store.Reader) (InForce, error) {
	f, err := store.One(ctx, r, func(f *InForce) []any { return []any{&f.digest, &f.Origin, store.Time(&f.Since)} }, "SELECT digest, origin, since FROM catalog_policy")
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return f, err
}

// Agree returns [ErrOtherPolicy] unless edocs.yaml is in force, is an edit of what
// is, or can follow it. It does nothing on a store that cannot have replicas.
func (c *Catalog) Agree(ctx context.Context) error {
	if !c.store.Shared() {
		return nil
	}
	// A command leaves an edit by hand to the running replicas, which can vet it.
	return c.agree(ctx, !c.local)
}

func (c *Catalog) agree(ctx context.Context, publish bool) error {
	if noted := c.noted.Load(); noted == c.Config() {
		if f, err := c.InForce(ctx); err != nil || f.digest == noted.Digest() {
			return err
		}
	}
	return c.settled(ctx, func(file string, cfg *config.Config, f InForce) error {
		if f.digest == cfg.Digest() {
			return c.note(file, cfg)
		}
		if f.digest != "" {
			noted := c.readNote(file)
			if behind := noted == cfg.Digest() || noted == "" && cfg.SharesNothing(); behind && cfg.IsAt(file) {
				return c.follow(ctx, file, cfg)
			}
			// An emptied file may be meant to withdraw everything, or be a new replica's deployed here by mistake.
			if noted != f.digest || cfg.SharesNothing() {
				return ErrOtherPolicy
			}
			// The last good version of a broken file may be older than what is in force.
			if !cfg.IsAt(file) {
				return errUnsettled
			}
			if !publish {
				return nil
			}
		}
		return c.enforce(ctx, file, cfg, f)
	})
}

// follow puts what is in force in the file's place.
func (c *Catalog) follow(ctx context.Context, file string, cfg *config.Config) error {
	shared, err := store.One(ctx, c.store, store.Column[[]byte], "SELECT shared FROM catalog_policy")
	if err != nil {
		return err
	}
	if err := cfg.Take(c.dir, file, shared); err != nil {
		c.warn("the policy in force cannot be written here", "file", file, "error", err)
		return ErrOtherPolicy
	}
	// A running node may refuse the new text, and is then still behind.
	taken := c.Config()
	if !taken.IsAt(file) {
		return ErrOtherPolicy
	}
	if err := c.note(file, taken); err != nil {
		return err
	}
	return errUnsettled
}

// Enforce puts edocs.yaml in force, whichever was before.
func (c *Catalog) Enforce(ctx context.Context, actor string) error {
	if err := c.ConfigProblem(); err != nil || !c.store.Shared() {
		return err
	}
	err := c.settled(ctx, func(file string, cfg *config.Config, f InForce) error { return c.enforce(ctx, file, cfg, f) })
	if err == nil {
		c.recordChange(ctx, audit.Event{Action: "policy.enforce", Actor: actor})
	}
	return err
}

// errUnsettled says that the file or the store changed while they were compared.
var errUnsettled = errors.New("the policy is changing")

// settled calls fn with the file and what is in force, while no replica that shares the file changes either.
func (c *Catalog) settled(ctx context.Context, fn func(file string, cfg *config.Config, f InForce) error) error {
	file, unlock, err := config.Lock(ctx, c.dir)
	if err != nil {
		return err
	}
	defer unlock()
	for range 10 {
		f, err := c.InForce(ctx)
		if err == nil {
			err = fn(file, c.Config(), f)
		}
		if !errors.Is(err, errUnsettled) {
			return err
		}
	}
	return ErrOtherPolicy
}

func (c *Catalog) enforce(ctx context.Context, file string, cfg *config.Config, replaced InForce) error {
	host, _ := os.Hostname() // it only helps the owner find the file
	origin := host + ":" + file
	shared, err := cfg.SharedText()
	if err != nil {
		return err
	}
	err = c.store.Write(ctx, func(tx *store.Tx) error {
		if f, err := readInForce(ctx, tx); err != nil {
			return err
		} else if f.digest != replaced.digest {
			return errUnsettled
		}
		return errors.Join(
			tx.Exec("DELETE FROM catalog_policy"),
			tx.Exec("INSERT INTO catalog_policy (digest, shared, origin, since) VALUES ($1, $2, $3, $4)", cfg.Digest(), shared, origin, store.Now()))
	})
	if err != nil {
		return err
	}
	return c.note(file, cfg)
}

// notes lists where a file's note may be: beside it, unless that is read-only.
func (c *Catalog) notes(file string) []string {
	return []string{filepath.Join(filepath.Dir(file), noteName), filepath.Join(c.dir, noteName)}
}

func (c *Catalog) readNote(file string) string {
	for _, path := range c.notes(file) {
		if digest, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			return string(digest)
		}
	}
	return ""
}

func (c *Catalog) note(file string, cfg *config.Config) (err error) {
	if c.readNote(file) != cfg.Digest() {
		for _, path := range c.notes(file) {
			// Replicas that share a file may run as different users.
			if err = renameio.WriteFile(path, []byte(cfg.Digest()), 0o644); err == nil {
				break
			}
		}
	}
	if err == nil {
		c.noted.Store(cfg)
	}
	return err
}

// edit changes edocs.yaml, and returns once no replica obeys what it said before.
func (c *Catalog) edit(ctx context.Context, change func(*config.Editor) error) error {
	if err := c.Agree(ctx); err != nil {
		return err
	}
	return c.amend(ctx, change)
}

// amend is edit, for a caller who has tried [Catalog.Agree].
func (c *Catalog) amend(ctx context.Context, change func(*config.Editor) error) error {
	for {
		agreed := c.noted.Load() == c.Config()
		if err := config.Edit(ctx, c.dir, change); err != nil || !c.store.Shared() {
			return err
		}
		ctx := context.WithoutCancel(ctx)
		if err := c.agree(ctx, true); !agreed || !errors.Is(err, ErrOtherPolicy) {
			return err
		}
		// Another replica's edit came first. The file holds none but this one, which is made again on top.
		err := c.settled(ctx, func(file string, cfg *config.Config, f InForce) error {
			if f.digest == cfg.Digest() {
				return c.note(file, cfg)
			}
			return c.follow(ctx, file, cfg)
		})
		if err != nil {
			return err
		}
	}
}

// viewInForce returns a role's view of the policy in force.
func (c *Catalog) viewInForce(ctx context.Context, role string) (*view, error) {
	if err := c.Agree(ctx); err != nil {
		return nil, err
	}
	return c.view(ctx, c.snapshot(), role)
}

// forgetReplicas is for a store that was restored from PostgreSQL, and may go back there with a later policy.
func (c *Catalog) forgetReplicas(ctx context.Context) error {
	if c.store.Shared() {
		return nil
	}
	f, err := c.InForce(ctx)
	if f.digest != "" {
		_, err = c.store.Exec(ctx, "DELETE FROM catalog_policy")
	}
	return err
}
