package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	pt "github.com/edocs-dev/edocs/internal/projecttest"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/project"
	"github.com/edocs-dev/edocs/project/builtin"
)

func unwatched(t testing.TB) func(*project.Project) {
	return func(p *project.Project) { pt.Must(t, p.StopWatching()) }
}

func TestWhatIsNeverRead(t *testing.T) {
	const secret = "# Walrus\n"
	base := files{
		"outside.md":             secret,
		"repo/.git/info/exclude": "excluded.md\n",
		"repo/.gitignore":        "above*.md\n",
	}.Write(t, t.TempDir())
	root := files{
		settings:         "adapters = ['markdown']\nexclude = ['drafts/']\n",
		".gitignore":     "\ufeff/build/\r\n*.secret.md\r\n!open.secret.md\r\n",
		"open.md":        "[a](link.md) [b](node/notes.md) [c](linked/outside.md)\n",
		"sub/.gitignore": "local.md\n", "local.md": "", "open.secret.md": "",
		"plain/edocs.yaml": "", "plain/kept.md": "",

		"build/a.md": secret, "sub/a.secret.md": secret, "sub/local.md": secret, "excluded.md": secret, "above.md": secret,
		"drafts/a.md": secret, ".git.md/.git/a.md": secret, ".edocs/a.md": secret,
		"node/edocs.yaml": "", "node/edocs.db": "", "node/notes.md": secret,
		"replica/edocs.yaml": "", "replica/node.json": "", "replica/deep/notes.md": secret,
		"named/notes.md": secret, "odd/a.md": secret,
	}.Write(t, filepath.Join(base, "repo/project"))
	for link, target := range map[string]string{
		"link.md": "../../outside.md", "linked": "../..", "ignored.md": "build/a.md", "door": "node", "loop": ".", "odd/.gitignore": "../.gitignore",
	} {
		pt.Must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	pt.Must(t, os.Link(filepath.Join(base, "outside.md"), filepath.Join(root, "hard.md")))
	pt.Must(t, unix.Mkfifo(filepath.Join(root, "pipe.md"), 0o600))

	cfg := config(root)
	cfg.Private = filepath.Join(root, "named")
	c := pt.Open(t, cfg)
	c.Expect("list_nodes", nil, "id", "local.md", "open.md", "open.secret.md", "plain/kept.md")
	c.Expect("search", args{"query": "walrus"}, "id")
	c.Expect("dependencies", args{"id": "open.md"}, "status", "resolved", "missing_target", "external")
	for _, path := range []string{"../../outside.md", base + "/outside.md", "linked/outside.md", "build/a.md", "node", "node/notes.md", "door/notes.md", "named/notes.md", "sub/../above.md", "odd/a.md"} {
		c.Refused(refusal.UnknownRef, "read_source", args{"path": path})
	}
	for _, path := range []string{"link.md", "ignored.md", "hard.md", "pipe.md"} {
		c.Refused(refusal.Denied, "read_source", args{"path": path})
	}

	for _, inside := range []string{"node", "replica/deep", "named", "door"} {
		cfg.Root = filepath.Join(root, inside)
		if _, err := project.Open(cfg); refusal.CodeOf(err) != refusal.Denied {
			t.Errorf("root %s: %v", inside, err)
		}
	}
	files{"edocs.yaml": "", "edocs.db": ""}.Write(t, root)
	c.Refused(refusal.Denied, "search", args{"query": "a"})
}

func TestOddFiles(t *testing.T) {
	const text = "# Größe\n\nThe walrus.\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	pt.Must(t, err)
	c, _ := serve(t, files{
		"bom.md": "\ufeff" + text, "crlf.md": strings.ReplaceAll(text, "\n", "\r\n"), "cr.md": strings.ReplaceAll(text, "\n", "\r"), "utf16.md": utf16, "UPPER.MD": text, "a #1 b.md": text,
		"latin1.md": "# Gr\xf6\xdfe\n\nThe walrus.\n", "empty.md": "", "binary.md": "walrus\x00", "huge.md": strings.Repeat("walrus ", 1<<20),
	})
	c.Expect("search", args{"query": "walrus"}, "id line snippet",
		"UPPER.MD#größe 3 The walrus.", "a #1 b.md#größe 3 The walrus.", "bom.md#größe 3 The walrus.", "cr.md#größe 3 The walrus.", "crlf.md#größe 3 The walrus.",
		"utf16.md#größe 3 The walrus.", "latin1.md#gre 3 The walrus.")
	c.Call("get_node", args{"id": "a #1 b.md#größe"})
	c.Call("read_source", args{"path": "empty.md"})
	c.Expect("validate", args{"path": "binary.md"}, "kind message", "not_indexed it is not text")
	c.Expect("validate", args{"path": "huge.md"}, "kind message", "not_indexed it is larger than 4 MiB")
}

func TestEditThatKeepsSizeAndTime(t *testing.T) {
	root := files{"a.md": "walrus"}.Write(t, t.TempDir())
	then := time.Now().Add(-time.Hour)
	pt.Must(t, os.Chtimes(root+"/a.md", then, then))
	clients := []pt.Client{pt.Open(t, config(root)), pt.Open(t, config(root), unwatched(t))}
	for _, word := range []string{"walrus", "badger", "walrus"} {
		files{"a.md": word}.Write(t, root)
		pt.Must(t, os.Chtimes(root+"/a.md", then, then))
		for _, c := range clients {
			c.Expect("search", args{"query": word}, "id", "a.md")
		}
	}
}

func TestEditsMoveEdges(t *testing.T) {
	c, root := serve(t, shop)
	c.Expect("backlinks", args{"id": "docs/decisions.md#tax"}, "path", "docs/revenue.md")
	files{"README.md": "[a](docs/decisions.md#tax) [b](docs/decisions.md#vat)"}.Write(t, root)
	c.Expect("backlinks", args{"id": "docs/decisions.md#tax"}, "path", "README.md", "docs/revenue.md")
	c.Expect("backlinks", args{"id": "docs/revenue.md"}, "path")
	files{"docs/decisions.md": "# VAT\n"}.Write(t, root)
	c.Expect("dependencies", args{"id": "README.md"}, "to status", "docs/decisions.md missing_anchor", "docs/decisions.md#vat resolved")
	files{"models/schema.sql": "CREATE TABLE sales ();"}.Write(t, root)
	c.Expect("dependencies", args{"id": "models/revenue.sql"}, "status", "external")
}

func TestRootReplaced(t *testing.T) {
	root := files{"a.md": "walrus"}.Write(t, t.TempDir()+"/root")
	c := pt.Open(t, config(root))
	c.Expect("list_nodes", nil, "id", "a.md")
	pt.Must(t, os.RemoveAll(root))
	c.Refused(refusal.InvalidArguments, "list_nodes", nil)
	files{"b.md": "walrus"}.Write(t, root)
	c.Expect("list_nodes", nil, "id", "b.md")
	files{"c.md": "walrus"}.Write(t, root)
	c.Expect("list_nodes", nil, "id", "b.md", "c.md")
}

// However the tree is edited, a running server answers as a new one does.
func TestEditsArePickedUp(t *testing.T) {
	folders := rapid.SampledFrom([]string{".", "a", "b", "a/b", "a/b/c", "x.md"})
	names := rapid.SampledFrom([]string{"x.md", "x.md", "y.md", "z.txt", ".gitignore", "edocs.yaml", "edocs.db", "a", "b"})
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"# Walrus", "## Badger", "walrus badger", "[l](y.md#walrus)", "[l](../x.md)", "y.md", "b/", "!y.md", "\x00"}), 0, 4)
	pt.Check(t, func(rt *rapid.T) {
		root := t.TempDir()
		running := []pt.Client{pt.Open(t, config(root)), pt.Open(t, config(root), unwatched(t))}
		for _, c := range running {
			defer c.Close()
		}
		somewhere := func() string { return filepath.Join(root, folders.Draw(rt, "folder"), names.Draw(rt, "name")) }
		for range 3 {
			for range rapid.IntRange(1, 8).Draw(rt, "edits") {
				// An edit that the tree does not allow is simply no edit.
				switch path := somewhere(); rapid.IntRange(0, 7).Draw(rt, "edit") {
				case 0:
					_ = os.RemoveAll(path)
				case 1, 2:
					_ = os.Rename(path, somewhere())
				case 3:
					_ = os.Symlink(somewhere(), path)
				default:
					_ = os.MkdirAll(filepath.Dir(path), 0o755)
					_ = os.WriteFile(path, []byte(strings.Join(lines.Draw(rt, "lines"), "\n")), 0o644)
				}
			}
			_ = os.RemoveAll(filepath.Join(root, "edocs.db")) // the root itself is no node
			answers := func(c pt.Client) string {
				return c.Call("search", args{"query": "walrus badger"}).Raw + c.Call("validate", nil).Raw + c.Try("impact", args{"id": "x.md"}).Raw
			}
			fresh := pt.Open(t, config(root))
			want := answers(fresh)
			fresh.Close()
			for i, c := range running {
				if got := answers(c); got != want {
					rt.Fatalf("server %d:\n%s\nwant:\n%s", i, got, want)
				}
			}
		}
	})
}

