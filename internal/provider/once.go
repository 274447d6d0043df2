package provider

import (
	"context"
	"errors"
	"time"

	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// runLease is how long after its last sign of life a call is taken to be running.
const runLease = 5 * time.Second

// An outcome is what came of using a grant: an output with its receipt, or a failure.
type outcome struct {
	output        []byte
	salt, receipt string
	failure       *refusal.Error
}

func (o *outcome) fields() []any {
	return []any{&o.salt, &o.receipt, store.JSON(&o.failure)}
}

// once uses up the grant and runs the call. Whoever presents the grant again,
// later or at the same moment, gets the first outcome.
func (s *Server) once(ctx context.Context, g grantedCall) (outcome, error) {
	proposal := g.grant.R3Digest
	first, err := s.db.Exec(ctx, "UPDATE provider_proposals SET used_by = $2, running_until = $3 WHERE digest = $1 AND used_by = ''",
		proposal, g.grant.ID, time.Now().Add(runLease).UnixMilli())
	if err != nil {
		return outcome{}, err
	}
	if first == 0 {
		return s.await(ctx, g)
	}
	// The grant is spent, so the outcome must be kept even if this caller leaves.
	running, done := context.WithCancel(context.WithoutCancel(ctx))
	defer done()
	s.renewLease(running, proposal)
	return s.execute(context.WithoutCancel(ctx), g)
}

// renewLease shows signs of life until ctx ends. A quick call costs no write.
func (s *Server) renewLease(ctx context.Context, proposal string) {
	time.AfterFunc(runLease/4, func() {
		if ctx.Err() == nil {
			s.renewLease(ctx, proposal)
			// If this fails, a second caller is at worst told to call again.
			_, _ = s.db.Exec(ctx, "UPDATE provider_proposals SET running_until = $2 WHERE digest = $1", proposal, time.Now().Add(runLease).UnixMilli())
		}
	})
}

// await returns the outcome of a grant that was presented before. That call may
// be running still, here or on another replica, or its process may have died.
func (s *Server) await(ctx context.Context, g grantedCall) (out outcome, err error) {
	for proposal := g.grant.R3Digest; ; {
		until, err := store.One(ctx, s.db, store.Column[int64], "SELECT running_until FROM provider_proposals WHERE digest = $1 AND used_by = $2", proposal, g.grant.ID)
		if errors.Is(err, store.ErrNotFound) {
			return out, refusal.New(refusal.Denied, "another grant has been used for this proposal")
		} else if err != nil {
			return out, err
		}
		out, err = store.One(ctx, s.db, (*outcome).fields, "SELECT salt, receipt, failure FROM provider_retained WHERE proposal = $1", proposal)
		switch {
		case err == nil:
			out.output, err = retainedParts.read(ctx, s.db, "SELECT proposal, size, output FROM provider_retained WHERE proposal = $1", proposal)
			return out, err
		case !errors.Is(err, store.ErrNotFound):
			return out, err
		case until < store.Now():
			return out, refusal.New(refusal.Unavailable, "the grant has been used, and nothing came of it").WithHint("Make the call again.")
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return out, ctx.Err()
		}
	}
}
