package hosts_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/edocs-dev/edocs/hosts"
	pt "github.com/edocs-dev/edocs/internal/projecttest"
	"github.com/edocs-dev/edocs/project"
	"github.com/edocs-dev/edocs/project/builtin"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var must = pt.Must

// A place is a folder with something for each binding.
type place string

func newPlace(t testing.TB) place {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	p := place(dir)
	for _, name := range []string{"bin/edocs", "agent/key", "agent/token", "agent/providers", "agent/consent", "sales.csv", "shop.db", "docs/README.md"} {
		p.write(t, name, "")
	}
	return p
}

func (p place) path(name string) string { return filepath.Join(string(p), name) }

func (p place) write(t testing.TB, name, content string) {
	must(t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	must(t, os.WriteFile(p.path(name), []byte(content), 0o755))
}

func (p place) agent(extra ...string) hosts.Agent {
	env := map[string]string{
		"EDOCS_AGENT_KEY_FILE": p.path("agent/key"), "EDOCS_AGENT_TOKEN_FILE": p.path("agent/token"), "EDOCS_PROVIDER_FILE": p.path("agent/providers"),
		"EDOCS_SENTINEL_URL": "http://bob.localhost:8712",
	}
	for pair := range slices.Chunk(extra, 2) {
		env[pair[0]] = pair[1]
	}
	return hosts.Agent{ID: "aauth:assistant@bob.localhost", Env: env}
}

func (p place) project() hosts.Project {
	return hosts.Project{Root: p.path("docs"), Adapters: builtin.All()}
}

func (p place) configure(host hosts.Host, b hosts.Binding) (*hosts.Plan, error) {
	return hosts.Configure(hosts.Request{Host: host, Binding: b, Executable: p.path("bin/edocs")})
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if got != string(want) {
		t.Errorf("%s differs (-update rewrites it); got:\n%s", path, got)
	}
}

func TestGolden(t *testing.T) {
	p := newPlace(t)
	noAST := p.project()
	noAST.NoAST, noAST.Private = true, p.path("docs/node")
	for _, host := range hosts.All() {
		var all strings.Builder
		for _, b := range []hosts.Binding{
			hosts.Bridge(p.agent()), hosts.Proxy(p.agent()),
			hosts.Analytics{Dir: p.path("node"), Sources: []string{p.path("sales.csv"), "sqlite:" + p.path("shop.db"), "postgres://reader@db/shop"}},
			hosts.Remote{URL: "https://node.example.com"}, p.project(), noAST,
		} {
			plan, err := p.configure(host, b)
			if err != nil {
				fmt.Fprintf(&all, "--- %T\nerror: %v\n\n", b, err)
				continue
			}
			fmt.Fprintf(&all, "--- %T\n%s%s\n", b, plan.Artifact.Content, plan.AddCommand)
			if again, _ := p.configure(host, b); again.Hashes != plan.Hashes || plan.Hashes.Artifact != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(plan.Artifact.Content))) {
				t.Errorf("%s %T: hashes %v, then %v", host, b, plan.Hashes, again.Hashes)
			}
		}
		golden(t, string(host), strings.ReplaceAll(all.String(), string(p), "/place"))
	}
}

