package hosts

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/aauth/egress"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/project"
)

// A Binding is a server that a host can be given: [Bridge], [Proxy],
// [Analytics], [Remote] or [Project].
type Binding interface {
	bind(edocs string) (bound, error)
}

// bound is a binding that has been checked against the disk.
type bound struct {
	Server
	kind, name     string
	asksConsent    bool // so a call may wait for a person
	executableHash string
	launcher       *project.Launcher

	sources, subject, policy any // only to be hashed
}

// local completes a binding that the edocs binary serves.
func (b bound) local(edocs string, args ...string) (bound, error) {
	path, err := filepath.Abs(edocs)
	if err != nil {
		return b, err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return b, refusal.Invalid("%q is not the path of an executable file", edocs)
	}
	f, err := os.Open(path)
	if err != nil {
		return b, err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	b.Command, b.Args, b.executableHash = path, args, fmt.Sprintf("%x", h.Sum(nil))
	return b, err
}

// An Agent is an enrolled agent, as `edocs agent add --json` prints it.
type Agent struct {
	ID  string            `json:"agent_id"`
	Env map[string]string `json:"env"`
}

// Bridge is `edocs bridge`, as an agent whose person consents in the browser.
type Bridge Agent

// Proxy is `edocs proxy`, as an agent whose person consents in the browser.
type Proxy Agent

func (a Bridge) bind(edocs string) (bound, error) { return Agent(a).bindAs("bridge", "edocs", edocs) }
func (a Proxy) bind(edocs string) (bound, error) {
	return Agent(a).bindAs("proxy", "edocs-proxy", edocs)
}

const consentFile = "EDOCS_CONSENT_FILE"

func (a Agent) bindAs(command, name, edocs string) (bound, error) {
	if a.Env[consentFile] != "" {
		return bound{}, refusal.New(refusal.Denied, "%s consents in the terminal, with a credential that a host's shell or file tools could read", a.ID).
			WithHint("Start that agent with `edocs launch`, or configure one that consents in the browser.")
	}
	env, err := a.environment()
	if err != nil {
		return bound{}, err
	}
	return bound{Server: Server{Env: env}, kind: command, name: name, asksConsent: true, sources: env, subject: a.ID}.local(edocs, command)
}

// environment returns the agent's variables, which are only those that the
// bridge reads: paths, addresses, a person's name and a mission's id.
func (a Agent) environment() (env map[string]string, err error) {
	env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		value := a.Env[name]
		if value == "" {
			continue
		}
		switch name {
		case "EDOCS_PROVIDER_FILE", "EDOCS_AGENT_TOKEN_FILE", "EDOCS_AGENT_KEY_FILE", consentFile:
			if value, err = filepath.Abs(value); err == nil && !exists(value) {
				err = refusal.Invalid("the file that %s names does not exist", name) // not quoted: it may be the secret itself
			}
		case "EDOCS_SENTINEL_URL", "EDOCS_AGENT_RESOURCE_URL":
			_, err = parseURL(name, value)
		case "EDOCS_PERSON", "EDOCS_MISSION":
		default:
			err = refusal.Invalid("%q is not a variable that the bridge reads", name)
		}
		if err != nil {
			return nil, err
		}
		env[name] = value
	}
	if env["EDOCS_AGENT_TOKEN_FILE"] == "" || env["EDOCS_AGENT_KEY_FILE"] == "" {
		return nil, refusal.Invalid("the agent's environment must name its token file and its key file")
	}
	return env, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Analytics is `edocs serve --stdio`.
type Analytics struct {
	Dir        string            // the node's folder
	Sources    []string          // files, folders and database URLs; none means those in edocs.yaml
	Role       string            // empty means analyst
	Attributes map[string]string // for the role's row policy
}

func (a Analytics) bind(edocs string) (bound, error) {
	if a.Dir == "" {
		return bound{}, refusal.Invalid("the analytics binding needs the node's folder")
	}
	dir, err := filepath.Abs(a.Dir)
	if err != nil {
		return bound{}, err
	}
	cfg, err := config.Load(dir)
	if err != nil {
		return bound{}, err
	}
	role := cmp.Or(a.Role, config.Analyst)
	policy, known := cfg.Roles[role]
	if !known && role != config.Analyst && role != config.Admin { // these two are written when a source is first served
		return bound{}, refusal.Invalid("there is no role %q in %s", role, filepath.Join(dir, config.FileName))
	}
	if len(a.Sources) == 0 && len(cfg.Sources) == 0 {
		return bound{}, refusal.Invalid("there is nothing to serve").WithHint("Name a file, a folder or a database URL, or a remote server with --url.")
	}
	sources := make([]string, len(a.Sources))
	for i, source := range a.Sources {
		if sources[i], err = absoluteSource(source); err != nil {
			return bound{}, err
		}
	}
	b := bound{kind: "analytics", name: "edocs-analytics", sources: sources, subject: dir, policy: []any{role, policy, a.Attributes}}
	if len(sources) == 0 {
		b.sources = slices.Sorted(maps.Keys(cfg.Sources))
	}
	args := []string{"serve", "--stdio", "--dir", dir, "--role", role}
	for _, name := range slices.Sorted(maps.Keys(a.Attributes)) {
		if name == "" || strings.Contains(name, "=") {
			return bound{}, refusal.Invalid("%q cannot name an attribute", name)
		}
		args = append(args, "--attr", name+"="+a.Attributes[name])
	}
	return b.local(edocs, append(args, sources...)...)
}

// absoluteSource returns a source in a form that means the same from any folder.
func absoluteSource(source string) (string, error) {
	var scheme string
	if config.IsURL(source) {
		address, err := config.ParseAddress(source, ".")
		switch {
		case err != nil:
			return "", err
		case address.Path != "":
			scheme, source = address.Scheme+":", address.Path
		case address.HasSecret():
			return "", refusal.Invalid("the URL of %s holds a password, and a host's configuration holds no secret", address).
				WithHint("Leave it out and use ~/.pgpass, or run a node and give its address with --url.")
		default:
			return source, nil
		}
	}
	path, err := filepath.Abs(source)
	if err != nil {
		return "", err
	}
	if matches, _ := filepath.Glob(path); source == "" || !exists(path) && len(matches) == 0 {
		return "", refusal.Invalid("the source %q does not exist", source)
	}
	return scheme + path, nil
}

// Remote is the analytics tools of a node or a gateway. The host signs in with OAuth.
type Remote struct {
	URL string // with no path, /mcp is meant
}

func (r Remote) bind(string) (bound, error) {
	u, err := parseURL("the URL", r.URL)
	if err != nil {
		return bound{}, err
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/mcp"
	}
	return bound{Server: Server{URL: u.String()}, kind: "analytics", name: "edocs-analytics", sources: u.String(), subject: u.Host, policy: "oauth"}, nil
}

// parseURL never quotes a URL that it refuses, which may hold a secret.
func parseURL(what, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return nil, refusal.Invalid("%s is not an address such as https://node.example.com", what)
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, refusal.Invalid("%s must have no user, password, query or fragment", what)
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u)) {
		return nil, refusal.Invalid("%s must use https, unless it is on this machine", what)
	}
	return u, nil
}