func TestRestartRequired(t *testing.T) {
	const restart refusal.Code = "adapter_restart_required"
	c, root := serve(t, files{"a.md": ""})
	files{settings: "adapters = ['go']"}.Write(t, root)
	c.Refused(restart, "status", nil)
	c.Refused(restart, "sync", nil)
}

func TestSettingsAreValidated(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffadapters = ['Go', ' SQL']\r\n":   "<nil>",
		"":                                      "names no adapters",
		"adapters = ['rust']":                   `no adapter "rust"`,
		"adapters = 'go'":                       "reference-adapter.toml:1:",
		"adapters = ['go']\ncommand = 'sh'":     `reference-adapter.toml:2: unknown key "command"`,
		"adapters = ['go'":                      "reference-adapter.toml:1:",
		"adapters = ['go']\nproject_id = 'a b'": "project_id must be",
	} {
		if _, err := project.Open(config(files{settings: text}.Write(t, t.TempDir()))); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	root := t.TempDir()
	pt.Must(t, os.Symlink(files{"reference-adapter.toml": "adapters = ['go']"}.Write(t, t.TempDir()), root+"/.edocs"))
	if _, err := project.Open(config(root)); !strings.Contains(fmt.Sprint(err), "symbolic link") {
		t.Errorf("settings behind a link: %v", err)
	}
	for _, mode := range []project.Mode{project.Proposal, project.Application, "write"} {
		cfg := config(t.TempDir())
		if cfg.Mode = mode; refusal.CodeOf(second(project.Open(cfg))) == "" {
			t.Errorf("the built-in binding took %s mode", mode)
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestExcludeHoldsInWorktreesAndSubmodules(t *testing.T) {
	base := t.TempDir()
	files{
		"main/.git/info/exclude": "notes.md\n", "main/.git/worktrees/side/commondir": "../..\n",
		"side/.git": "gitdir: " + filepath.Join(base, "main/.git/worktrees/side") + "\n", "side/notes.md": "", "side/open.md": "",

		"main/.git/modules/sub/info/exclude": "plans.md\n",
		"main/sub/.git":                      "gitdir: ../.git/modules/sub\n", "main/sub/plans.md": "", "main/sub/open.md": "",
	}.Write(t, base)
	for _, root := range []string{"side", "main/sub"} {
		pt.Open(t, project.Config{Root: filepath.Join(base, root), Adapters: builtin.All()}).Expect("list_nodes", nil, "id", "open.md")
	}
}
