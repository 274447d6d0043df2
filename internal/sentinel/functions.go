package sentinel

import (
	"context"
	"errors"
	"slices"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

const selectFunctions = "SELECT body, digest, author, accepted FROM sentinel_functions"

func functionFields(f *protocol.Function) []any {
	return []any{store.JSON(&f.Function), &f.Digest, &f.Author, &f.Accepted}
}

var builtIn = func() (entries []protocol.Function) {
	for _, f := range dataflow.BuiltIn {
		entries = append(entries, protocol.Function{Function: f, Digest: f.Ref().Digest, Accepted: true})
	}
	return entries
}()

// function returns the function with this id or digest.
func (s *Sentinel) function(ctx context.Context, r store.Reader, name string) (protocol.Function, error) {
	for _, f := range builtIn {
		if f.ID == name || f.Digest == name {
			return f, nil
		}
	}
	f, err := store.One(ctx, r, functionFields, selectFunctions+" WHERE id = $1 OR digest = $1", name)
	if errors.Is(err, store.ErrNotFound) {
		err = protocol.ErrNoFunction(name)
	}
	return f, err
}

func (s *Sentinel) getFunction(ctx context.Context, _ *aauth.Caller, f protocol.FunctionName) (protocol.Function, error) {
	return s.function(ctx, s.db.Steady(), f.Name)
}

// isOwner reports whether the caller is the Sentinel's own node, or controls one of its documents.
func (s *Sentinel) isOwner(ctx context.Context, caller *aauth.Caller) (bool, error) {
	if caller.Agent != nil || caller.Server == s.ID {
		return caller.Agent == nil, nil
	}
	return store.Exists(ctx, s.db, "SELECT 1 FROM sentinel_controllers WHERE controller = $1", caller.Server)
}

func (s *Sentinel) requireOwner(ctx context.Context, caller *aauth.Caller) error {
	owner, err := s.isOwner(ctx, caller)
	if err == nil && !owner {
		return refusal.New(refusal.Denied, "only a node that controls a document at %s can add or accept functions there", s.ID)
	}
	return err
}

func (s *Sentinel) listFunctions(ctx context.Context, caller *aauth.Caller, _ protocol.None) ([]protocol.Function, error) {
	owner, err := s.isOwner(ctx, caller)
	if err != nil {
		return nil, err
	}
	registered, err := store.All(ctx, s.db, functionFields, selectFunctions+" WHERE accepted OR $1 OR author = $2 ORDER BY id", owner, protocol.Name(caller))
	return slices.Concat(builtIn, registered), err
}

func errTaken(id string) error {
	return refusal.Invalid("the id %s is taken, and a function never changes", id).WithHint("Register it under a new version or name.")
}

func (s *Sentinel) checkFunction(ctx context.Context, _ *aauth.Caller, f dataflow.Function) (none protocol.None, err error) {
	if known, err := s.function(ctx, s.db, f.ID); err == nil && known.Ref() != f.Ref() {
		return none, errTaken(f.ID)
	}
	parameters, err := s.checkSQL(ctx, f.SQL)
	if err != nil {
		return none, err
	}
	return none, f.Validate(parameters)
}

// registerFunction adds a function, which grants nothing. Adding the same one again changes nothing.
func (s *Sentinel) registerFunction(ctx context.Context, caller *aauth.Caller, reg protocol.FunctionRegistration) (f protocol.Function, err error) {
	switch {
	case caller.Agent == nil:
		err = s.requireOwner(ctx, caller)
	case slices.Contains(reg.Sentinels, s.ID):
		err = protocol.CheckPermission(ctx, s.Verifier, reg.Permission, &caller.Agent.Claims, reg.Registering)
	default:
		err = refusal.New(refusal.Denied, "the permission is for another Sentinel")
	}
	if err != nil {
		return f, err
	}
	if _, err := s.checkFunction(ctx, caller, reg.Function); err != nil {
		return f, err
	}

	f = protocol.Function{Function: reg.Function, Digest: reg.Function.Ref().Digest, Author: protocol.Name(caller), Accepted: caller.Agent == nil}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		known, err := s.function(ctx, tx, f.ID)
		switch {
		case err == nil && known.Digest == f.Digest && (known.Accepted || known.Author == f.Author):
			f = known
			return nil
		case err == nil:
			return errTaken(f.ID)
		case refusal.CodeOf(err) == "":
			return err
		}
		if err := tx.Exec("INSERT INTO sentinel_functions (body, digest, author, accepted, id) VALUES ($1, $2, $3, $4, $5)",
			store.JSON(&f.Function), f.Digest, f.Author, f.Accepted, f.ID); err != nil {
			return err
		}
		return s.log.Append(tx, audit.Event{Action: "function.register", Actor: f.Author, Subject: f.ID, Detail: f.Ref()})
	})
	return f, err
}

func (s *Sentinel) acceptFunction(ctx context.Context, caller *aauth.Caller, name protocol.FunctionName) (f protocol.Function, err error) {
	if err := s.requireOwner(ctx, caller); err != nil {
		return f, err
	}
	err = s.db.Write(ctx, func(tx *store.Tx) (err error) {
		if f, err = s.function(ctx, tx, name.Name); err != nil || f.Accepted {
			return err
		}
		f.Accepted = true
		if err := tx.Exec("UPDATE sentinel_functions SET accepted = TRUE WHERE id = $1", f.ID); err != nil {
			return err
		}
		return s.log.Append(tx, audit.Event{Action: "function.accept", Actor: protocol.Name(caller), Subject: f.ID, Detail: f.Ref()})
	})
	return f, err
}
