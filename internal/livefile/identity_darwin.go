package livefile

import (
	"io/fs"
	"syscall"
)

// Identity returns what no program can set, as it can the time of modification:
// when a file last changed, in nanoseconds, and its inode.
func Identity(info fs.FileInfo) (changed int64, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ctimespec.Nano(), stat.Ino
}
