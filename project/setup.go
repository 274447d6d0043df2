package project

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/version"
)

const (
	defaultTokenBudget = 25000
	minTokenBudget     = 1000
)

// An Identity names the program that indexes a project.
type Identity struct {
	ID      string `json:"id" toml:"id"`
	Version string `json:"version" toml:"version"`
}

// A Description says which project is served, by what, and under which policy.
type Description struct {
	ProjectID       string   `json:"project_id"`
	Root            string   `json:"-"` // canonical; a model is told only its fingerprint
	RootFingerprint string   `json:"root_fingerprint"`
	Adapter         Identity `json:"adapter"`
	SourceHash      string   `json:"source_hash"` // of every indexed file's path and bytes
	Binding         Binding  `json:"binding"`
	Policy          Policy   `json:"policy"`
}

// A Binding says how a server is tied to its project.
type Binding struct {
	Server            string   `json:"server"`
	AdapterMode       string   `json:"adapter_mode"` // "reference", or "project" for a project's own adapter
	Languages         []string `json:"languages"`
	ConfigurationHash string   `json:"configuration_hash"`
}

// A Policy is what a server may do.
type Policy struct {
	Mode        Mode `json:"capability_mode"`
	NoAST       bool `json:"no_ast"`
	TokenBudget int  `json:"token_budget"`
}

// A setup is a Config joined with the project's own settings. It does not
// change while the server runs.
type setup struct {
	Description
	adapters   []Adapter
	exclude    []string
	private    string
	executable string // of a project's own adapter, relative to the root
}

func newSetup(cfg Config) (*setup, error) {
	root, err := canonicalRoot(cfg.Root)
	if err != nil {
		return nil, err
	}
	s := &setup{private: cfg.Private}
	s.Root, s.RootFingerprint = root, digest([]byte(root))
	if err := s.checkRoot(); err != nil {
		return nil, err
	}
	s.Policy = Policy{cfg.mode(), cfg.NoAST, max(cmp.Or(cfg.TokenBudget, defaultTokenBudget), minTokenBudget)}
	if !slices.Contains([]Mode{Read, Proposal, Application}, s.Policy.Mode) {
		return nil, refusal.Invalid("%q is not a capability mode", cfg.Mode).WithHint("Use --capability-mode read.")
	}
	files, err := readSettings(root)
	if err != nil {
		return nil, err
	}
	s.Binding = Binding{Server: serverName, ConfigurationHash: files.hash()}
	if cfg.Identity == (Identity{}) {
		err = s.bindReference(cfg, files)
	} else {
		err = s.bindOwn(cfg, files)
	}
	for _, a := range s.adapters {
		s.Binding.Languages = append(s.Binding.Languages, a.Language())
	}
	return s, err
}

// bindReference sets up the built-in binding.
func (s *setup) bindReference(cfg Config, files settings) error {
	if files.descriptor != nil {
		return refusal.New(refusal.Unsupported, "this project has its own adapter, declared in %s", descriptorPath).
			WithHint("Generate its host configuration with the Go API: hosts.Configure with a hosts.Project binding, from github.com/edocs-dev/edocs/hosts.")
	}
	if s.Policy.Mode != Read {
		return refusal.New(refusal.Unsupported, "the built-in binding accepts only read mode, not %s", s.Policy.Mode).
			WithHint("Use --capability-mode read. Other modes need an adapter of the project's own.")
	}
	var picked struct {
		ProjectID string   `toml:"project_id"`
		Adapters  []string `toml:"adapters"`
		Exclude   []string `toml:"exclude"`
	}
	if files.reference == nil {
		picked.Adapters = []string{"markdown"}
	} else if err := decodeSettings(referencePath, files.reference, &picked); err != nil {
		return err
	}
	var known []string
	for _, a := range cfg.Adapters {
		known = append(known, a.Language())
	}
	hint := fmt.Sprintf(`Write adapters = ["markdown", …] with any of: %s.`, strings.Join(known, ", "))
	if len(picked.Adapters) == 0 {
		return refusal.Invalid("%s names no adapters", referencePath).WithHint("%s", hint)
	}
	for i, name := range picked.Adapters {
		picked.Adapters[i] = strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(known, picked.Adapters[i]) {
			return refusal.Invalid("%s: there is no adapter %q", referencePath, name).WithHint("%s", hint)
		}
	}
	s.adapters = slices.DeleteFunc(slices.Clone(cfg.Adapters), func(a Adapter) bool {
		return !slices.Contains(picked.Adapters, a.Language())
	})
	s.ProjectID, s.exclude = cmp.Or(picked.ProjectID, filepath.Base(s.Root)), picked.Exclude
	s.Adapter, s.Binding.AdapterMode = Identity{"edocs.reference", version.String()}, "reference"
	if picked.ProjectID == "" {
		return nil
	}
	return checkName(referencePath, "project_id", picked.ProjectID)
}

// bindOwn sets up a project's own adapter.
func (s *setup) bindOwn(cfg Config, files settings) error {
	d, err := files.parseDescriptor()
	if err != nil {
		return err
	}
	if d.Adapter.Identity != cfg.Identity {
		return refusal.New(refusal.Denied, "%s declares the adapter %s %s, and this is %s %s",
			descriptorPath, d.Adapter.ID, d.Adapter.Version, cfg.Identity.ID, cfg.Identity.Version)
	}
	for _, role := range []struct {
		key, declared string
		needed        bool
	}{
		{"writer", d.Changes.Writer, s.Policy.Mode != Read},
		{"applier", d.Changes.Applier, s.Policy.Mode == Application},
	} {
		if role.needed && role.declared != cfg.Identity.ID {
			return refusal.New(refusal.Denied, "%s mode needs the project to declare this adapter as its %s", s.Policy.Mode, role.key).
				WithHint("Set %s = %q under [changes] in %s.", role.key, cfg.Identity.ID, descriptorPath)
		}
	}
	s.ProjectID, s.Adapter, s.Binding.AdapterMode = d.ProjectID, cfg.Identity, "project"
	s.adapters, s.exclude, s.executable = cfg.Adapters, d.Exclude, d.Adapter.Executable
	return nil
}

// adapterFor returns the adapter that takes the file at path, if any.
func (s *setup) adapterFor(path string) (Adapter, Kind) {
	for _, a := range s.adapters {
		if kind := a.Kind(path); kind != "" {
			return a, kind
		}
	}
	return nil, ""
}

func canonicalRoot(root string) (string, error) {
	if root == "" {
		return "", refusal.Invalid("no project root was named").WithHint("Name the project's folder with --project-root.")
	}
	abs, err := filepath.Abs(root)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if err != nil {
		return "", refusal.Invalid("the project root %s cannot be opened: %v", root, err)
	}
	return abs, nil
}

// checkRoot refuses a root that is no folder, or is in a node's private one.
func (s *setup) checkRoot() error {
	if !stampAt(s.Root).isFolder() {
		return refusal.Invalid("the project root %s is not a folder", s.Root)
	}
	private := stampAt(s.private).id
	for dir := range ancestors(s.Root) {
		if stampAt(dir).id == private || isNodeFolder(func(name string) bool { return exists(filepath.Join(dir, name)) }) {
			return refusal.New(refusal.Denied, "the project root is in a node's private folder").
				WithHint("Keep the project and the node in separate folders.")
		}
	}
	return nil
}

func digest(data []byte) string { return formatHash(sha256.Sum256(data)) }

func formatHash(sum [sha256.Size]byte) string { return fmt.Sprintf("sha256:%x", sum) }
