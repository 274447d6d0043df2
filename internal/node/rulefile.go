package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/edocs-dev/edocs/internal/controller"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
)

// A RuleFile holds a node's rules, oldest first. It leaves out what changes by
// use, so that it differs only when the rules do.
type RuleFile struct {
	Rules []RuleSpec `json:"rules"`
}

// Write writes the file as indented JSON.
func (f RuleFile) Write(w io.Writer) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(f)
}

// ReadRuleFile reads a file of rules. A misspelt or repeated member is an error,
// since leaving it out would change whom a rule lets through.
func ReadRuleFile(r io.Reader) (f RuleFile, err error) {
	var text bytes.Buffer
	dec := json.NewDecoder(io.TeeReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), &text))
	dec.DisallowUnknownFields()
	if err = dec.Decode(&f); err == nil && (f.Rules == nil || dec.More()) {
		err = errors.New(`it must be one object with the member "rules"`)
	}
	if err == nil {
		err = checkNoRepeats(json.NewDecoder(&text))
	}
	if err != nil {
		return f, refusal.Invalid("the file of rules cannot be read: %v", err).WithHint("`edocs rule export` shows the format.")
	}
	return f, nil
}

// checkNoRepeats reads one valid JSON value, and fails if an object in it has a
// member twice. Decoding would keep the last.
func checkNoRepeats(dec *json.Decoder) error {
	dec.UseNumber()
	opening, err := dec.Token()
	if _, nested := opening.(json.Delim); !nested {
		return err
	}
	seen := map[json.Token]bool{}
	for dec.More() {
		if opening == json.Delim('{') {
			name, _ := dec.Token()
			if seen[name] {
				return fmt.Errorf("%q is given twice in one object", name)
			}
			seen[name] = true
		}
		if err := checkNoRepeats(dec); err != nil {
			return err
		}
	}
	_, err = dec.Token()
	return err
}

// ExportRules returns all the rules.
func (n *Node) ExportRules(ctx context.Context, _ None) (RuleFile, error) {
	rules, err := n.Controller.Rules(ctx, store.Page{})
	file := RuleFile{Rules: make([]RuleSpec, len(rules))}
	for i, r := range rules {
		file.Rules[i] = SpecOf(r.Rule)
	}
	return file, err
}

// An Import applies a file of rules.
type Import struct {
	RuleFile
	Prune  bool `json:"prune,omitempty"`   // remove the rules that are not in it
	DryRun bool `json:"dry_run,omitempty"` // change nothing
}

// Imported says what an import did, or would do.
type Imported struct {
	Added     []Draft  `json:"added"`
	Changed   []Draft  `json:"changed"`
	Removed   []string `json:"removed"`
	Unchanged int      `json:"unchanged"`
}

// ImportRules saves the rules of a file by their ids: all of them, or none.
func (n *Node) ImportRules(ctx context.Context, req Import) (Imported, error) {
	done := Imported{Added: []Draft{}, Changed: []Draft{}, Removed: []string{}}
	present, err := n.Controller.Rules(ctx, store.Page{})
	if err != nil {
		return done, err
	}
	before := map[string]RuleSpec{}
	for _, r := range present {
		before[r.ID] = SpecOf(r.Rule)
	}

	drafter, inFile := n.newDrafter(), map[string]bool{}
	var drafts []Draft
	for i, spec := range req.Rules {
		if spec.ID == "" || inFile[spec.ID] {
			return done, refusal.Invalid("rule %d of the file needs an id of its own", i+1).WithHint("An id is any name, such as \"bob-reads-staff\". It lets a second import find the rule.")
		}
		inFile[spec.ID] = true
		d, err := drafter.draft(ctx, spec)
		if err != nil {
			return done, fmt.Errorf("rule %s: %w", spec.ID, err)
		}
		switch old, known := before[spec.ID]; {
		case !known:
			done.Added = append(done.Added, d)
		case !sameJSON(old, SpecOf(d.Rule.Rule)):
			done.Changed = append(done.Changed, d)
		default:
			done.Unchanged++
			continue
		}
		drafts = append(drafts, d)
	}
	for _, r := range present {
		if req.Prune && !inFile[r.ID] {
			done.Removed = append(done.Removed, r.ID)
		}
	}
	if req.DryRun {
		return done, nil
	}
	return done, n.applyDrafts(ctx, drafts, controller.Change{Remove: done.Removed})
}

func sameJSON(a, b RuleSpec) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}
