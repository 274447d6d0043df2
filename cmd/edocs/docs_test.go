package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite the command reference")

const referencePath = "../../docs/cli.md"

func TestTheReferenceIsCurrent(t *testing.T) {
	root := rootCommand()
	var b strings.Builder
	fmt.Fprintf(&b, "# Command reference\n\nResults go to standard output and logs to standard error. A failure prints `error:` and, where it helps, `hint:`, and\n"+
		"exits non-zero. Commands that change a node take effect at once while it runs.\n\n"+
		"A node's folder is made by `serve`, `restore`, `query`, `policy show`, `policy review`, `agent allow`, and each `add` but `rule add`.\n"+
		"The other commands on a node refuse a folder that is not there. Every command takes:\n\n```text\n%s```\n", root.PersistentFlags().FlagUsagesWrapped(120))
	var describe func(*cobra.Command, string)
	describe = func(cmd *cobra.Command, heading string) {
		fmt.Fprintf(&b, "\n%s `%s`\n\n%s.\n", heading, strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Short)
		if flags := cmd.NonInheritedFlags().FlagUsagesWrapped(120); flags != "" {
			fmt.Fprintf(&b, "\n```text\n%s```\n", flags)
		}
		for _, sub := range cmd.Commands() {
			describe(sub, "###")
		}
	}
	for _, cmd := range root.Commands() {
		describe(cmd, "##")
	}
	if *update {
		if err := os.WriteFile(referencePath, []byte(b.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(referencePath); string(got) != b.String() {
		t.Error("docs/cli.md is out of date; run: go test ./cmd/edocs -run Reference -update")
	}
}

var (
	// A mention is in backquotes, or starts a line of an example.
	mention  = regexp.MustCompile("(?m)(?:`|^)edocs ((?:\\\\\n|[^`\n#|>&])+)")
	longFlag = regexp.MustCompile(`(?:^|[ \[])--([a-z][a-z-]*)`)
	// A pointer names a function, and the file to read it in.
	pointer = regexp.MustCompile("`(?:\\w+\\.)?(\\w+)` in `([\\w/]+\\.go)`")
	link    = regexp.MustCompile(`\]\(([^):#]+)[^):]*\)`)
)

// The integration tests run the examples. This covers the commands in the prose too.
func TestTheManualNamesOnlyWhatExists(t *testing.T) {
	top, _ := filepath.Glob("../../*.md")
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range slices.Concat(top, pages) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range mention.FindAllStringSubmatch(string(text), -1) {
			line, _, _ := strings.Cut(m[1], " -- ")
			root := rootCommand()
			root.InitDefaultCompletionCmd()
			cmd, _, err := root.Find(strings.Fields(line))
			if err != nil {
				t.Errorf("%s: edocs %s: %v", page, line, err)
				continue
			}
			for _, name := range longFlag.FindAllStringSubmatch(line, -1) {
				if cmd.Flag(name[1]) == nil && name[1] != "help" {
					t.Errorf("%s: %s has no flag --%s", page, cmd.CommandPath(), name[1])
				}
			}
		}
		for _, m := range pointer.FindAllStringSubmatch(string(text), -1) {
			if source, _ := os.ReadFile("../../" + m[2]); !regexp.MustCompile(`(?m)^func (\(.*?\) )?` + m[1] + `\(`).Match(source) {
				t.Errorf("%s: %s has no function %s", page, m[2], m[1])
			}
		}
		for _, m := range link.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), m[1])); err != nil {
				t.Errorf("%s links to %s, which is not there", page, m[1])
			}
		}
	}
}
