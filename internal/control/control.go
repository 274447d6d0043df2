// Package control carries a command from the CLI to a running node, over a
// socket in the node's folder. Whoever can open that socket is the owner.
//
// An operation is a method of the form func(context.Context, In) (Out, error),
// whose In and Out go into JSON. Nothing has to be registered.
package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/internal/refusal"
)

const (
	socketName = "control.sock"
	maxInput   = 64 << 20 // room for a large file of rules
	// replyTimeout is how long a command has to take its answer. The operation itself
	// lasts as long as its owner waits, since loading a large file has no bound.
	replyTimeout = time.Minute
)

// Listen opens the socket in dir, in place of one that a killed node left. The
// caller must hold the folder's lock.
func Listen(dir string) (listener *net.UnixListener, err error) {
	path := filepath.Join(dir, socketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	err = withShortPath(dir, func(short string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the short path means something else by then
	return listener, os.Chmod(path, 0o600)
}

// withShortPath gives fn a name for the socket that fits a socket's address,
// which holds about a hundred bytes.
func withShortPath(dir string, fn func(path string) error) error {
	path := filepath.Join(dir, socketName)
	if len(path) < 100 || runtime.GOOS != "linux" {
		return fn(path)
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return fn(fmt.Sprintf("/proc/self/fd/%d/%s", d.Fd(), socketName))
}

func dial(ctx context.Context, dir string) (conn net.Conn, err error) {
	err = withShortPath(dir, func(short string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", short)
		return err
	})
	return conn, err
}

// Answers reports whether a node is listening in dir.
func Answers(ctx context.Context, dir string) bool {
	conn, err := dial(ctx, dir)
	return err == nil && conn.Close() == nil
}

// Handler serves the operations of target.
func Handler(target any) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		deadlines := http.NewResponseController(w)
		_ = deadlines.SetWriteDeadline(time.Time{}) // a recorder has none
		r.Body = http.MaxBytesReader(w, r.Body, maxInput)
		out, err := invoke(r, reflect.ValueOf(target).MethodByName(strings.TrimPrefix(r.URL.Path, "/")))
		_ = deadlines.SetWriteDeadline(time.Now().Add(replyTimeout))
		if err != nil {
			// The caller is the owner, so the cause of a fault is theirs to read.
			failure := refusal.Error{Code: refusal.CodeOf(err), Message: err.Error()}
			if failure.Code != "" {
				failure.Hint = refusal.Of(err).Hint
			}
			w.WriteHeader(http.StatusBadRequest)
			out = failure
		}
		_ = json.NewEncoder(w).Encode(out) // the caller has gone
	})
}

func invoke(r *http.Request, method reflect.Value) (any, error) {
	if !method.IsValid() || method.Type().NumIn() != 2 || method.Type().NumOut() != 2 {
		return nil, refusal.New(refusal.Unsupported, "the running node does not have this operation").WithHint("Restart it with this version of edocs.")
	}
	in := reflect.New(method.Type().In(1))
	if err := json.NewDecoder(r.Body).Decode(in.Interface()); err != nil {
		return nil, err
	}
	results := method.Call([]reflect.Value{reflect.ValueOf(r.Context()), in.Elem()})
	err, _ := reflect.TypeAssert[error](results[1])
	return results[0].Interface(), err
}

// Call runs an operation, given as a method expression, on the node in dir.
func Call[T, In, Out any](ctx context.Context, dir string, op func(T, context.Context, In) (Out, error), in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	if len(body) > maxInput {
		return out, refusal.New(refusal.TooLarge, "the limit for what a command sends to a running node is %d MiB", maxInput>>20)
	}
	name := runtime.FuncForPC(reflect.ValueOf(op).Pointer()).Name()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://node/"+name[strings.LastIndex(name, ".")+1:], bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, dir) }}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return out, fmt.Errorf("reach the node in %s: %w", dir, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		err = json.NewDecoder(resp.Body).Decode(&out)
		return out, err
	}
	failure := &refusal.Error{}
	if err := json.NewDecoder(resp.Body).Decode(failure); err != nil {
		return out, err
	}
	return out, failure
}