func isLoopback(u *url.URL) bool {
	return egress.IsLocalhost(u.Hostname()) || net.ParseIP(u.Hostname()).IsLoopback()
}

// Project is a project server: `edocs project` or, if the configuration has an
// identity, the adapter that the project declares.
type Project project.Config

func (p Project) bind(edocs string) (bound, error) {
	cfg := project.Config(p)
	d, err := project.Inspect(cfg)
	if err != nil {
		return bound{}, err
	}
	// The server knows most nodes' folders by sight. It is told of this one only if it could come across it.
	private, _ := filepath.Abs(cfg.Private)
	if resolved, err := filepath.EvalSymlinks(private); err == nil {
		private = resolved
	}
	if rel, _ := filepath.Rel(d.Root, private); cfg.Private == "" || !filepath.IsLocal(rel) {
		private = ""
	}
	cfg.Root, cfg.Private = d.Root, private
	b := bound{
		kind: "project", name: "edocs-project", sources: d.SourceHash,
		subject: []any{d.ProjectID, d.RootFingerprint, d.Adapter, d.Binding}, policy: d.Policy,
	}
	if cfg.Identity == (project.Identity{}) {
		return b.local(edocs, append([]string{"project"}, cfg.Args()...)...)
	}
	launcher, err := project.NewLauncher(d.Root)
	b.Command, b.Args, b.launcher = launcher.Executable, cfg.Args(), &launcher
	return b, err
}
