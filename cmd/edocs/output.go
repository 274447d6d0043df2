package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// print writes a command's result: v with --json, else what text writes, with
// its tab-separated cells aligned.
func (c *cli) print(v any, text func(w io.Writer)) error {
	if c.json {
		enc := json.NewEncoder(os.Stdout)
		enc.SetEscapeHTML(false)
		enc.SetIndent("", "  ")
		return enc.Encode(v)
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	text(w)
	return w.Flush()
}

// row writes one line of a table. Cells may hold other people's text, which
// must not steer the terminal.
func row(w io.Writer, cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(w, strings.Join(texts, "\t"))
}

// say writes one line, which may hold other people's text.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, printable(fmt.Sprintf(format, args...)))
}

// warnOf prints problems that do not stop a command.
func warnOf(problems []*refusal.Error) {
	for _, problem := range problems {
		fmt.Fprintln(os.Stderr, "warning:", printable(problem.Message))
		if problem.Hint != "" {
			fmt.Fprintln(os.Stderr, "hint:", printable(problem.Hint))
		}
	}
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, s)
}

// when writes a time for a table.
func when(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Local().Format("2006-01-02 15:04")
}

func hostsOf(servers []aauth.ServerID) string {
	names := make([]string, len(servers))
	for i, id := range servers {
		names[i] = id.Host()
	}
	return strings.Join(names, ", ")
}

// either picks the words for a cell or a sentence.
func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