func TestRefusals(t *testing.T) {
	p := newPlace(t)
	p.write(t, "own/.edocs/project.toml", "")
	analytics := func(role string, sources ...string) hosts.Binding {
		return hosts.Analytics{Dir: p.path("node"), Role: role, Sources: sources}
	}
	for want, b := range map[string]hosts.Binding{
		"consents in the terminal":       hosts.Bridge(p.agent("EDOCS_CONSENT_FILE", p.path("agent/consent"))),
		"with a credential":              hosts.Proxy(p.agent("EDOCS_CONSENT_FILE", p.path("agent/consent"))),
		`"LD_PRELOAD" is not a variable`: hosts.Bridge(p.agent("LD_PRELOAD", "hunter2")),
		"KEY_FILE names does not exist":  hosts.Bridge(p.agent("EDOCS_AGENT_KEY_FILE", "hunter2")),
		"must name its token file":       hosts.Bridge{},
		"holds a password":               analytics("", "postgres://reader:hunter2@db/shop"),
		"holds no secret":                analytics("", "postgres://db/shop?password=hunter2"),
		`"--listen" does not exist`:      analytics("", "--listen"),
		`no role "--help"`:               analytics("--help", p.path("sales.csv")),
		"nothing to serve":               analytics(""),
		"must use https":                 hosts.Remote{URL: "http://node.example.com"},
		"no user, password":              hosts.Remote{URL: "https://me:hunter2@node.example.com"},
		"query or fragment":              hosts.Remote{URL: "https://node.example.com/mcp?key=hunter2"},
		"is not an address":              hosts.Remote{URL: "node.example.com"},
		"no project root":                hosts.Project{},
		"only read mode":                 hosts.Project{Root: p.path("docs"), Mode: project.Proposal},
		"has its own adapter":            hosts.Project{Root: p.path("own")},
	} {
		if _, err := p.configure(hosts.Codex, b); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, r := range map[string]hosts.Request{
		"is not a host":        {Host: "emacs", Binding: p.project()},
		"an executable file":   {Host: hosts.Codex, Binding: p.project(), Executable: "sh -c true"},
		"cannot name a server": {Host: hosts.Codex, Binding: hosts.Remote{URL: "https://example.com"}, Name: "a.b"},
	} {
		if _, err := hosts.Configure(r); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// A path comes back unchanged from the file and from a shell, or is refused by name.
func TestOddPaths(t *testing.T) {
	p := newPlace(t)
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", " ", "'", `"`, `\`, "$", "{", "${HOME}", "`", "é", "#", "*", ";", "\n", "\xff"}), 1, 5)
	pt.Check(t, func(rt *rapid.T) {
		host, root := rapid.SampledFrom(hosts.All()).Draw(rt, "host"), p.path(strings.Join(pieces.Draw(rt, "name"), ""))
		if os.MkdirAll(root, 0o755) != nil {
			rt.Skip("the file system takes no such name")
		}
		plan, err := p.configure(host, hosts.Project{Root: root, Adapters: builtin.All()})
		if strings.Contains(root, "\n") || strings.Contains(root, "\xff") || host != hosts.Codex && strings.Contains(root, "${") {
			if !strings.Contains(fmt.Sprint(err), fmt.Sprintf("%q", root)) {
				rt.Fatalf("got %v", err)
			}
			return
		}
		must(t, err)
		var file any
		if host == hosts.Codex {
			must(t, toml.Unmarshal([]byte(plan.Artifact.Content), &file))
		} else {
			must(t, json.Unmarshal([]byte(plan.Artifact.Content), &file))
		}
		if !strings.Contains(fmt.Sprint(file), "--project-root "+root+" --capability-mode") {
			rt.Fatalf("the file says %v", file)
		}
		if plan.AddCommand != "" {
			words, err := exec.Command("sh", "-c", `printf '%s\n' `+plan.AddCommand).Output()
			must(t, err)
			if quoted, _ := json.Marshal(root); !strings.Contains(string(words), "\n"+root+"\n") && !strings.Contains(string(words), string(quoted)) {
				rt.Fatalf("the shell says %s", words)
			}
		}
	})
}

func TestPublish(t *testing.T) {
	p := newPlace(t)
	plan, err := p.configure(hosts.VSCode, p.project())
	must(t, err)
	path := p.path("docs/.vscode/mcp.json")
	var creators atomic.Int32
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if created, err := plan.Publish(path); err != nil {
				t.Error(err)
			} else if created {
				creators.Add(1)
			}
		})
	}
	wg.Wait()
	content, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); creators.Load() != 1 || string(content) != plan.Artifact.Content || len(left) != 1 {
		t.Errorf("%d created it; the folder holds %v; the file holds %s", creators.Load(), left, content)
	}

	p.write(t, "other.json", "{}")
	must(t, os.Symlink(path, p.path("link.json")))
	must(t, os.Symlink("nowhere", p.path("dangling.json")))
	for _, name := range []string{"other.json", "link.json", "dangling.json", "docs"} {
		if _, err := plan.Publish(p.path(name)); err == nil {
			t.Errorf("published over %s", name)
		}
	}
	if content, _ := os.ReadFile(p.path("other.json")); string(content) != "{}" {
		t.Errorf("the other file holds %s", content)
	}
}

