package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/hosts"
	"github.com/edocs-dev/edocs/internal/demo"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/tmux"
)

func (c *cli) demoCommand() *cobra.Command {
	var once bool
	var port int
	var clients demoClients
	cmd := &cobra.Command{
		Use: "demo [-- HOST_ARGS]", Short: "Start several nodes afresh, play a story on them, and stay up", Args: argsBeforeDash(0),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := clients.check(args); err != nil {
				return err
			}
			if err := setUpLog(slog.LevelWarn); err != nil { // the story is the output
				return err
			}
			dir, err := c.demoDir()
			if err != nil {
				return err
			}
			if err := c.tellStory(cmd.Context(), dir, port); err != nil || once {
				return err
			}
			// The story ends with a revocation, which cannot be undone.
			return withDemo(cmd.Context(), dir, port, func(d *demo.Demo) error {
				if err := errors.Join(d.Play(cmd.Context(), false, func(demo.Step) {}), d.LeaveNote()); err != nil {
					return err
				}
				if clients.wanted() {
					fmt.Fprintf(os.Stderr, "\n%s\n\n", consoleLink(d))
					return clients.run(cmd.Context(), d, args)
				}
				return c.stayUp(cmd.Context(), d)
			})
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "exit after the story, with a failure if a step went wrong")
	cmd.Flags().IntVar(&port, "port", 8720, "the loopback `port` of all the nodes; 0 means any")
	clients.addFlags(cmd)
	return cmd
}

// demoDir never follows EDOCS_DIR, which is a real node's.
func (c *cli) demoDir() (string, error) {
	if c.dirFlag != "" {
		return filepath.Abs(c.dirFlag)
	}
	return demo.DefaultDir()
}

func withDemo(ctx context.Context, dir string, port int, fn func(*demo.Demo) error) error {
	d, err := demo.Start(ctx, dir, port)
	if err != nil {
		return err
	}
	if err = d.Seed(ctx); err == nil {
		err = fn(d)
	}
	return errors.Join(err, d.Close())
}

func (c *cli) tellStory(ctx context.Context, dir string, port int) error {
	var steps []demo.Step
	err := withDemo(ctx, dir, port, func(d *demo.Demo) error {
		return d.Play(ctx, true, func(step demo.Step) {
			if !c.json {
				if len(steps) == 0 || steps[len(steps)-1].Act != step.Act {
					fmt.Printf("\n%s\n", step.Act)
				}
				fmt.Printf("  %s\n    → %s\n", step.Asked, step.Outcome)
			}
			steps = append(steps, step)
		})
	})
	if err != nil {
		return err
	}
	return c.print(steps, func(io.Writer) {})
}

func consoleLink(d *demo.Demo) string {
	return "Open their consoles with this link, and give it to no agent:\n  " + d.ConsoleURL
}

func (c *cli) stayUp(ctx context.Context, d *demo.Demo) error {
	up := struct {
		Dir     string                    `json:"dir"`
		Nodes   map[string]aauth.ServerID `json:"nodes"`
		Gateway string                    `json:"gateway"`
		Console string                    `json:"console"`
	}{d.Dir, d.IDs, d.GatewayURL, d.ConsoleURL}
	if err := c.print(up, func(w io.Writer) {
		alice := d.Folder("alice")
		fmt.Fprintf(w, "\nThe nodes are up again, as they were just before Alice revoked her document.\n\n%s\n\nOr try:\n", consoleLink(d))
		row(w, "  edocs launch claude producer", "be an agent (or codex; or carol, bob, mallory, dave)")
		row(w, fmt.Sprintf("  edocs request list --dir %q", alice), "see what Alice has denied")
		row(w, fmt.Sprintf("  edocs lineage Employees --dir %q", alice), "see who holds what came from her")
		row(w, "  codex mcp add edocs --url "+d.GatewayURL, "connect through the gateway, to the workspace "+demo.Warehouse+" (open its console first)")
	}); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Press Ctrl-C to stop.")
	<-ctx.Done()
	return nil
}

// demoClients is the hosts that `edocs demo` is asked to start.
type demoClients struct {
	host  string
	tiled bool
}

func (f *demoClients) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.host, "client", "", "start this `host`, claude or codex, as Producer; the demo ends with it")
	cmd.Flags().BoolVar(&f.tiled, "tmux", false, "start Producer, Carol and Bob side by side (in Claude Code, unless --client says otherwise)")
	cmd.MarkFlagsMutuallyExclusive("once", "client")
	cmd.MarkFlagsMutuallyExclusive("once", "tmux")
}

func (f *demoClients) wanted() bool { return f.host != "" || f.tiled }

// check fails before the demo has started, if run would fail for want of a program.
func (f *demoClients) check(args []string) (err error) {
	if !f.wanted() {
		if len(args) > 0 {
			return refusal.Invalid("the arguments after -- are for a host, and there is no --client or --tmux")
		}
		return nil
	}
	f.host = cmp.Or(f.host, string(hosts.Claude))
	if _, err = hosts.Find(hosts.Host(f.host)); err == nil && f.tiled {
		_, err = tmux.Find()
	}
	return err
}

func (f *demoClients) run(ctx context.Context, d *demo.Demo, args []string) error {
	if !f.tiled {
		return launch(ctx, d.Folder(demo.Shared), hosts.Host(f.host), node.NewAgent{Name: "producer"}, args)
	}
	var panes []tmux.Pane
	for _, title := range []string{"Producer", "Carol", "Bob"} {
		command := []string{d.Executable, "launch", f.host, strings.ToLower(title), "--dir", d.Folder(demo.Shared), "--"}
		panes = append(panes, tmux.Pane{Title: title, Command: append(command, args...)})
	}
	return tmux.Tile(ctx, panes)
}
