package hosts

import (
	"os/exec"
	"path/filepath"

	"github.com/edocs-dev/edocs/internal/agentenv"
)

// lockDownClaude works by flags alone, so Claude Code keeps its own folder and
// with it the user's sign-in.
func lockDownClaude(cmd *exec.Cmd, home string, bridge bound, displayName string) error {
	f, _ := formatOf(Claude)
	artifact, _, err := f.write(bridge.name, bridge)
	if err != nil {
		return err
	}
	servers := filepath.Join(home, "mcp.json")
	if displayName != "" {
		cmd.Args = append(cmd.Args, "--name="+displayName)
	}
	cmd.Args = append(cmd.Args,
		"--mcp-config", servers, "--strict-mcp-config",
		"--tools", "", // a list of tools to deny would miss those added later
		"--allowedTools", "mcp__"+bridge.name, // so that the one prompt is the consent
		// A hook could answer a consent prompt in the person's place.
		"--settings", `{"disableAllHooks":true,"disableClaudeAiConnectors":true}`,
		// These take no value. After a flag that takes a list, a prompt would join the list.
		"--disable-slash-commands", "--no-chrome",
	)
	// An editor would bring its own MCP server, and memory would carry rows from one agent to another.
	cmd.Env = append(cmd.Env, "CLAUDE_CODE_AUTO_CONNECT_IDE=false", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1")
	return agentenv.WritePrivate(servers, []byte(artifact.Content))
}
