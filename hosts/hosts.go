// Package hosts connects coding agents to eDocs. [Configure] generates the
// configuration with which a host starts or reaches one of its MCP servers,
// [Plan.Publish] writes that to a file, and [Launch] starts a host locked down
// to the bridge.
//
// A caller chooses a [Binding], never a command line: what a host will run is
// always a checked executable with fixed arguments.
package hosts

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/project"
)

// A Host is a program that runs a coding agent.
type Host string

// The hosts that can be configured.
const (
	Codex         Host = "codex"
	Claude        Host = "claude" // Claude Code
	ClaudeDesktop Host = "claude-desktop"
	OpenClaw      Host = "openclaw"
	Cursor        Host = "cursor"
	VSCode        Host = "vscode"
)

// A Request says what to configure.
type Request struct {
	Host    Host
	Binding Binding
	// Name is the server's name in the host. Empty means the binding's usual one.
	Name string
	// Executable is the path of the edocs binary. A remote server needs none, nor
	// does a project's own adapter.
	Executable string
}

// A Plan is a host's configuration, with what it was made from. The same
// request, on the same files, gives the same plan.
type Plan struct {
	Version    int               `json:"version"`
	Host       Host              `json:"host"`
	Binding    string            `json:"binding"`
	Name       string            `json:"name"`
	Server     Server            `json:"server"`
	Launcher   *project.Launcher `json:"launcher,omitempty"` // of a project's own adapter
	Artifact   Artifact          `json:"artifact"`
	AddCommand string            `json:"add_command,omitempty"` // the host's own, for a POSIX shell
	Hashes     Hashes            `json:"hashes"`

	request Request
}

// A Server is a local command, or the URL of a remote one.
type Server struct {
	Command string            `json:"command,omitempty" toml:"command,omitempty"`
	Args    []string          `json:"args,omitempty" toml:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty" toml:"env,omitempty"`
	URL     string            `json:"url,omitempty" toml:"url,omitempty"`
}

// An Artifact is a whole configuration file, or an address for the host's settings.
type Artifact struct {
	Format  string `json:"format"`   // "json", "toml" or "url"
	Usual   string `json:"location"` // where the host looks for it
	Content string `json:"content"`
}

// Hashes are SHA-256 digests, each written "sha256:…".
type Hashes struct {
	Launcher           string `json:"launcher"`            // the command, its environment and the executable's bytes; or the URL
	SourceAvailability string `json:"source_availability"` // what the server will read
	Project            string `json:"project"`             // which project, node or agent it serves
	Policy             string `json:"policy"`              // what it may do
	Artifact           string `json:"artifact"`            // the content
	Configuration      string `json:"configuration"`       // all the rest of the plan
}

const planVersion = 1

// Configure checks a binding and returns its configuration. It writes nothing,
// and runs nothing.
func Configure(r Request) (*Plan, error) {
	f, err := formatOf(r.Host)
	if err != nil {
		return nil, err
	}
	if r.Binding == nil {
		return nil, refusal.Invalid("the request has no binding")
	}
	b, err := r.Binding.bind(r.Executable)
	if err != nil {
		return nil, err
	}
	p := &Plan{Version: planVersion, Host: r.Host, Binding: b.kind, Name: cmp.Or(r.Name, b.name), Server: b.Server, Launcher: b.launcher, request: r}
	if !isName(p.Name) {
		return nil, refusal.Invalid("%q cannot name a server: use letters, digits, dashes and underscores", p.Name)
	}
	if err := f.check(b.Server); err != nil {
		return nil, err
	}
	if p.Artifact, p.AddCommand, err = f.write(p.Name, b); err != nil {
		return nil, err
	}
	p.Hashes = Hashes{
		Launcher:           hashOf(b.Server, b.executableHash, b.launcher),
		SourceAvailability: hashOf(b.sources),
		Project:            hashOf(b.subject),
		Policy:             hashOf(b.kind, b.policy),
		Artifact:           digest([]byte(p.Artifact.Content)),
	}
	p.Hashes.Configuration = hashOf(p)
	return p, nil
}

func isName(s string) bool {
	return len(s) <= 64 && regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`).MatchString(s)
}

func hashOf(values ...any) string {
	data, _ := json.Marshal(values) // plain data always encodes, and maps do so in order
	return digest(data)
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
