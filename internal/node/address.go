package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// Where a node is unless it is told otherwise.
const (
	DefaultListen                = "127.0.0.1:8710"
	DefaultID     aauth.ServerID = "http://localhost:8710"
)

const addressFile = "node.json"

// An Address is where a node listens, and what others call it. Its folder
// remembers the last one, so that a restart needs no flags.
type Address struct {
	Listen string         `json:"listen,omitempty"`
	ID     aauth.ServerID `json:"url"`
}

// readAddress returns the zero address if there is no such file.
func readAddress(path string) (a Address, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return a, nil
	} else if err != nil {
		return a, err
	}
	if err := json.Unmarshal(text, &a); err != nil {
		return a, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

func (a Address) write(path string) error {
	text, _ := json.Marshal(a) // strings always encode
	return agentenv.WritePrivate(path, text)
}

func (n *Node) rememberAddress(listen string) error {
	path := filepath.Join(n.Dir, addressFile)
	last, err := readAddress(path)
	a := Address{cmp.Or(listen, last.Listen), n.ID}
	if err != nil || a == last {
		return err
	}
	return a.write(path)
}

// Listen opens the listener of the node in dir. Either of listen and url may be
// empty, and then follows from the other, or from the last run.
func Listen(ctx context.Context, dir, listen, url string) (net.Listener, Address, error) {
	if Running(ctx, dir) {
		return nil, Address{}, errRunning(dir)
	}
	last, err := readAddress(filepath.Join(dir, addressFile))
	if err != nil {
		return nil, last, err
	}
	a := Address{Listen: listen, ID: cmp.Or(last.ID, DefaultID)}
	if url != "" {
		if a.ID, err = aauth.ServerOf(url); err != nil || !strings.EqualFold(strings.TrimSuffix(strings.TrimSuffix(url, "/"), ":443"), string(a.ID)) {
			return nil, a, refusal.Invalid("%q cannot be a node's address", url).
				WithHint("Use https://HOST with no port or path or, on this machine alone, http://NAME.localhost:PORT.")
		}
	}
	if a.Listen == "" && a.ID == last.ID {
		a.Listen = last.Listen
	}
	if _, port, loopback := strings.Cut(a.ID.Authority(), ":"); loopback {
		a.Listen = cmp.Or(a.Listen, "127.0.0.1:"+port)
	}
	a.Listen = cmp.Or(a.Listen, DefaultListen)

	addr, err := net.ResolveTCPAddr("tcp", a.Listen)
	if err != nil {
		return nil, a, refusal.Invalid("%v", err).WithHint("--listen takes HOST:PORT, such as %s.", DefaultListen)
	}
	if a.ID.IsLoopback() && !addr.IP.IsLoopback() {
		return nil, a, refusal.Invalid("a node that listens on %s needs an https address", a.Listen).
			WithHint("Give it one with --url https://HOST, and a certificate under tls in edocs.yaml or a TLS proxy in front.")
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, a, refusal.New(refusal.Unavailable, "%v", err).WithHint("Is a node running there already? --listen chooses another port.")
	}
	if a.Listen = listener.Addr().String(); url == "" && a.ID.IsLoopback() {
		a.ID = aauth.ServerID(fmt.Sprintf("http://%s:%d", a.ID.Host(), listener.Addr().(*net.TCPAddr).Port))
	}
	return listener, a, nil
}

// GetAddress returns the node's address.
func (n *Node) GetAddress(context.Context, None) (aauth.ServerID, error) { return n.ID, nil }
