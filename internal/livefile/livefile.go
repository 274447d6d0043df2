// Package livefile keeps up with a file that is edited while the program runs.
//
// It looks at the file each time it is asked, at the price of one stat, so there
// is no moment after an edit in which the old content still answers.
package livefile

import (
	"bytes"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// clockTick is the coarsest step of a file system's clock. Two writes within
// one can leave the same time and size, so until it passes the text is compared.
const clockTick = 2 * time.Second

// A File is the last good content of a file. It is safe for concurrent use.
type File[T any] struct {
	path  string
	read  func(path string) ([]byte, error)
	parse func(last *T, text []byte) (*T, error)
	warn  func(error)

	mu   sync.Mutex // held while reading
	last atomic.Pointer[reading[T]]
}

// A reading is the file at one moment.
type reading[T any] struct {
	info    fs.FileInfo // nil if there was no file
	settled bool
	text    []byte // nil if it could not be read
	good    *T
	problem error // why text is not good
}

// Follow reads the file at path with read, such as [os.ReadFile], and parses it.
// parse is also given the last good content, or nil. If a later version cannot
// be used, warn is told once, and the last good one stays in force.
func Follow[T any](path string, read func(string) ([]byte, error), parse func(last *T, text []byte) (*T, error), warn func(error)) (*File[T], error) {
	f := &File[T]{path: path, read: read, parse: parse, warn: warn}
	r := f.reread(&reading[T]{})
	f.last.Store(r)
	return f, r.problem
}

// Current returns the last good content. The pointer is the same until the
// file changes.
func (f *File[T]) Current() *T { return f.current().good }

// Problem says why the file as it now stands is not in force, or is nil.
func (f *File[T]) Problem() error { return f.current().problem }

func (f *File[T]) current() *reading[T] {
	if r := f.last.Load(); r.settled && Same(r.info, f.stat()) {
		return r
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.last.Load()
	r := f.reread(last)
	if r.problem != nil && (last.problem == nil || last.problem.Error() != r.problem.Error()) {
		f.warn(r.problem)
	}
	f.last.Store(r)
	return r
}

func (f *File[T]) reread(last *reading[T]) *reading[T] {
	r := &reading[T]{info: f.stat(), good: last.good}
	text, err := f.read(f.path)
	if err != nil {
		r.problem = err // and not settled: the cause may lie outside the file
		return r
	}
	r.text, r.settled = text, Settled(r.info)
	if last.good != nil && last.text != nil && bytes.Equal(text, last.text) {
		r.problem = last.problem
		return r
	}
	next, err := f.parse(last.good, text)
	if r.problem = err; err == nil {
		r.good = next
	}
	return r
}

func (f *File[T]) stat() fs.FileInfo {
	info, _ := os.Stat(f.path) // reading the file reports the cause
	return info
}

// Settled reports whether any later change to a file is sure to alter its info,
// which is nil for a file that is missing.
func Settled(info fs.FileInfo) bool {
	return info == nil || time.Since(changed(info)).Abs() > clockTick
}

// Same reports whether two infos, either of which may be nil, show no change.
// The time of modification is not enough, since `cp -p` and the like set it.
func Same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && changed(a).Equal(changed(b))
}

func changed(info fs.FileInfo) time.Time {
	nanoseconds, _ := Identity(info)
	return time.Unix(0, nanoseconds)
}
