package person

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// A LogEntry is one thing that happened within a mission. Its detail may hold an agent's text.
type LogEntry struct {
	Time   time.Time       `json:"time"`
	Kind   string          `json:"kind"`
	Detail json.RawMessage `json:"detail"`
}

// MissionLog returns a mission's log, oldest first.
func (s *Server) MissionLog(ctx context.Context, id string, page store.Page) ([]LogEntry, error) {
	return store.All(ctx, s.db, store.JSONColumn[LogEntry], "SELECT entry FROM person_mission_log WHERE mission = $1 ORDER BY seq LIMIT $2 OFFSET $3", page.Args(id)...)
}

// note adds to a mission's log, if there is a mission.
func note(tx *store.Tx, mission, kind string, detail any) error {
	if mission == "" {
		return nil
	}
	_, err := appendEntry(tx, mission, kind, detail)
	return err
}

// appendEntry returns the digest of the entry as it is stored.
func appendEntry(tx *store.Tx, mission, kind string, detail any) (string, error) {
	text, err := json.Marshal(detail)
	if err == nil {
		text, err = json.Marshal(LogEntry{time.Now().UTC(), kind, text})
	}
	if err != nil {
		return "", err
	}
	entry := strings.ToValidUTF8(string(text), "\uFFFD")
	return aauth.S256([]byte(entry)), tx.Exec(`INSERT INTO person_mission_log (mission, seq, kind, entry)
		VALUES ($1, (SELECT coalesce(max(seq), 0) + 1 FROM person_mission_log WHERE mission = $1), $2, $3)`, mission, kind, entry)
}

// logBoth records an event in the audit log, and in the mission's if there is one.
func (s *Server) logBoth(ctx context.Context, mission string, e audit.Event) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(s.log.Append(tx, e), note(tx, mission, e.Action+" "+e.Decision, e.Detail))
	})
}

// auditRecord takes an agent's own account of something that it did.
func (s *Server) auditRecord(w http.ResponseWriter, req *http.Request) {
	signer, err := protocol.VerifyAgent(s.Verifier, req)
	var record aauth.AuditRecord
	if err == nil {
		record, err = protocol.Decode[aauth.AuditRecord](signer.Body)
	}
	if err == nil {
		err = cmp.Or(checkText("mission_s256", record.Mission), checkText("action", record.Action))
	}
	if err == nil && len(signer.Body) > maxProposal {
		err = refusal.New(refusal.TooLarge, "the limit for an audit record is %d KiB", maxProposal>>10)
	}
	if err == nil {
		_, err = s.identify(req.Context(), signer, aauth.Delegation{}, record.Mission)
	}
	if err == nil {
		err = s.db.Write(req.Context(), func(tx *store.Tx) error { return note(tx, record.Mission, "audit", record) })
	}
	if err != nil {
		protocol.WriteError(w, req, err)
		return
	}
	w.WriteHeader(http.StatusCreated)
}
