// Package rig runs eDocs and its peers as their users do, for the benchmark and
// the evaluation: as processes, spoken to over MCP.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Rig has a built edocs, a scratch folder and the processes started in it.
type Rig struct {
	Root   string // of the repository
	Dir    string
	Binary string

	ctx     context.Context
	running []*Process
}

// New builds edocs from the repository that the working folder is in. The rig's
// processes end with ctx.
func New(ctx context.Context) (*Rig, error) {
	module, err := Output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "edocs-bench")
	if err != nil {
		return nil, err
	}
	r := &Rig{Root: filepath.Dir(strings.TrimSpace(string(module))), Dir: dir, Binary: filepath.Join(dir, "edocs"), ctx: ctx}
	if _, err := Output(r.Go("build", "-o", r.Binary, "./cmd/edocs")); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends every process, and deletes the folder.
func (r *Rig) Close() {
	r.StopAll()
	r.StopPostgres()
	_ = os.RemoveAll(r.Dir)
}

// StopAll ends every process that Start began.
func (r *Rig) StopAll() {
	for _, p := range slices.Backward(r.running) {
		p.Stop()
	}
	r.running = nil
}

// Go returns a go command that runs in the repository.
func (r *Rig) Go(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, "go", args...)
	cmd.Dir = r.Root
	return cmd
}

// Command returns a command with a throwaway HOME, and of this process's
// environment only PATH and EDOCS_PROFILE_DIR.
func (r *Rig) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, program, args...)
	cmd.Dir, cmd.Env = r.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.Dir, "DO_NOT_TRACK=1"}
	cmd.Env = append(cmd.Env, "EDOCS_PROFILE_DIR="+os.Getenv("EDOCS_PROFILE_DIR"))
	return cmd
}

// Edocs returns a command of the built binary.
func (r *Rig) Edocs(args ...string) *exec.Cmd { return r.Command(r.Binary, args...) }

// Folder makes a new folder in the rig's, with the given files in it.
func (r *Rig) Folder(files map[string]string) (string, error) {
	dir, err := os.MkdirTemp(r.Dir, "")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return dir, err
}

// Output runs cmd, and puts what it complained of in the error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %.1000s%.2000s", strings.Join(cmd.Args, " "), err, out, &stderr)
	}
	return out, nil
}

// A Process is a running command.
type Process struct {
	cmd   *exec.Cmd
	log   string // a file, so that a chatty server costs the rig nothing
	ended chan struct{}
	err   error
}

// Start begins cmd.
func (r *Rig) Start(cmd *exec.Cmd) (*Process, error) {
	log, err := os.CreateTemp(r.Dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log.Name(), ended: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	r.running = append(r.running, p)
	return p, nil
}

// Serve begins cmd, and waits until it listens on a loopback port.
func (r *Rig) Serve(cmd *exec.Cmd, port int) (*Process, error) {
	p, err := r.Start(cmd)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if conn, err := net.Dial("tcp", Address(port)); err == nil {
			return p, conn.Close()
		}
		select {
		case <-p.ended:
			return nil, p.failure(errors.New("it ended"))
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil, p.failure(errors.New("it does not listen"))
}

// Ended is closed when the process has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Wait waits for the process to end, and returns what it printed.
func (p *Process) Wait() ([]byte, error) {
	if <-p.ended; p.err != nil {
		return nil, p.failure(p.err)
	}
	return os.ReadFile(p.log)
}

// Stop ends the process.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(5*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.ended
}

func (p *Process) failure(err error) error {
	log, _ := os.ReadFile(p.log)
	return fmt.Errorf("%s: %w\n%s", strings.Join(p.cmd.Args, " "), err, log[max(len(log)-2000, 0):])
}

// FreePort returns a loopback port that nothing listens on, or 0.
func FreePort() int {
	l, err := net.Listen("tcp", Address(0))
	if err != nil {
		return 0
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

// Address returns a port's loopback address.
func Address(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// Quantile returns the value that a share q of values is below.
func Quantile[T ~int | ~int64 | ~float64](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}

// Median returns the middle value.
func Median[T ~int | ~int64 | ~float64](values []T) T { return Quantile(values, 0.5) }
