package config

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"
)

const heading = `# What each role may see. Whatever is not listed is denied, and edits apply at once.
#   allow: the value              mask: its first two characters, in the select list only
#   hash:  a stable pseudonym     rows: a condition, such as region = $region
# "edocs policy show" prints the outcome; "edocs policy review" lists new and doubtful columns.`

// Edit changes the file in dir, creating both if need be. Processes take turns,
// each seeing what the one before wrote, and a reader sees the old file or the
// new. Nothing is written if change fails or leaves the file invalid.
func Edit(ctx context.Context, dir string, change func(*Editor) error) error {
	target, unlock, err := Lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()

	path := filepath.Join(dir, FileName)
	text, err := read(path)
	if err != nil {
		return err
	}
	e := &Editor{}
	if e.Config, err = parse(dir, text); err != nil {
		return err
	}
	if e.doc, err = parseYAML(path, text); err != nil {
		return err
	}
	if text == nil {
		e.doc.HeadComment = heading
	}
	keepBlankLines(e.doc, strings.Split(string(text), "\n"))
	if err := change(e); err != nil || !e.changed {
		return err
	}
	return save(dir, target, e.doc)
}

// save puts doc at target in one step, unless it is invalid. It keeps the file's mode.
func save(dir, target string, doc *yaml.Node) error {
	text, err := encode(doc)
	if err != nil {
		return err
	}
	if _, err := parse(dir, text); err != nil {
		return err
	}
	return renameio.WriteFile(target, text, 0o600, renameio.WithTempDir(filepath.Dir(target)))
}

// Lock keeps every process from [Edit] until unlock is called. It returns where
// the file really is: replicas share one by a link, and the lock is beside that.
func Lock(ctx context.Context, dir string) (target string, unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	path := filepath.Join(dir, FileName)
	if target, err = filepath.EvalSymlinks(path); errors.Is(err, fs.ErrNotExist) {
		target = path
	} else if err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(filepath.Dir(target), "."+FileName+".lock"))
	// Where the lock cannot be made the file cannot be replaced, and an edit may yet change nothing.
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return "", nil, err
	}
	return target, func() { lock.Close() }, nil
}

// keepBlankLines marks the keys that follow an empty line, which the parser drops.
func keepBlankLines(n *yaml.Node, lines []string) {
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0 && i > 0 && i%2 == 0 {
			above := child.Line - 2
			if child.HeadComment != "" {
				above -= strings.Count(child.HeadComment, "\n") + 1
			}
			if above >= 0 && above < len(lines) && strings.TrimSpace(lines[above]) == "" && !endsInBlank(n.Content[i-2], n.Content[i-1]) {
				child.HeadComment = "\n" + child.HeadComment
			}
		}
		keepBlankLines(child, lines)
	}
}

// endsInBlank reports whether the encoder itself puts an empty line after an entry.
func endsInBlank(key, value *yaml.Node) bool {
	if key.FootComment != "" || value.FootComment != "" || strings.HasSuffix(value.Value, "\n\n") {
		return true
	}
	last := len(value.Content) - 1
	return last >= 0 && endsInBlank(value.Content[max(last-1, 0)], value.Content[last])
}

func encode(doc *yaml.Node) ([]byte, error) {
	var buf bytes.Buffer
	enc := yaml.NewEncoder(&buf)
	enc.SetIndent(2)
	err := errors.Join(enc.Encode(doc), enc.Close())
	return indentedBlank.ReplaceAll(buf.Bytes(), nil), err
}

var indentedBlank = regexp.MustCompile(`(?m)^ +$`)

// An Editor makes the changes of one [Edit].
type Editor struct {
	Config *Config // as it was before the changes

	doc     *yaml.Node
	changed bool
}

// AddSource adds a source under a name that no other has. A URL is written as
// it is: see [Address.Template].
func (e *Editor) AddSource(name string, s Source) error {
	s.File, s.Folder = escape(s.File), escape(s.Folder)
	n := e.at(yaml.MappingNode, "sources", name)
	if err := n.Encode(s); err != nil {
		return err
	}
	n.Style = yaml.FlowStyle
	return nil
}

// A Decision is the access that a role is to have to a column.
type Decision struct {
	Column string
	Access Access
	Doubt  string // why the owner should look at it; "" means settled
}

// Decide sets a role's access to columns of a table, adding the role and the
// table if need be. table is the key in the file, as it is spelt there.
func (e *Editor) Decide(role, table string, decisions ...Decision) {
	policy := e.at(yaml.MappingNode, "roles", role, "tables", table)
	decided := make(map[string]Access, len(decisions))
	for _, d := range decisions {
		decided[Fold(d.Column)] = d.Access
	}
	for _, access := range Accesses {
		list := e.child(policy, string(access), yaml.SequenceNode)
		listed := map[string]bool{}
		list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool {
			name := nameOf(item)
			listed[name] = true
			moved := decided[name] != "" && decided[name] != access
			if moved {
				e.unshare(item)
				keepComments(policy, item)
			}
			return moved
		})
		for _, d := range decisions {
			if d.Access == access && !listed[Fold(d.Column)] {
				list.Content = append(list.Content, scalar(escape(d.Column)))
			}
		}
		dropIfEmpty(policy, string(access))
	}

	review := e.child(policy, "review", yaml.MappingNode)
	var kept []*yaml.Node
	for pair := range slices.Chunk(review.Content, 2) {
		if decided[Fold(pair[0].Value)] == "" {
			kept = append(kept, pair...)
		} else {
			keepComments(policy, pair...)
		}
	}
	for _, d := range decisions {
		if d.Doubt != "" {
			kept = append(kept, scalar(d.Column), scalar(escape(d.Doubt)))
		}
	}
	review.Content = kept
	dropIfEmpty(policy, "review")
}

// nameOf returns the folded name of the column that an item of a list stands for.
func nameOf(item *yaml.Node) string {
	if item.Kind == yaml.AliasNode {
		item = item.Alias
	}
	name, _ := expand(item.Value) // the file has been checked
	return Fold(name)
}
