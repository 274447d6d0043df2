package project

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"io"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/edocs-dev/edocs/internal/refusal"
)

const (
	launcherVersion = 1
	module          = "github.com/edocs-dev/edocs"
)

// A Launcher binds a project to the one executable that is its adapter.
type Launcher struct {
	Version        int      `json:"version"`
	ProjectID      string   `json:"project_id"`
	Root           string   `json:"root"` // canonical
	Adapter        Identity `json:"adapter"`
	DescriptorHash string   `json:"descriptor_hash"`
	Executable     string   `json:"executable"` // absolute, inside Root
	ExecutableHash string   `json:"executable_hash"`
}

// NewLauncher reads the descriptor of the project at root, and checks the
// adapter that it declares without running it: a regular, executable file
// inside the root, reached through no link, and built on this module.
func NewLauncher(root string) (Launcher, error) {
	root, err := canonicalRoot(root)
	if err != nil {
		return Launcher{}, err
	}
	files, err := readSettings(root)
	if err != nil {
		return Launcher{}, err
	}
	d, err := files.parseDescriptor()
	if err != nil {
		return Launcher{}, err
	}
	hash, err := hashAdapter(root, d.Adapter.Executable)
	if err != nil {
		return Launcher{}, refusal.Invalid("the adapter %s cannot be used: %v", d.Adapter.Executable, err)
	}
	return Launcher{
		Version: launcherVersion, ProjectID: d.ProjectID, Root: root, Adapter: d.Adapter.Identity,
		DescriptorHash: digest(files.descriptor),
		Executable:     filepath.Join(root, d.Adapter.Executable), ExecutableHash: hash,
	}, nil
}

// Check returns an error unless everything that l binds is still as it was.
func (l Launcher) Check() error {
	now, err := NewLauncher(l.Root)
	if err == nil && now != l {
		return refusal.New(refusal.Denied, "the project or its adapter has changed since the launcher was made")
	}
	return err
}

func hashAdapter(root, executable string) (string, error) {
	dir, err := openFolder(root, path.Dir(executable))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	f, stamp, err := dir.openFile(path.Base(executable))
	if err != nil {
		return "", err
	}
	defer f.Close()
	if stamp.mode&0o111 == 0 {
		return "", errors.New("it is not executable")
	}
	info, err := buildinfo.Read(f)
	if err != nil || info.Main.Path != module && !slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == module }) {
		return "", errors.New("it is not a Go program built on " + module + "/project")
	}
	h := sha256.New()
	_, err = io.Copy(h, f)
	return formatHash([sha256.Size]byte(h.Sum(nil))), err
}

// checkRunning refuses unless the running program is the declared adapter. Any
// program can claim an identity; only that file may change the project.
func (s *setup) checkRunning(self string) error {
	l, err := NewLauncher(s.Root)
	if err == nil && stampAt(l.Executable).id != stampAt(self).id {
		return refusal.New(refusal.Denied, "only %s, the adapter that the project declares, may offer %s mode", s.executable, s.Policy.Mode)
	}
	return err
}
