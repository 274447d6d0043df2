package demo

import (
	"context"
	"path/filepath"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/provider"
)

// DocumentID is the id that all three owners use for their own employees.
const DocumentID = "doc_01JDEMO7F3A"

// Q is the query that the demo's rules allow.
const Q dataflow.Arguments = `{"parameters":["engineering"],"statement":"SELECT name, department FROM document WHERE department = ? ORDER BY name"}`

var functions = []dataflow.Function{
	{ID: "department_counts@1", Description: "Counts the employees of each department.",
		SQL: "SELECT department, count(*) AS employee_count FROM document GROUP BY department ORDER BY department"},
	{ID: "employee_count@1", Description: "Counts the employees.", SQL: "SELECT count(*) AS employee_count FROM document"},
	{ID: "average_salary_by_department@1", Description: "Gives the average salary of each department.",
		SQL: "SELECT department, avg(salary) AS average_salary FROM document GROUP BY department ORDER BY department"},
}

// agents lists the story's agents, with the names that their people see.
var agents = []node.NewAgent{
	{Name: "producer", DisplayName: "Producer"}, {Name: "carol", DisplayName: "Carol's agent"}, {Name: "bob", DisplayName: "Bob's agent"},
	{Name: "mallory", DisplayName: "Mallory's agent"}, {Name: "dave", DisplayName: "Dave's agent"},
}

func (stage Stage) agentID(name string) aauth.AgentID {
	return aauth.NewAgentID(name, stage.IDs[homeOf(name)])
}

// A script runs steps until one fails.
type script struct {
	Stage
	ctx context.Context
	err error
}

// on runs an operation on a node, as the CLI does.
func on[In, Out any](s *script, name string, op func(*node.Node, context.Context, In) (Out, error), in In) (out Out) {
	if s.err == nil {
		out, s.err = node.Call(s.ctx, s.Folder(name), op, in)
	}
	return out
}

// Seed gives running nodes their peers, documents, functions, agents and rules.
func (stage Stage) Seed(ctx context.Context) error {
	s := &script{Stage: stage, ctx: ctx}
	for _, name := range Parties {
		for _, other := range Parties {
			if other != name {
				on(s, name, (*node.Node).AddPeer, string(s.IDs[other]))
			}
		}
	}
	for _, owner := range owners {
		on(s, owner, (*node.Node).AddDocument, node.NewDocument{
			Source: filepath.Join(s.Folder(owner), "employees.csv"), ID: DocumentID,
			Description: provider.Description{Title: "Employees", Description: new("Who works here, in which department, and for what salary.")},
		})
		if s.err == nil { // in place of the starter policy, which shows no role the names
			s.err = s.writeSettings(owner, policy)
		}
	}
	for _, f := range functions {
		on(s, Shared, (*node.Node).AddFunction, node.NewFunction{Function: f})
	}
	for _, a := range agents {
		a.Consent = person.Terminal
		on(s, homeOf(a.Name), (*node.Node).AddAgent, a)
	}

	allowQ := func(id, agent string) node.RuleSpec {
		return node.RuleSpec{
			ID: id, Document: DocumentID, Function: dataflow.QueryTable.ID, Arguments: Q,
			To: dataflow.Audience(s.agentID(agent)), Role: dataflow.Role{Name: "directory"},
		}
	}
	for _, owner := range owners {
		on(s, owner, (*node.Node).SaveRule, allowQ("rule_1", "producer"))
	}
	on(s, "alice", (*node.Node).SaveRule, node.RuleSpec{
		ID: "rule_2", OutputOf: "rule_1", Function: dataflow.Identity.ID, From: s.agentID("producer"), To: dataflow.Audience(s.agentID("carol")),
	})
	on(s, "alice", (*node.Node).SaveRule, allowQ("rule_3", "mallory"))
	return s.err
}
