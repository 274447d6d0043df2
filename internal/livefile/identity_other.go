//go:build !linux && !darwin

package livefile

import "io/fs"

// Identity has only the time of modification to go by here.
func Identity(info fs.FileInfo) (changed int64, inode uint64) { return info.ModTime().UnixNano(), 0 }
