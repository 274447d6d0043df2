package node

import (
	"context"

	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/store"
)

// ListMissions lists everyone's missions, newest first.
func (n *Node) ListMissions(ctx context.Context, page store.Page) ([]person.Mission, error) {
	return n.People.Missions(ctx, "", page)
}

// A LoggedMission is a mission with all that happened within it.
type LoggedMission struct {
	Mission person.Mission    `json:"mission"`
	Log     []person.LogEntry `json:"log"`
}

// GetMission returns anyone's mission.
func (n *Node) GetMission(ctx context.Context, s256 string) (m LoggedMission, err error) {
	if m.Mission, err = n.People.Mission(ctx, "", s256); err == nil {
		m.Log, err = n.People.MissionLog(ctx, s256, store.Page{})
	}
	return m, err
}

// EndMission revokes anyone's mission, and the tokens that were issued within it.
func (n *Node) EndMission(ctx context.Context, s256 string) (person.Mission, error) {
	return n.People.EndMission(ctx, actor(ctx), "", s256)
}
