package hosts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// Publish writes the plan's artifact to a new file, in one step. A file that
// already holds exactly that is left as it is, and created is false. Any other
// file is refused, and so is a plan whose sources or binding have changed since
// it was made.
func (p *Plan) Publish(path string) (created bool, err error) {
	if p.Artifact.Format == urlFormat {
		return false, refusal.New(refusal.Unsupported, "%s takes a remote server in its settings, and from no file", p.Host).
			WithHint("Leave out --output, and enter the address under %s.", p.Artifact.Usual)
	}
	if _, err := os.Lstat(path); err == nil {
		return false, errors.Join(p.checkCurrent(), p.checkMatch(path))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return false, err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".edocs-")
	if err != nil {
		return false, err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(p.Artifact.Content)
	if err := errors.Join(err, temp.Sync(), temp.Close(), p.checkCurrent()); err != nil {
		return false, err
	}
	// A rename would replace a file that has appeared meanwhile; a link fails.
	if err = os.Link(temp.Name(), path); errors.Is(err, fs.ErrExist) {
		return false, p.checkMatch(path)
	}
	return err == nil, err
}

func (p *Plan) checkCurrent() error {
	now, err := Configure(p.request)
	if err == nil && hashOf(now) != hashOf(p) {
		return refusal.New(refusal.Denied, "the binding or its sources changed while the configuration was being made, so nothing was written").
			WithHint("Run the command again.")
	}
	return err
}

func (p *Plan) checkMatch(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return refusal.Invalid("%s exists, and is not a regular file", path)
	}
	if info.Size() == int64(len(p.Artifact.Content)) {
		if content, err := os.ReadFile(path); err != nil || string(content) == p.Artifact.Content {
			return err
		}
	}
	return refusal.New(refusal.Denied, "%s already holds something else, and is never merged or replaced", path).
		WithHint("Leave out --output, and add what is printed to the file; or remove the file first.")
}
