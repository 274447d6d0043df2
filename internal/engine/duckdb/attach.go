package duckdb

import (
	"context"
	"io/fs"
	"os"
	"syscall"

	"github.com/edocs-dev/edocs/internal/livefile"
)

// An attached file keeps its blocks in memory, and its statements prepared.
type attached struct {
	readers  int
	fleeting bool
	lease    *lease // of a shared file
}

// enter makes a file readable until leave is called.
func (in *instance) enter(c *conn, f use) error {
	a := in.attached[f.catalog()]
	if a != nil && a.readers == 0 && a.lease != nil && !a.lease.resume() {
		if err := in.drop(c, f); err != nil {
			return err
		}
		a = nil
	}
	if a == nil {
		a = &attached{}
		if f.Shared {
			a.lease = newLease(f.Path)
		}
		if err := c.exec(context.Background(), "ATTACH "+literal(f.Path)+" AS "+f.catalog()+" (TYPE duckdb, READ_ONLY)"); err != nil {
			a.lease.close()
			return err
		}
		in.attached[f.catalog()] = a
	}
	a.readers, a.fleeting = a.readers+1, f.Fleeting
	return nil
}

func (in *instance) leave(c *conn, f use) {
	a := in.attached[f.catalog()]
	if a.readers--; a.readers == 0 && (a.fleeting || a.lease != nil && !a.lease.pause()) {
		_ = in.drop(c, f) // it is tried again at the file's next use
	}
}

// drop detaches a file that has no reader.
func (in *instance) drop(c *conn, f use) error {
	c.statements.Purge() // a prepared statement keeps its files open
	for _, other := range in.idle {
		other.statements.Purge()
	}
	if err := c.exec(context.Background(), "DETACH "+f.catalog()); err != nil {
		return err
	}
	in.attached[f.catalog()].lease.close()
	delete(in.attached, f.catalog())
	in.drops++
	return nil
}

// A lease lets a file stay attached between queries without locking its owner out.
// DuckDB's lock is a POSIX one, which belongs to the process, so it can be given up
// and taken again through another descriptor. What DuckDB remembers of the file
// still holds if neither the file nor its write-ahead log has changed meanwhile.
type lease struct {
	path      string
	file      *os.File // nil if it could not be opened, which ATTACH reports
	data, log fs.FileInfo
	settled   bool
}

// newLease comes before ATTACH, so that a change between the two is seen.
func newLease(path string) *lease {
	l := &lease{path: path}
	l.data, l.log = l.stat()
	l.settled = livefile.Settled(l.data) && livefile.Settled(l.log)
	l.file, _ = os.Open(path)
	return l
}

func (l *lease) stat() (data, log fs.FileInfo) {
	data, _ = os.Stat(l.path)
	log, _ = os.Stat(l.path + ".wal")
	return data, log
}

func (l *lease) current() bool {
	data, log := l.stat()
	return l.settled && livefile.Same(l.data, data) && livefile.Same(l.log, log)
}

func (l *lease) lock(kind int16) bool {
	return l.file != nil && syscall.FcntlFlock(l.file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: kind}) == nil
}

// pause lets writers in, and reports whether the file may stay attached.
func (l *lease) pause() bool { return l.current() && l.lock(syscall.F_UNLCK) }

// resume locks writers out, and reports whether the file is still as it was attached.
func (l *lease) resume() bool { return l.lock(syscall.F_RDLCK) && l.current() }

func (l *lease) close() {
	if l != nil && l.file != nil {
		l.file.Close()
	}
}