func TestDriftFailsClosed(t *testing.T) {
	analytics := func(p place) hosts.Binding {
		return hosts.Analytics{Dir: p.path("node"), Sources: []string{p.path("sales.csv")}}
	}
	projectOf := func(p place) hosts.Binding { return p.project() }
	for name, test := range map[string]struct {
		binding func(place) hosts.Binding
		change  func(place, *hosts.Plan)
	}{
		"a document": {projectOf, func(p place, _ *hosts.Plan) { p.write(t, "docs/README.md", "new") }},
		"the adapters": {projectOf, func(p place, _ *hosts.Plan) {
			p.write(t, "docs/.edocs/reference-adapter.toml", "adapters = ['markdown']")
		}},
		"the binary": {projectOf, func(p place, _ *hosts.Plan) { p.write(t, "bin/edocs", "new") }},
		"the plan":   {projectOf, func(_ place, plan *hosts.Plan) { plan.Artifact.Content += " " }},
		"a source":   {analytics, func(p place, _ *hosts.Plan) { must(t, os.Remove(p.path("sales.csv"))) }},
		"the role": {analytics, func(p place, _ *hosts.Plan) {
			p.write(t, "node/edocs.yaml", "roles: {analyst: {tables: {sales: {allow: [pay]}}}}")
		}},
		"the agent": {func(p place) hosts.Binding { return hosts.Bridge(p.agent()) }, func(p place, _ *hosts.Plan) { must(t, os.Remove(p.path("agent/key"))) }},
	} {
		p := newPlace(t)
		plan, err := p.configure(hosts.Claude, test.binding(p))
		must(t, err)
		test.change(p, plan)
		_, err = plan.Publish(p.path("out/mcp.json"))
		if left, _ := os.ReadDir(p.path("out")); err == nil || len(left) > 0 {
			t.Errorf("after %s changed: %v, and wrote %v", name, err, left)
		}
	}
}

// Claude Code finds a plugin through the marketplace, and reads its servers from its manifest.
func TestClaudePlugins(t *testing.T) {
	read := func(path string, v any) {
		data, err := os.ReadFile(filepath.Join("..", path))
		must(t, err)
		must(t, json.Unmarshal(data, v))
	}
	var market struct {
		Name    string
		Owner   struct{ Name string }
		Plugins []struct{ Name, Source string }
	}
	read(".claude-plugin/marketplace.json", &market)
	got := fmt.Sprintln(market.Name, market.Owner)
	for _, listed := range market.Plugins {
		var plugin struct {
			Name       string
			MCPServers map[string]hosts.Server
		}
		read(listed.Source+"/.claude-plugin/plugin.json", &plugin)
		got += fmt.Sprintln(listed, plugin)
	}
	golden(t, "claude-plugins", got)
}

func TestClaudeDesktopTakesARemoteServerInItsSettings(t *testing.T) {
	p := newPlace(t)
	plan, err := p.configure(hosts.ClaudeDesktop, hosts.Remote{URL: "https://node.example.com"})
	must(t, err)
	if _, err := plan.Publish(p.path("config.json")); !strings.Contains(fmt.Sprint(err), "from no file") {
		t.Errorf("publishing an address: %v", err)
	}
	for _, local := range []string{"http://localhost:8710", "http://Alice.LOCALHOST:8711", "https://127.0.0.1"} {
		if _, err := p.configure(hosts.ClaudeDesktop, hosts.Remote{URL: local}); !strings.Contains(fmt.Sprint(err), "cannot reach this machine") {
			t.Errorf("%s: %v", local, err)
		}
	}
}

func TestAnAgentKeepsItsMission(t *testing.T) {
	p := newPlace(t)
	plan, err := p.configure(hosts.Codex, hosts.Proxy(p.agent("EDOCS_MISSION", "abc")))
	if err != nil || plan.Server.Env["EDOCS_MISSION"] != "abc" {
		t.Errorf("got %+v, %v", plan, err)
	}
}
