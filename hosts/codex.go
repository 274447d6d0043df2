package hosts

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A codexServer is one table under mcp_servers.
type codexServer struct {
	Server
	Enabled      *bool  `toml:"enabled,omitempty"`
	ToolTimeout  int    `toml:"tool_timeout_sec,omitempty"`
	Required     bool   `toml:"required,omitempty"`
	ToolApproval string `toml:"default_tools_approval_mode,omitempty"`
}

func newCodexServer(b bound) codexServer {
	if b.asksConsent {
		return codexServer{Server: b.Server, ToolTimeout: 600}
	}
	return codexServer{Server: b.Server}
}

func codexAdd(name string, e entry) []string {
	words := []string{"codex", "mcp", "add", name}
	if e.URL != "" {
		return append(words, "--url", e.URL)
	}
	for _, variable := range slices.Sorted(maps.Keys(e.Env)) {
		words = append(words, "--env", variable+"="+e.Env[variable])
	}
	return slices.Concat(words, []string{"--", e.Command}, e.Args)
}

// codexLockdown opens the configuration of a launched Codex.
const codexLockdown = `# Written by "edocs launch", afresh each time.

web_search = "disabled"

# Show the bridge's consent prompts, and refuse every request for more access.
# Under "never", Codex would decline each consent without showing it.
approval_policy = { granular = { mcp_elicitations = true, sandbox_approval = false, rules = false } }
approvals_reviewer = "user"

# apply_patch cannot be removed. In a read-only sandbox it still tells whether
# any file holds a given line, so this profile leaves it only system files to see.
default_permissions = "edocs"
permissions.edocs.filesystem = { ":minimal" = "read", ":workspace_roots" = { "." = "read" } }

# Look for no configuration in the folders above.
project_root_markers = []

agents.enabled = false

# A recap is written in a side conversation, outside that profile.
tui.auto_recap = false

features.apps = false
features.browser_use = false
features.computer_use = false
features.daemon_auto_start = false
features.hooks = false
features.image_generation = false
features.plugins = false
features.shell_snapshot = false
features.shell_tool = false
features.skill_mcp_dependency_install = false
features.tool_suggest = false
features.unified_exec = false
features.view_image = false

`

// codexKept are the user's settings that a launched Codex keeps: how they sign
// in, which model they use, and what they let it report.
var codexKept = []string{
	"cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id", "chatgpt_base_url", "openai_base_url",
	"model", "model_provider", "model_providers", "model_reasoning_effort", "oss_provider", "service_tier",
	"analytics", "feedback", "otel", "history", "check_for_update_on_startup",
}

// lockDownCodex gives Codex a CODEX_HOME of its own, since no flag unloads the
// user's MCP servers.
func lockDownCodex(cmd *exec.Cmd, home string, bridge bound) error {
	userHome, _ := os.UserHomeDir()
	own, err := filepath.Abs(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(userHome, ".codex")))
	if err != nil {
		return err
	}
	settings, err := keptSettings(filepath.Join(own, "config.toml"))
	if err != nil {
		return err
	}
	server := newCodexServer(bridge)
	server.Required, server.ToolApproval = true, "approve" // so that the one prompt is the consent
	settings["mcp_servers"] = map[string]codexServer{
		bridge.name: server,
		// The terminal interface adds a server of this name, whose tools start
		// other agents, unless the name is taken.
		"codex_tui": {Server: Server{Command: "false"}, Enabled: new(false)},
	}
	settings["projects"] = map[string]map[string]string{cmd.Dir: {"trust_level": "trusted"}} // it is empty
	rest, err := toml.Marshal(settings)
	if err != nil {
		return err
	}
	// Links, not copies: a refresh token works once, so a copy that Codex
	// refreshed would sign the user out of their own.
	for _, name := range []string{"auth.json", ".env"} {
		if err := share(filepath.Join(own, name), filepath.Join(home, name)); err != nil {
			return err
		}
	}
	cmd.Env = append(cmd.Env, "CODEX_HOME="+home)
	return agentenv.WritePrivate(filepath.Join(home, "config.toml"), append([]byte(codexLockdown), rest...))
}

// keptSettings is untyped because the values are Codex's, and only pass through.
func keptSettings(path string) (map[string]any, error) {
	settings := map[string]any{}
	data, err := os.ReadFile(path)
	if err == nil {
		err = toml.Unmarshal(data, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, refusal.Invalid("Codex's configuration, %s, cannot be read: %v", path, err)
	}
	maps.DeleteFunc(settings, func(key string, _ any) bool { return !slices.Contains(codexKept, key) })
	return settings, nil
}

// share makes link lead to one of the user's files, if they have it. If they do
// not, a sign-in made in an earlier launch stays.
func share(file, link string) error {
	target, err := os.Readlink(link)
	if target == file && exists(file) || file == link || err != nil && !exists(file) {
		return nil
	}
	if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !exists(file) {
		return nil
	}
	return os.Symlink(file, link)
}
