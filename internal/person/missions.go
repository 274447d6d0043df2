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

const maxMissionItems = 50 // tools, and resources

// A Mission is work that a person has approved for one of their agents.
type Mission struct {
	ID string `json:"s256"`
	aauth.Mission
	PersonID string `json:"person_id"`

	// Ended says why the mission is over: completed, revoked or expired. It is empty while the mission is active.
	Ended string `json:"termination_reason,omitempty"`
}

// selectMissions takes the time as $1.
const selectMissions = "SELECT s256, mission, person, CASE WHEN reason = '' AND ends <= $1 THEN 'expired' ELSE reason END FROM person_missions"

func (m *Mission) fields() []any { return []any{&m.ID, store.JSON(&m.Mission), &m.PersonID, &m.Ended} }

// activeMission answers the same for another agent's mission as for none.
func activeMission(ctx context.Context, r store.Reader, agent aauth.AgentID, id string) (*Mission, error) {
	if len(id) != len(aauth.S256(nil)) || strings.ContainsRune(id, 0) {
		return nil, refusal.Invalid("mission_s256 is not the digest of a mission")
	}
	m, err := store.One(ctx, r, (*Mission).fields, selectMissions+" WHERE s256 = $2 AND agent = $3", store.Now(), id, agent)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, aauth.Errorf(http.StatusNotFound, aauth.MissionNotFound, "this agent has no such mission")
	case err == nil && m.Ended != "":
		e := aauth.Errorf(http.StatusForbidden, aauth.MissionTerminated, "the mission is over: %s", m.Ended)
		e.MissionStatus, e.TerminationReason = "terminated", m.Ended
		return nil, e
	}
	return &m, err
}

// Missions lists one person's missions, or everyone's if personID is empty, newest first.
func (s *Server) Missions(ctx context.Context, personID string, page store.Page) ([]Mission, error) {
	return store.All(ctx, s.db, (*Mission).fields, selectMissions+" WHERE $2 = '' OR person = $2 ORDER BY created DESC LIMIT $3 OFFSET $4", page.Args(store.Now(), personID)...)
}

// Mission returns a mission: one person's, or anyone's if personID is empty.
func (s *Server) Mission(ctx context.Context, personID, id string) (Mission, error) {
	m, err := store.One(ctx, s.db, (*Mission).fields, selectMissions+" WHERE s256 = $2 AND ($3 = '' OR person = $3)", store.Now(), id, personID)
	if errors.Is(err, store.ErrNotFound) {
		err = refusal.New(refusal.UnknownRef, "there is no mission %q", id).WithHint("`edocs mission list` shows the missions.")
	}
	return m, err
}

// EndMission revokes a mission and its tokens: one person's, or anyone's if personID is empty.
func (s *Server) EndMission(ctx context.Context, actor, personID, id string) (Mission, error) {
	m, err := s.Mission(ctx, personID, id)
	if err != nil || m.Ended != "" {
		return m, err
	}
	m.Ended = "revoked"
	return m, s.revoking(ctx, func(tx *store.Tx) error { return s.terminate(tx, actor, id, m.Ended, "") })
}

func (s *Server) terminate(tx *store.Tx, actor, id, reason, summary string) error {
	if ended, err := tx.Change("UPDATE person_missions SET reason = $2 WHERE s256 = $1 AND reason = ''", id, reason); err != nil || ended == 0 {
		return err
	}
	detail := struct {
		Reason  string `json:"reason"`
		Summary string `json:"summary,omitempty"`
	}{reason, summary}
	return errors.Join(s.revokeTokens(tx, "mission = $1", id), note(tx, id, "end", detail),
		s.log.Append(tx, audit.Event{Action: "mission.end", Actor: actor, Subject: id, Detail: detail}))
}

// proposeMission puts a mission to the person.
func (s *Server) proposeMission(ctx context.Context, c *caller, p aauth.MissionProposal) (any, error) {
	tools, _ := json.Marshal(p.Tools) // strings always encode
	if err := cmp.Or(checkText("description", p.Description), checkText("list of tools", string(tools))); err != nil {
		return nil, err
	}
	if len(p.Tools) > maxMissionItems || len(p.Resources) > maxMissionItems {
		return nil, refusal.New(refusal.TooLarge, "the limit for a mission is %d tools and %[1]d resources", maxMissionItems)
	}
	if !p.ExpiresAt.IsZero() && p.ExpiresAt.Before(time.Now()) {
		return nil, refusal.Invalid("expires_at is in the past")
	}
	for _, resource := range p.Resources {
		if _, err := s.usable(ctx, resource); err != nil {
			return nil, err
		}
	}
	return s.submit(ctx, c, &Request{
		digest: digestOf("mission", p.Description, p.Tools, p.Resources, p.ExpiresAt), Prompt: missionPrompt(c, p),
		intent: intent{Propose: &p, Clarifies: clarifies(p.Capabilities)},
	})
}

