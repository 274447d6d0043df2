package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/edocs-dev/edocs/hosts"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/project"
)

type configureFlags struct {
	output, name, agent, role, url string
	attrs                          []string
	project                        project.Config
}

// bindingFlags lists the flags that each binding takes.
var bindingFlags = map[string][]string{
	"bridge":    {"agent"},
	"proxy":     {"agent"},
	"analytics": {"role", "attr", "url"},
	"project":   {"project-root", "capability-mode", "no-ast"},
}

func (c *cli) configureCommand() *cobra.Command {
	var f configureFlags
	cmd := &cobra.Command{
		Use:   "configure HOST BINDING [SOURCE...]",
		Short: "Print or publish the configuration that connects a coding agent",
		Long: `Prints a host's configuration for one of eDocs' MCP servers, and on standard
error the host's own command for adding it.

Hosts:    codex, claude, claude-desktop, openclaw, cursor, vscode
Bindings: bridge, proxy   --agent NAME
          analytics       SOURCE... [--role R] [--attr k=v], or --url URL
          project         --project-root DIR [--no-ast]`,
		Example: `  edocs configure codex analytics sales.csv
  edocs configure claude bridge --agent assistant
  edocs configure vscode project --project-root . --output .vscode/mcp.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkConfigureUsage(cmd, args); err != nil {
				return err
			}
			r := hosts.Request{Host: hosts.Host(args[0]), Name: f.name}
			var err error
			if r.Executable, err = installedPath(); err != nil && f.url == "" {
				return err
			}
			if r.Binding, err = c.binding(cmd.Context(), args[1], args[2:], f); err != nil {
				return err
			}
			plan, err := hosts.Configure(r)
			if err != nil {
				return err
			}
			return c.deliver(plan, f.output)
		},
	}
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "create this `file`; one that holds anything else is never changed")
	cmd.Flags().StringVar(&f.name, "name", "", "the server's `name` in the host")
	cmd.Flags().StringVar(&f.agent, "agent", "", "the `name` of an agent of this node")
	cmd.Flags().StringVar(&f.role, "role", "", "the `role` that queries run under (default analyst)")
	cmd.Flags().StringArrayVar(&f.attrs, "attr", nil, "an attribute for the role's row policy, as `name=value`")
	cmd.Flags().StringVar(&f.url, "url", "", "the `address` of a remote node or gateway")
	addProjectFlags(cmd, &f.project)
	return cmd
}

func checkConfigureUsage(cmd *cobra.Command, args []string) (err error) {
	bad := func(format string, values ...any) error {
		return refusal.Invalid(format, values...).WithHint("See `edocs configure --help`.")
	}
	switch {
	case len(args) < 2:
		return bad("name a host and a binding")
	case !slices.Contains(hosts.All(), hosts.Host(args[0])):
		return bad("%q is not a host; the hosts are %s", args[0], strings.Trim(fmt.Sprint(hosts.All()), "[]"))
	case bindingFlags[args[1]] == nil:
		return bad("%q is not a binding", args[1])
	case len(args) > 2 && args[1] != "analytics":
		return bad("the %s binding takes no source", args[1])
	case cmd.Flags().Changed("url") && (len(args) > 2 || cmd.Flags().Changed("role") || cmd.Flags().Changed("attr")):
		return bad("a remote server decides its own sources and roles, so --url takes neither")
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(append([]string{"dir", "json", "output", "name"}, bindingFlags[args[1]]...), flag.Name) {
			err = bad("the %s binding takes no --%s", args[1], flag.Name)
		}
	})
	return err
}

func (c *cli) binding(ctx context.Context, kind string, sources []string, f configureFlags) (hosts.Binding, error) {
	switch {
	case kind == "project":
		return hosts.Project(c.builtinProject(f.project)), nil
	case f.url != "":
		return hosts.Remote{URL: f.url}, nil
	case kind == "analytics":
		attrs, err := catalog.ParseAttributes(f.attrs)
		if err != nil {
			return nil, err
		}
		dir, err := c.dir()
		return hosts.Analytics{Dir: dir, Sources: sources, Role: f.role, Attributes: attrs}, err
	case f.agent == "":
		return nil, refusal.Invalid("the %s binding needs --agent NAME", kind).WithHint("Enrol one with `edocs agent add NAME`.")
	}
	dir, err := c.nodeDir(ctx)
	if err != nil {
		return nil, err
	}
	agent, err := findAgent(ctx, dir, f.agent)
	if kind == "proxy" {
		return hosts.Proxy(hostAgent(agent)), err
	}
	return hosts.Bridge(hostAgent(agent)), err
}

// deliver prints a plan, or publishes it at output.
func (c *cli) deliver(plan *hosts.Plan, output string) (err error) {
	if output == "" {
		if c.json {
			return c.print(plan, nil)
		}
		fmt.Print(plan.Artifact.Content)
		fmt.Fprintf(os.Stderr, "\nThat belongs in %s.\n", plan.Artifact.Usual)
		if plan.AddCommand != "" {
			fmt.Fprintf(os.Stderr, "To have the host add it, run:\n\n  %s\n", plan.AddCommand)
		}
		return nil
	}
	published := struct {
		*hosts.Plan
		Output  string `json:"output"`
		Created bool   `json:"created"`
	}{Plan: plan}
	if published.Output, err = filepath.Abs(output); err != nil {
		return err
	}
	if published.Created, err = plan.Publish(published.Output); err != nil {
		return err
	}
	return c.print(published, func(w io.Writer) {
		if published.Created {
			row(w, "Wrote "+published.Output+".")
		} else {
			row(w, published.Output+" is up to date.")
		}
	})
}

// installedPath returns the path by which a host can start this binary later.
func installedPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(self, "/go-build") {
		return "", refusal.Invalid("`go run` made this binary, and it will not be there when the host looks for it").
			WithHint("Install it with `go install ./cmd/edocs`, and run that.")
	}
	// The path that was typed may be a link that a package manager keeps current.
	if typed, err := exec.LookPath(os.Args[0]); err == nil {
		if target, _ := filepath.EvalSymlinks(typed); filepath.IsAbs(typed) && target == self {
			return typed, nil
		}
	}
	return self, nil
}
