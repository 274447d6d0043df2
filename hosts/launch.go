package hosts

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// A Session is a host running as one agent, with the bridge as its only tools.
type Session struct {
	Host        Host // Claude or Codex
	Executable  string
	Agent       Agent    // it may consent in the terminal: the model has no tool that reads files
	DisplayName string   // titles the session, where the host has titles
	Args        []string // passed to the host after ours, so they can undo them
}

// Find returns the path of a host that can be launched.
func Find(host Host) (string, error) {
	if host != Claude && host != Codex {
		return "", refusal.Invalid("%q cannot be launched", host).WithHint("Launch claude or codex. For another host, use `edocs configure`.")
	}
	path, err := exec.LookPath(string(host))
	if err != nil {
		return "", refusal.New(refusal.Unavailable, "%s is not installed: it is not on the PATH", host)
	}
	return path, nil
}

// Launch runs a session on this process's terminal, in a fresh empty folder,
// and returns when the host or ctx ends. The user's own configuration is not changed.
func Launch(ctx context.Context, s Session) error {
	program, err := Find(s.Host)
	if err != nil {
		return err
	}
	env, err := s.Agent.environment()
	if err != nil {
		return err
	}
	bridge := bound{Server: Server{Command: s.Executable, Args: []string{"bridge"}, Env: env}, name: "edocs", asksConsent: true}
	f, _ := formatOf(s.Host)
	if err := f.check(bridge.Server); err != nil {
		return err
	}
	home, err := s.home()
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp(home, "work-")
	if err != nil {
		return err
	}
	defer os.Remove(work) // if the user let the host save files there, they stay

	cmd := exec.CommandContext(ctx, program)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = work, os.Stdin, os.Stdout, os.Stderr
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "EDOCS_") })
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	if s.Host == Codex {
		err = lockDownCodex(cmd, home, bridge)
	} else {
		err = lockDownClaude(cmd, home, bridge, s.DisplayName)
	}
	if err != nil {
		return err
	}
	cmd.Args = append(cmd.Args, s.Args...)
	if err := cmd.Run(); ctx.Err() == nil {
		return err
	}
	return nil
}

// home returns the folder for this agent's generated configuration. It lasts,
// so that a host finds its earlier conversations. It is not under /tmp, where
// another user could leave instructions for the host in a folder above it.
func (s Session) home() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	agent := sha256.Sum256([]byte(s.Agent.ID + "\x00" + s.Agent.Env["EDOCS_AGENT_KEY_FILE"]))
	home := filepath.Join(cache, "edocs-launch", fmt.Sprintf("%s-%x", s.Host, agent[:6]))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(home)
}
