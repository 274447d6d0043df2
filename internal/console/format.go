package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"reflect"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/dataflow"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/random"
	"github.com/edocs-dev/edocs/internal/web"
)

var funcs = template.FuncMap{
	"address":    func(path string, pairs ...any) string { return address(path, nil, texts(pairs)...) },
	"ago":        ago,
	"attributes": attributeLines,
	"confirm":    newConfirmation,
	"count":      humanize.Comma,
	"detail":     detail,
	"document":   documentPath,
	"graph":      graphPath,
	"hosts":      hostNames,
	"members":    members,
	"plural":     plural,
	"provider":   dataflow.NodeProvider,
	"sentence":   web.Sentence,
	"shorten":    shorten,
	"visible":    func(text any) string { return visible(fmt.Sprint(text)) },
}

func texts(values []any) (all []string) {
	for _, v := range values {
		all = append(all, fmt.Sprint(v))
	}
	return all
}

func count(n int) string { return humanize.Comma(int64(n)) }

// plural writes a number of things. The number is of any signed integer type.
func plural(n any, thing string) string {
	number := reflect.ValueOf(n).Int()
	if number != 1 {
		thing += "s"
	}
	return humanize.Comma(number) + " " + thing
}

func ago(t time.Time) string {
	if time.Since(t).Abs() < time.Minute {
		return "just now"
	}
	return humanize.Time(t)
}

func shorten(most int, text string) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return fmt.Sprintf("%.*s…", most, text)
}

var invisible = regexp.MustCompile(`[\p{Cf}\p{Zl}\p{Zp}\x00-\x08\x0b-\x1f\x7f-\x9f]`)

// visible spells out the characters by which an agent's text could hide or reorder what an owner reads.
func visible(text string) string {
	return invisible.ReplaceAllStringFunc(text, func(s string) string { return fmt.Sprintf(`\u%04x`, []rune(s)[0]) })
}

func hostNames(servers []aauth.ServerID) string {
	names := make([]string, len(servers))
	for i, id := range servers {
		names[i] = dataflow.NodeProvider(id)
	}
	return strings.Join(names, ", ")
}

func documentPath(d dataflow.Document) string { return "/documents/" + d.Provider + "/" + d.ID }

func graphPath(sentinel aauth.ServerID, d dataflow.Document) string {
	return address("/sentinel", nil, "doc", d.String(), "sentinel", string(sentinel))
}

// nameOf tells a document from others of the same title, in a picker.
func nameOf(e protocol.Entry) string {
	if e.Produced == nil {
		return fmt.Sprintf("%s (%s/%s)", shorten(60, e.Title), e.Document.Provider, e.Document.ID)
	}
	return fmt.Sprintf("%s, by %s, held by %s", e.Document.ID, e.Produced.Function.ID, e.Holder)
}

// members returns each argument's JSON, so that "1" and 1 stay apart and no number is rounded.
func members(args dataflow.Arguments) map[string]string {
	var object map[string]json.RawMessage
	_ = json.Unmarshal([]byte(args), &object) // no text is no arguments
	all := make(map[string]string, len(object))
	for name, value := range object {
		all[visible(name)] = visible(string(value))
	}
	return all
}

// detail lays out the JSON of a log's entry to be read. An export has all of a long one.
func detail(object json.RawMessage) string {
	var indented bytes.Buffer
	if json.Indent(&indented, object, "", "  ") != nil {
		indented.Write(object)
	}
	return visible(shorten(4000, indented.String()))
}

// A confirmation is a button that asks before it posts an action on Subject.
type confirmation struct {
	ID, Label, Action, Subject string
	Question, Consequence      string
}

func newConfirmation(label, action string, subject any, question, consequence string) confirmation {
	return confirmation{random.ID("ask"), label, action, fmt.Sprint(subject), question, consequence}
}

func attributeLines(attributes map[string]string) string {
	return catalog.FormatAttributes(attributes, "\n")
}