// beginMission makes the mission that the person approved, for the time that they chose.
func (s *Server) beginMission(ctx context.Context, c *caller, p *aauth.MissionProposal, choice string) (approval aauth.MissionApproval, err error) {
	lasts, err := time.ParseDuration(choice)
	if err != nil {
		return approval, err
	}
	m := aauth.Mission{Agent: c.ID, Description: p.Description, Tools: p.Tools, Resources: p.Resources, ExpiresAt: time.Now().Add(lasts)}
	if !p.ExpiresAt.IsZero() && p.ExpiresAt.Before(m.ExpiresAt) {
		m.ExpiresAt = p.ExpiresAt
	}
	m.ExpiresAt = m.ExpiresAt.UTC().Truncate(time.Second) // as tokens count time
	var blob []byte
	for blob == nil || approval.Digest[0] == '-' { // which a command line would take for a flag
		m.ApprovedAt = time.Now().UTC()
		if blob, err = json.Marshal(m); err != nil {
			return approval, err
		}
		approval = aauth.NewMissionApproval(blob)
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(
			tx.Exec("INSERT INTO person_missions (s256, agent, person, mission, reason, created, ends) VALUES ($1, $2, $3, $4, '', $5, $6)",
				approval.Digest, c.ID, c.PersonID, string(blob), store.Now(), m.ExpiresAt.UnixMilli()),
			s.log.Append(tx, audit.Event{Action: "mission.begin", Actor: string(c.ID), Subject: approval.Digest}))
	})
	if err == nil {
		c.mission, err = activeMission(ctx, s.db, c.ID, approval.Digest)
	}
	if err != nil {
		return approval, err
	}
	approval.PersonTokens = map[aauth.ServerID]string{}
	for _, resource := range m.Resources {
		if _, err := s.usable(ctx, resource); err != nil {
			continue // it was removed during the wait
		}
		token, err := s.issuePersonToken(ctx, c, resource, time.Time{})
		if err != nil {
			return approval, err
		}
		approval.PersonTokens[resource] = token.PersonToken
	}
	return approval, nil
}

// proposeChange puts an update or the completion to the person, with all that they have agreed to so far.
func (s *Server) proposeChange(req *http.Request, signer *aauth.Caller) (any, error) {
	ctx := req.Context()
	change, err := protocol.Decode[aauth.MissionChange](signer.Body)
	switch {
	case err != nil:
	case change.Action == aauth.UpdateMission:
		change.Summary, err = "", checkText("description", change.Description)
	case change.Action == aauth.CompleteMission:
		change.Description, err = "", checkText("summary", change.Summary)
	default:
		err = refusal.Invalid("action must be %s or %s", aauth.UpdateMission, aauth.CompleteMission)
	}
	if err != nil {
		return nil, err
	}
	c, err := s.identify(ctx, signer, aauth.Delegation{}, req.PathValue("s256"))
	if err != nil {
		return nil, err
	}
	updates, err := store.All(ctx, s.db, store.JSONColumn[struct{ Detail aauth.MissionChange }],
		"SELECT entry FROM person_mission_log WHERE mission = $1 AND kind = $2 ORDER BY seq", c.mission.ID, aauth.UpdateMission)
	if err != nil {
		return nil, err
	}
	var accepted []string
	for _, u := range updates {
		accepted = append(accepted, u.Detail.Description)
	}
	in := intent{Change: &change, Clarifies: clarifies(change.Capabilities)}
	change.Capabilities = nil
	return s.submit(ctx, c, &Request{digest: digestOf("change", change), Prompt: changePrompt(c, accepted, change), intent: in})
}

func (s *Server) changeMission(ctx context.Context, c *caller, change *aauth.MissionChange) (updated aauth.MissionUpdated, err error) {
	err = s.revoking(ctx, func(tx *store.Tx) (err error) {
		if change.Action == aauth.CompleteMission {
			return s.terminate(tx, string(c.ID), c.mission.ID, "completed", change.Summary)
		}
		updated.Digest, err = appendEntry(tx, c.mission.ID, aauth.UpdateMission, change)
		return err
	})
	return updated, err
}
