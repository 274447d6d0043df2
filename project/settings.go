package project

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/edocs-dev/edocs/internal/refusal"
)

const (
	settingsFolder = ".edocs"
	referencePath  = settingsFolder + "/reference-adapter.toml"
	descriptorPath = settingsFolder + "/project.toml"

	descriptorVersion = 1
)

// settings holds the bytes of the project's two settings files; nil if absent.
type settings struct {
	reference, descriptor []byte
}

func readSettings(root string) (s settings, err error) {
	for path, data := range map[string]*[]byte{referencePath: &s.reference, descriptorPath: &s.descriptor} {
		if *data, err = readFile(root, path, maxSettingsSize); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, refusal.Invalid("%s cannot be read: %v", path, err)
		}
	}
	return s, nil
}

func (s settings) hash() string {
	return digest(fmt.Appendf(nil, "%t %q %t %q", s.reference != nil, s.reference, s.descriptor != nil, s.descriptor))
}

// decodeSettings reads TOML strictly, and gives the line of a mistake.
func decodeSettings(path string, data []byte, v any) error {
	err := toml.NewDecoder(bytes.NewReader(decodeText(data))).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return refusal.Invalid("%s:%d: unknown key %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return refusal.Invalid("%s:%d: %v", path, line, bad)
	}
	if err != nil {
		return refusal.Invalid("%s: %v", path, err)
	}
	return nil
}

func checkName(path, key, value string) error {
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`).MatchString(value) || len(value) > 64 {
		return refusal.Invalid("%s: %s must be 1 to 64 letters, digits, dots, dashes or underscores, not %q", path, key, value)
	}
	return nil
}

// A descriptor is the file in which a project declares its own adapter.
type descriptor struct {
	Version   int      `toml:"version"`
	ProjectID string   `toml:"project_id"`
	Exclude   []string `toml:"exclude"`
	Adapter   struct {
		Identity
		Executable string `toml:"executable"`
	} `toml:"adapter"`
	Changes struct {
		Writer  string `toml:"writer"`
		Applier string `toml:"applier"`
	} `toml:"changes"`
}

func (s settings) parseDescriptor() (d descriptor, err error) {
	if s.descriptor == nil {
		return d, refusal.Invalid("the project declares no adapter of its own: it has no %s", descriptorPath)
	}
	if err := decodeSettings(descriptorPath, s.descriptor, &d); err != nil {
		return d, err
	}
	if d.Version != descriptorVersion {
		return d, refusal.Invalid("%s: version must be %d", descriptorPath, descriptorVersion)
	}
	written := d.Adapter.Executable
	if d.Adapter.Executable = path.Clean(written); !fs.ValidPath(d.Adapter.Executable) || d.Adapter.Executable == "." {
		return d, refusal.Invalid("%s: adapter.executable must be a relative path inside the project, not %q", descriptorPath, written)
	}
	return d, errors.Join(
		checkName(descriptorPath, "project_id", d.ProjectID),
		checkName(descriptorPath, "adapter.id", d.Adapter.ID),
		checkName(descriptorPath, "adapter.version", d.Adapter.Version),
	)
}
