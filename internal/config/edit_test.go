package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/edocs-dev/edocs/internal/config"
)

func decide(t testing.TB, dir string, decisions ...config.Decision) error {
	return config.Edit(t.Context(), dir, func(e *config.Editor) error {
		e.Decide("analyst", "orders", decisions...)
		return nil
	})
}

func textOf(t testing.TB, dir string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, config.FileName))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

const commented = `# Reviewed in March.

sources:
  shop: {url: "postgres://reader:${SHOP_PASSWORD}@db/shop"} # the replica

# Who sees what.
roles:
  analyst:
    tables:
      orders:
        allow:
          - id # the key
          - region # asked for by Carol
        mask: [name] # never in full
        rows: region = $region

      other: {allow: [a]}
# The end.
`

func TestEditKeepsComments(t *testing.T) {
	t.Setenv("SHOP_PASSWORD", "hunter2")
	dir := folderWith(t, commented)
	for range 2 {
		if err := decide(t, dir, config.Decision{Column: "REGION", Access: config.Hash}, config.Decision{Column: "name", Access: config.Deny}); err != nil {
			t.Fatal(err)
		}
	}
	want := strings.NewReplacer(
		"          - region # asked for by Carol\n", "",
		"        allow:\n", "        # asked for by Carol\n        allow:\n",
		"mask: [name]", "mask: []",
		"$region\n", "$region\n        hash: [REGION]\n        deny: [name]\n",
	).Replace(commented)
	if got := textOf(t, dir); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

const shared = `
roles:
  analyst:
    tables:
      orders: &policy
        allow: &columns [id]
  intern:
    tables:
      orders: *policy
      other: {allow: *columns}
`

func TestEditDoesNotReachThroughAnAlias(t *testing.T) {
	dir := folderWith(t, shared)
	if err := decide(t, dir, config.Decision{Column: "pay", Access: config.Allow}); err != nil {
		t.Fatal(err)
	}
	roles := load(t, dir).Roles
	got := fmt.Sprint(roles["analyst"].Tables["orders"].Allow, roles["intern"].Tables["orders"].Allow, roles["intern"].Tables["other"].Allow)
	if got != "[id pay] [id] [id]" {
		t.Errorf("got %s in\n%s", got, textOf(t, dir))
	}
}

// A column's name comes from someone else's file, and must stay a name.
func TestAnyNameSurvivesAnEdit(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	dir := t.TempDir()
	pieces := rapid.SampledFrom([]string{"$", "{", "}", "${SECRET}", "null", "~", "*", "&", "!", "#", " ", ":", ",", "]", "'", `"`, "\n", "\t", "<<", "é", "0", "-", "?", "\u2028", "\x00"})
	rapid.Check(t, func(rt *rapid.T) {
		name := strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(rt, "name"), "")
		write(t, dir, "")
		if err := decide(t, dir, config.Decision{Column: name, Access: config.Mask, Doubt: "unsure"}); err != nil {
			rt.Fatal(err)
		}
		if got := load(t, dir).Roles["analyst"].Tables["orders"]; !slices.Equal(got.Mask, []string{name}) || got.Review[name] != "unsure" {
			rt.Fatalf("got %q", got)
		}
	})
}

// Each edit opens the lock anew, so goroutines contend as processes do.
func TestEditsAtOnceLoseNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			if err := decide(t, dir, config.Decision{Column: fmt.Sprint("c", i), Access: config.Allow}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if got := load(t, dir).Roles["analyst"].Tables["orders"].Allow; len(got) != 16 {
		t.Errorf("got %v", got)
	}
}

func TestEditsThroughLinksAtOnceLoseNothing(t *testing.T) {
	shared := folderWith(t, "")
	var wg sync.WaitGroup
	for i := range 16 {
		replica := t.TempDir()
		if err := os.Symlink(filepath.Join(shared, config.FileName), filepath.Join(replica, config.FileName)); err != nil {
			t.Fatal(err)
		}
		wg.Go(func() {
			if err := decide(t, replica, config.Decision{Column: fmt.Sprint("c", i), Access: config.Allow}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if got := load(t, shared).Roles["analyst"].Tables["orders"].Allow; len(got) != 16 {
		t.Errorf("got %v", got)
	}
}

func TestEditLeavesABrokenFileAlone(t *testing.T) {
	dir := folderWith(t, "rolse: {}")
	if err := decide(t, dir, config.Decision{Column: "a", Access: config.Allow}); err == nil || textOf(t, dir) != "rolse: {}" {
		t.Errorf("got %v and %q", err, textOf(t, dir))
	}
}

func TestEditWritesThroughALink(t *testing.T) {
	kept, dir := folderWith(t, "# in git\n"), t.TempDir()
	if err := os.Symlink(filepath.Join(kept, config.FileName), filepath.Join(dir, config.FileName)); err != nil {
		t.Fatal(err)
	}
	if err := decide(t, dir, config.Decision{Column: "a", Access: config.Allow}); err != nil {
		t.Fatal(err)
	}
	if got := textOf(t, kept); !strings.HasPrefix(got, "# in git\n") || !strings.Contains(got, "allow: [a]") {
		t.Errorf("got %q", got)
	}
}

func TestAFileOfCommentsFromWindowsKeepsThem(t *testing.T) {
	for _, text := range []string{"\xef\xbb\xbf# ok", "\xff\xfe#\x00 \x00o\x00k\x00"} {
		dir := t.TempDir()
		write(t, dir, text)
		if err := decide(t, dir, config.Decision{Column: "id", Access: config.Allow}); err != nil || !strings.HasPrefix(textOf(t, dir), "# ok\n") {
			t.Errorf("%q became %q, %v", text, textOf(t, dir), err)
		}
	}
}
