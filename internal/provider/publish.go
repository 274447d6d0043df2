package provider

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// publish lists a result under its possessor's provider. The rows are stored
// first, then the Sentinel is told, then they are listed: nothing shows until
// the last step, and a retry takes up the same rows and so gets the same id.
func (s *Server) publish(r *http.Request, caller *aauth.Caller) (done protocol.Published, err error) {
	ctx, agent := r.Context(), &caller.Agent.Claims
	header, output, _ := bytes.Cut(caller.Body, []byte("\n"))
	p, err := protocol.Decode[protocol.Publication](header)
	if err != nil {
		return done, err
	}
	if agent.Issuer != s.ID {
		return done, refusal.New(refusal.Denied, "an agent publishes only on its own node")
	}
	if err := protocol.CheckPermission(ctx, s.Verifier, p.Permission, agent, p.Publishing); err != nil {
		return done, err
	}

	announcement := protocol.Announcement{Possessor: agent.Agent, ID: p.ID, Digest: dataflow.OutputDigest(p.Salt, output)}
	key := aauth.S256([]byte(string(agent.Agent) + protocol.ActionDigest(p.Publishing) + announcement.Digest))
	if announcement.Transform, err = s.stage(ctx, key, p.Publishing, output); err != nil {
		return done, err
	}
	record, err := protocol.Announce.Call(ctx, s.Party, p.Sentinel, announcement)
	if refusal.CodeOf(err) == refusal.Denied {
		_, dropErr := s.db.Exec(ctx, "DELETE FROM provider_outputs WHERE publication = $1 AND uri = ''", key)
		err = errors.Join(err, dropErr)
	}
	if err != nil {
		return done, err
	}
	publishers, err := s.Publishers(ctx)
	if err == nil {
		err = s.listPublished(ctx, key, agent.Agent, p.Sentinel, record)
	}
	if err == nil && !slices.Contains(publishers, agent.Agent) {
		err = s.published(ctx)
	}
	return protocol.Published{ID: record.Document.ID, Provider: record.Document.Provider, Document: record.Document, Controllers: record.Controllers}, err
}

// stage stores the rows to be published under key, unless an earlier try has.
// It returns the transform that made them, if there is one.
func (s *Server) stage(ctx context.Context, key string, p protocol.Publishing, output []byte) (transform *protocol.Transform, err error) {
	var function protocol.Function
	if p.Function != "" {
		if function, err = s.function(ctx, p.Sentinel, p.Function); err != nil {
			return nil, err
		}
	}
	digest, err := stagedDigest(ctx, s.db, key)
	if errors.Is(err, store.ErrNotFound) {
		if p.Function != "" {
			transformed, err := s.runOnResult(ctx, output, function, p.Arguments)
			if err != nil {
				return nil, err
			}
			output = transformed.Bytes()
			digest = dataflow.OutputDigest(rand.Text(), output)
		}
		err = s.db.Write(ctx, func(tx *store.Tx) error {
			added, err := tx.Change(`INSERT INTO provider_outputs (publication, digest, uri, expires, output, size) VALUES ($1, $2, '', $3, $4, $5)
				ON CONFLICT DO NOTHING`, key, digest, time.Now().Add(24*time.Hour).UnixMilli(), firstPart(output), len(output))
			if added == 1 {
				return publishedParts.write(tx, key, output)
			} else if err == nil { // another try came in between
				digest, err = stagedDigest(ctx, tx, key)
			}
			return err
		})
	}
	if err != nil || p.Function == "" {
		return nil, err
	}
	return &protocol.Transform{Function: function.Ref(), Arguments: p.Arguments, Digest: digest}, nil
}

func stagedDigest(ctx context.Context, r store.Reader, key string) (string, error) {
	return store.One(ctx, r, store.Column[string], "SELECT digest FROM provider_outputs WHERE publication = $1", key)
}

func (s *Server) listPublished(ctx context.Context, key string, possessor aauth.AgentID, sentinel aauth.ServerID, r protocol.Record) error {
	d := Document{
		ID: r.Document.ID, Address: r.Document, Title: r.Title, Sentinel: sentinel, Controllers: r.Controllers, Enabled: true, Created: time.Now(),
		Description: fmt.Sprintf("A derived eDoc that %s holds. It descends from %s, whose controllers decide who may use it.", possessor, r.Origin),
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		// The Sentinel chose the address, so it must not be another document's.
		taken, err := store.Exists(ctx, tx, "SELECT 1 FROM provider_documents WHERE uri = $1 AND sentinel <> $2", d.Address.String(), sentinel)
		if err != nil {
			return err
		}
		if taken || d.Address.Provider != dataflow.AgentProvider(possessor) {
			return refusal.New(refusal.Denied, "the Sentinel gave the result an address that is not its own")
		}
		listed, err := tx.Change("UPDATE provider_outputs SET uri = $2, expires = NULL WHERE publication = $1 AND uri = ''", key, d.Address.String())
		if err != nil || listed == 0 {
			return err
		}
		return errors.Join(d.save(tx), s.log.Append(tx, audit.Event{Action: "document.publish", Actor: string(possessor), Subject: d.Address.String()}))
	})
}
