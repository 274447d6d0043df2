package project

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const ignoreFile = ".gitignore"

// A rule is one line of a .gitignore.
type rule struct {
	glob        string
	base        string // the absolute folder of its file, ending in a slash
	anchored    bool   // matched against the path below base, not the last name
	foldersOnly bool
	negated     bool
}

// rules are in rising order of precedence.
type rules []rule

// gitToGlob bridges the dialects: git has no braces, and has POSIX classes.
var gitToGlob = strings.NewReplacer(
	`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
	"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z",
	"[:alnum:]", "a-zA-Z0-9", "[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t\r\n", "[:blank:]", " \t",
)

// parseRules reads the lines of an ignore file that lies in the folder base.
func parseRules(base, text string) rules {
	var parsed rules
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		glob := strings.TrimRight(line, " ")
		if escapes := len(glob) - len(strings.TrimRight(glob, `\`)); escapes%2 == 1 && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		r := rule{base: strings.TrimSuffix(base, "/") + "/"}
		glob, r.negated = strings.CutPrefix(glob, "!")
		glob, r.foldersOnly = strings.CutSuffix(glob, "/")
		r.anchored = strings.Contains(glob, "/")
		if strings.HasSuffix(glob, "/**") {
			glob += "/*" // what is inside the folder, and not the folder
		}
		if r.glob = gitToGlob.Replace(strings.TrimPrefix(glob, "/")); doublestar.ValidatePattern(r.glob) {
			parsed = append(parsed, r)
		}
	}
	return parsed
}

// ignore reports whether the rules ignore an absolute path below their bases.
// Whether a folder above it is ignored is for the caller to know.
func (rs rules) ignore(abs string, isFolder bool) bool {
	name := path.Base(abs)
	for _, r := range slices.Backward(rs) {
		subject := name
		if r.anchored {
			subject = strings.TrimPrefix(abs, r.base)
		}
		if (isFolder || !r.foldersOnly) && doublestar.MatchUnvalidated(r.glob, subject) {
			return !r.negated
		}
	}
	return false
}

// outerRules returns the rules that the enclosing repository lays on root: its
// info/exclude, and each .gitignore above root. A root that they ignore as a
// whole is no part of that repository, and gets none.
func outerRules(root string) rules {
	dirs := slices.Collect(ancestors(root))
	top := slices.IndexFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, ".git")) })
	if top < 0 {
		return nil
	}
	outer := parseRules(dirs[top], readText(filepath.Join(gitFolder(dirs[top]), "info", "exclude")))
	for i := top; i > 0; i-- {
		if outer = append(outer, parseRules(dirs[i], readText(filepath.Join(dirs[i], ignoreFile)))...); outer.ignore(dirs[i-1], true) {
			return nil
		}
	}
	return outer
}

// gitFolder returns where the repository of a work tree is. In a submodule or a
// linked worktree, .git is a file that says so (gitrepository-layout(5)).
func gitFolder(workTree string) string {
	follow := func(from, path string) string {
		if path = strings.TrimSpace(path); filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(from, path)
	}
	git := filepath.Join(workTree, ".git")
	if path, ok := strings.CutPrefix(readText(git), "gitdir:"); ok {
		git = follow(workTree, path)
	}
	return follow(git, readText(filepath.Join(git, "commondir")))
}

// readText returns "" for what is missing, as most such files are, or is no small regular file.
func readText(path string) string {
	if s := stampAt(path); !s.isRegular() || s.size > maxSettingsSize {
		return ""
	}
	data, _ := os.ReadFile(path)
	return string(decodeText(data))
}
