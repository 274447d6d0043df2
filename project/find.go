package project

import (
	"cmp"
	"path"
	"strings"

	"github.com/edocs-dev/edocs/internal/refusal"
)

const maxPathSize = 4096

// find returns the place with an id, which is a path and perhaps #anchor. What
// is ignored, private or outside the root gets the answer of what does not exist.
func (x *index) find(id string) (place, error) {
	if e := x.entryAt(id); e != nil {
		return placeOf(e), nil
	}
	for i, c := range id { // a path may hold a # too
		if c != '#' || i > maxPathSize {
			continue
		}
		if e := x.entryAt(id[:i]); e != nil && e.source != nil {
			if n := e.source.anchored(id[i+1:]); n != nil {
				return place{e, n}, nil
			}
			return place{}, refusal.New(refusal.UnknownRef, "%s has no part %q", e.path, clip(id[i+1:])).WithHint("project_outline lists its parts.")
		}
	}
	return place{}, refusal.New(refusal.UnknownRef, "%q is not in the project", clip(id)).
		WithHint("Use an id from project_search or project_list_nodes. Paths are relative to the root, and ignored files are not served.")
}

func (x *index) entryAt(p string) *entry {
	if p = path.Clean(p); within(p, x.Root) {
		p = path.Join(".", strings.TrimPrefix(p, x.Root))
	}
	if e := x.entries[p]; e != nil && !e.private {
		return e
	}
	return nil
}

// findText is find for a tool that needs the text.
func (x *index) findText(id string) (*node, error) {
	p, err := x.find(id)
	switch {
	case err != nil || p.node != nil:
		return p.node, err
	case p.entry.kind == Folder:
		return nil, refusal.Invalid("%s is a folder", p.entry.path).WithHint("project_outline lists what is in it.")
	}
	return nil, refusal.New(refusal.Denied, "%s is not indexed: %s", p.entry.path, cmp.Or(p.entry.skipped, "none of the project's adapters takes it"))
}

// filter is the arguments that narrow a list of nodes.
type filter struct {
	Path string `json:"path,omitempty" jsonschema:"only this file, or what is below this folder"`
	Kind Kind   `json:"kind,omitempty" jsonschema:"only this kind: document, section, file or symbol"`
}

// scope returns the clean form of a path argument; empty means the root.
func (x *index) scope(p string) (string, error) {
	found, err := x.find(p)
	if err != nil {
		return "", err
	}
	return found.entry.path, nil
}

// keep returns the test that a filter stands for, or nil if all nodes pass.
func (x *index) keep(f filter) (func(*node) bool, error) {
	if f == (filter{}) {
		return nil, nil
	}
	if f.Kind != "" && f.Kind != Document && f.Kind != Section && f.Kind != File && f.Kind != Symbol {
		return nil, refusal.Invalid("%q is not a kind to select", clip(string(f.Kind))).WithHint("Use document, section, file or symbol.")
	}
	under, err := x.scope(f.Path)
	return func(n *node) bool { return (f.Kind == "" || n.kind == f.Kind) && within(n.path, under) }, err
}
