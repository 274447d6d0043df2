package ingest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/edocs-dev/edocs/internal/livefile"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// revision is part of every version. Raise it when the same file would now
// load differently, so that older copies are replaced.
const revision = 2

// A version is a source as it stood at one moment.
type version struct {
	Source Source
	Files  []stamp
}

// A stamp tells one state of a file from another without reading it.
type stamp struct {
	Path     string
	Size     int64
	Modified int64
	// A program can put Modified back, as cp -p and rsync do, but not these.
	Changed int64
	Inode   uint64
}

func currentVersion(source Source) (version, error) {
	v := version{Source: source}
	if !IsPattern(source.Path) {
		s, err := stampFile(source.Path)
		v.Files = []stamp{s}
		return v, explainFileError(err)
	}
	paths, err := expand(source.Path)
	if err != nil {
		return v, refusal.Invalid("%s is not a valid pattern", source.Path)
	}
	for _, path := range paths {
		s, err := stampFile(path)
		if errors.Is(err, errNotAFile) || hidden(path) || !Reads(path) {
			continue
		} else if err != nil {
			return v, explainFileError(err)
		}
		v.Files = append(v.Files, s)
	}
	if len(v.Files) == 0 {
		return v, refusal.Invalid("no data file matches %s", source.Path)
	}
	return v, nil
}

// expand is filepath.Glob, except that a folder which exists is taken as it is
// spelled, brackets and all.
func expand(pattern string) ([]string, error) {
	dir := filepath.Dir(pattern)
	for IsPattern(dir) {
		dir = filepath.Dir(dir)
	}
	return filepath.Glob(escapeGlob(dir) + pattern[len(dir):])
}

var errNotAFile = errors.New("not a regular file")

func explainFileError(err error) error {
	e, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	return refusal.New(refusal.Unavailable, "%s cannot be read: %v", e.Path, e.Err)
}

func stampFile(path string) (stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, err
	}
	if !info.Mode().IsRegular() {
		return stamp{}, &fs.PathError{Op: "stat", Path: path, Err: errNotAFile}
	}
	s := stamp{Path: path, Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = livefile.Identity(info)
	return s, nil
}

func (v version) current() bool {
	now, err := currentVersion(v.Source)
	return err == nil && slices.Equal(now.Files, v.Files)
}

func (v version) id() string { return digest([]any{revision, v}) }

const digestBytes = 12

func digest(value any) string {
	data, _ := json.Marshal(value) // of strings and numbers only
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:digestBytes])
}

func isDigest(name string) bool {
	sum, err := hex.DecodeString(name)
	return err == nil && len(sum) == digestBytes
}
