// Package revocation keeps the tokens that a node knows to be revoked, and tells
// other servers of the ones that it revokes itself.
//
// A notice is stored in the same transaction as its reason, and sent until it
// arrives or its token expires, so a server that was down hears of it later.
package revocation

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Path is the revocation endpoint of all a node's roles.
const Path = "/aauth/revoke"

// sendTimeout bounds one round of notices, which whoever revoked waits for.
const sendTimeout = 5 * time.Second

// Migrate makes the package's tables.
func Migrate(ctx context.Context, db *store.DB) error {
	return db.Migrate(ctx, "revocation", migrations)
}

// Sweep deletes what has expired.
func Sweep(ctx context.Context, db *store.DB) error {
	return db.Sweep(ctx, "revocation_tokens", "revocation_notices")
}

// A Token names a token among those of all issuers.
type Token string

// Name returns the name of an issuer's token.
func Name(issuer aauth.ServerID, jti string) Token {
	return Token(string(issuer) + " " + aauth.S256([]byte(jti)))
}

// Of returns the name of the token with these claims.
func Of(c *aauth.Common) Token { return Name(c.Issuer, c.ID) }

// Has reports whether a token is revoked.
func Has(ctx context.Context, r store.Reader, token Token) (bool, error) {
	// Mostly there are none, which a steady reader knows also for a token that it has never seen.
	if some, err := store.Exists(ctx, r, "SELECT 1 FROM revocation_tokens"); !some {
		return false, err
	}
	return store.Exists(ctx, r, "SELECT 1 FROM revocation_tokens WHERE token = $1", token)
}

// Record makes the node refuse a token.
func Record(tx *store.Tx, token Token, r aauth.Revocation) error {
	return tx.Exec("INSERT INTO revocation_tokens (token, expires) VALUES ($1, $2) ON CONFLICT DO NOTHING", token, r.Until().UnixMilli())
}

// A Notice tells one server that one of this node's tokens is revoked.
type Notice struct {
	aauth.Revocation
	Recipient aauth.ServerID
	Role      aauth.Role // the recipient's
	Cause     Token      // another server's revocation that led to this one, if one did
}

// An Outbox sends the notices of one role.
type Outbox struct {
	protocol.Party
	DB *store.DB
}

// Add stores a notice, for [Outbox.Send].
func (o Outbox) Add(tx *store.Tx, n Notice) error {
	return tx.Exec(`INSERT INTO revocation_notices (jti, recipient, recipient_role, sender_role, cause, exp, expires)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, n.ID, n.Recipient, n.Role, o.Role, n.Cause, n.ExpiresAt, n.Until().UnixMilli())
}

// Send sends the notices of one cause, or with none, all that wait. A recipient's failure is an outcome, not an error.
func (o Outbox) Send(ctx context.Context, cause Token) ([]aauth.RevocationOutcome, error) {
	ctx = context.WithoutCancel(ctx)
	notices, err := store.All(ctx, o.DB, func(n *Notice) []any { return []any{&n.ID, &n.ExpiresAt, &n.Recipient, &n.Role} },
		"SELECT jti, exp, recipient, recipient_role FROM revocation_notices WHERE sender_role = $1 AND ($2 = '' OR cause = $2)", o.Role, cause)
	if err != nil {
		return nil, err
	}
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	outcomes := make([]aauth.RevocationOutcome, len(notices))
	var g errgroup.Group
	g.SetLimit(64)
	for i, n := range notices {
		g.Go(func() error {
			err := o.Revoke(sending, o.Verifier.Discovery(), n.Recipient, n.Role, n.Revocation)
			if outcomes[i] = (aauth.RevocationOutcome{Recipient: n.Recipient, Error: aauth.CodeOf(err)}); outcomes[i].Error == aauth.RevocationUnavailable {
				slog.Debug("a revocation has not arrived yet", "error", err)
				return nil
			}
			_, err = o.DB.Exec(ctx, "DELETE FROM revocation_notices WHERE jti = $1 AND recipient = $2 AND recipient_role = $3", n.ID, n.Recipient, n.Role)
			return err
		})
	}
	return outcomes, g.Wait()
}

// A Cascade revokes what a role issued on the strength of a token. It returns what the revoker may be told.
type Cascade func(ctx context.Context, token Token) ([]aauth.RevocationOutcome, error)

// Handle serves the revocation endpoint on mux. It answers when the cascades are done.
func Handle(mux *http.ServeMux, v *aauth.Verifier, db *store.DB, log *audit.Log, cascades ...Cascade) {
	mux.HandleFunc("POST "+Path, func(w http.ResponseWriter, r *http.Request) {
		issuer, revocation, err := v.VerifyRevocation(r)
		if err == nil {
			err = db.Write(r.Context(), func(tx *store.Tx) error {
				return errors.Join(Record(tx, Name(issuer, revocation.ID), revocation), log.Append(tx, audit.Event{Action: "token.revoke", Actor: string(issuer), Subject: revocation.ID}))
			})
		}
		var report aauth.RevocationReport
		for i := 0; i < len(cascades) && err == nil; i++ {
			var outcomes []aauth.RevocationOutcome
			outcomes, err = cascades[i](r.Context(), Name(issuer, revocation.ID))
			report.Downstream = append(report.Downstream, outcomes...)
		}
		if err != nil {
			protocol.WriteError(w, r, err)
		} else if report.Downstream != nil {
			aauth.WriteJSON(w, http.StatusOK, report)
		}
	})
}
