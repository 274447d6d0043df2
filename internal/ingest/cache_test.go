package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/edocs-dev/edocs/internal/ingest"
)

type fixture struct {
	*testing.T
	cache *ingest.Cache
	dir   string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return fixture{t, &ingest.Cache{Dir: filepath.Join(t.TempDir(), "cache [1]")}, filepath.Join(t.TempDir(), "data [2]")}
}

func (f fixture) write(name, content string) string { return write(f.T, f.dir, name, content) }

func (f fixture) load(name string) *ingest.Database {
	f.Helper()
	d, err := f.cache.Load(f.Context(), ingest.Source{Path: filepath.Join(f.dir, name)})
	if err != nil {
		f.Fatal(err)
	}
	return d
}

func (f fixture) wantRows(d *ingest.Database, want ...string) {
	f.Helper()
	if got := rowsOf(f.T, d, d.Tables[0]); !slices.Equal(got, want) {
		f.Errorf("rows are %q, want %q", got, want)
	}
}

// copies lists what the cache holds, other than its locks and manifests.
func (f fixture) copies() (paths []string) {
	_ = filepath.WalkDir(f.cache.Dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, ".lock") && !strings.HasSuffix(path, ".json") {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func stat(t *testing.T, path string) os.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return info
}

func TestAnUnchangedFileIsNotLoadedAgain(t *testing.T) {
	f := newFixture(t)
	f.write("t.csv", "n\n1\n")
	first := f.load("t.csv")
	before := stat(t, first.Path)
	f.cache = &ingest.Cache{Dir: f.cache.Dir}
	if second := f.load("t.csv"); !os.SameFile(before, stat(t, second.Path)) || first.Stale() {
		t.Error("it was loaded again")
	}
	if mode := stat(t, f.cache.Dir).Mode().Perm(); mode != 0o700 {
		t.Errorf("the cache has mode %o", mode)
	}
}

func TestAChangeIsNoticedThoughSizeAndTimeStay(t *testing.T) {
	f := newFixture(t)
	path := f.write("t.csv", "n\n1\n")
	first, modified := f.load("t.csv"), stat(t, path).ModTime()
	f.write("t.csv", "n\n2\n")
	if err := os.Chtimes(path, modified, modified); err != nil {
		t.Fatal(err)
	}
	if !first.Stale() {
		t.Error("it is not stale")
	}
	second := f.load("t.csv")
	f.wantRows(second, "2")
	if got := f.copies(); !slices.Equal(got, []string{second.Path}) {
		t.Errorf("the cache holds %q", got)
	}
}

func TestADeletedCopyIsMadeAgain(t *testing.T) {
	f := newFixture(t)
	f.write("t.csv", "n\n1\n")
	d := f.load("t.csv")
	if err := os.Remove(d.Path); err != nil || !d.Stale() {
		t.Fatalf("stale = %v, %v", d.Stale(), err)
	}
	f.wantRows(f.load("t.csv"), "1")
}

func TestAMendedFileLoads(t *testing.T) {
	f := newFixture(t)
	source := ingest.Source{Path: f.write("t.csv", "a,b\n1,2\n1,secret,3\n")}
	for range 2 {
		d, err := f.cache.Load(t.Context(), source)
		if (outcome{refused: "line 3"}).check(t, d, err); strings.Contains(err.Error(), "secret") {
			t.Errorf("%q quotes a cell", err)
		}
	}
	f.write("t.csv", "a,b\n1,2\n")
	f.wantRows(f.load("t.csv"), "1|2")
}

func TestSweepDeletesCopiesOfFilesThatAreGone(t *testing.T) {
	f := newFixture(t)
	f.write("kept.csv", "n\n1\n")
	gone := f.write("gone.csv", "n\n1\n")
	kept, _ := f.load("kept.csv"), f.load("gone.csv")
	if err := errors.Join(os.Remove(gone), f.cache.Sweep(t.Context())); err != nil {
		t.Fatal(err)
	}
	if got := f.copies(); !slices.Equal(got, []string{kept.Path}) {
		t.Errorf("the cache holds %q", got)
	}
}

func TestLoadsAtOnceShareOneCopyAndIgnoreTheOwnersLock(t *testing.T) {
	f := newFixture(t)
	source := ingest.Source{Path: f.write("t.csv", "n\n1\n")}
	lock := flock.New(source.Path)
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	var loads sync.WaitGroup
	copies := make([]os.FileInfo, 4)
	for i := range copies {
		loads.Go(func() {
			d, err := (&ingest.Cache{Dir: f.cache.Dir}).Load(t.Context(), source)
			if err == nil {
				copies[i], err = os.Stat(d.Path)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	loads.Wait()
	if slices.ContainsFunc(copies, func(info os.FileInfo) bool { return !os.SameFile(info, copies[0]) }) {
		t.Error("the file was loaded more than once")
	}
	if entries, _ := os.ReadDir(f.dir); len(entries) != 1 {
		t.Errorf("the owner's folder holds %v", entries)
	}
}

func TestAWaitingLoadReportsProgressAndCanBeCancelled(t *testing.T) {
	f := newFixture(t)
	f.write("t.csv", "n\n1\n")
	lock := flock.New(filepath.Dir(f.load("t.csv").Path) + ".lock") // as another process would hold it
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	source := ingest.Source{Path: f.write("t.csv", "n\n22\n")}
	ctx, cancel := context.WithCancel(t.Context())
	var reports []ingest.Progress
	waiting := &ingest.Cache{Dir: f.cache.Dir, Progress: func(p ingest.Progress) {
		reports = append(reports, p)
		cancel()
	}}
	if _, err := waiting.Load(ctx, source); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if len(reports) < 2 || reports[0].Done == 1 || reports[len(reports)-1] != (ingest.Progress{Path: source.Path, Done: 1}) {
		t.Errorf("reports are %v", reports)
	}
	lock.Close()
	f.wantRows(f.load("t.csv"), "22")
}

func TestAPatternMakesOneTable(t *testing.T) {
	f := newFixture(t)
	f.write("sales_1.csv", "id,n\n1,2\n")
	f.write("sales_2.csv", "id,n\n2,3\n")
	d := f.load("sales_*.csv")
	if f.wantRows(d, "1|2", "2|3"); d.Tables[0].Name != "sales" {
		t.Errorf("the table is called %s", d.Tables[0].Name)
	}
	f.write("sales_3.csv", "Title\nN;extra;ID\n2.5;x;3\n")
	f.write("sales_4.csv", "")
	if !d.Stale() {
		t.Error("a new file was not noticed")
	}
	outcome{
		columns: "id BIGINT, n DECIMAL(18,1), extra VARCHAR",
		rows:    list("1|2.0|∅", "2|3.0|∅", "3|2.5|x"),
		notes:   list("title", "extra: Some of the files"),
	}.check(t, f.load("sales_*.csv"), nil)

	f.write("sales_5.jsonl", "{}")
	for pattern, refused := range map[string]string{"sales_*": "different kinds", "none*.csv": "no data file"} {
		d, err := f.cache.Load(t.Context(), ingest.Source{Path: filepath.Join(f.dir, pattern)})
		outcome{refused: refused}.check(t, d, err)
	}
}

func TestAFolderListsItsDataFiles(t *testing.T) {
	f := newFixture(t)
	for _, name := range list("Sales 2026 [final].CSV", "b.parquet", "log.jsonl.gz", "Zürich.xlsx", "~$Zürich.xlsx", ".hidden.csv", "README.txt", "package.json", "sub.csv/c.csv") {
		f.write(name, "")
	}
	paths, err := ingest.Folder(f.dir)
	var names []string
	for _, path := range paths {
		names = append(names, ingest.TableName(path))
	}
	if want := "[sales_2026__final_ zürich b log]"; fmt.Sprint(names) != want || err != nil {
		t.Errorf("got %v, %v; want %s", names, err, want)
	}
}
