package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
)

// profile starts a CPU profile, if the environment names a folder for it. Each
// process has its own file, since several inherit the variable.
func profile() (stop func(), err error) {
	dir := os.Getenv("EDOCS_PROFILE_DIR")
	if dir == "" {
		return func() {}, nil
	}
	f, err := os.Create(filepath.Join(dir, fmt.Sprintf("edocs-%d.pprof", os.Getpid())))
	if err != nil {
		return nil, fmt.Errorf("EDOCS_PROFILE_DIR: %w", err)
	}
	return func() { pprof.StopCPUProfile(); f.Close() }, pprof.StartCPUProfile(f)
}
