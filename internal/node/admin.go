package node

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/refusal"
)

const adminFile = "admin.json"

// NoAdminAddress tells [ListenAdmin] to put the administration pages back on the node's own address.
const NoAdminAddress = "off"

// ListenAdmin opens the private listener for the administration pages of the
// node in dir, or returns nil if it has none. The folder remembers the address,
// so that a restart with no flags does not make the pages public.
func ListenAdmin(dir, listen, url string) (net.Listener, aauth.ServerID, error) {
	path, a := filepath.Join(dir, adminFile), Address{Listen: listen}
	switch {
	case listen == NoAdminAddress:
		return nil, "", os.RemoveAll(path)
	case url != "" && listen == "":
		return nil, "", refusal.Invalid("--admin-url needs --admin-listen")
	case url != "":
		var err error
		if a.ID, err = aauth.ServerOf(url); err != nil {
			return nil, "", refusal.Invalid("%v", err).WithHint("--admin-url takes https://HOST, or http://NAME.localhost:PORT.")
		}
	case listen == "":
		var err error
		if a, err = readAddress(path); err != nil || a == (Address{}) {
			return nil, "", err
		}
	}
	addr, err := net.ResolveTCPAddr("tcp", a.Listen)
	if err != nil {
		return nil, "", refusal.Invalid("%v", err).WithHint("--admin-listen takes HOST:PORT, or %s.", NoAdminAddress)
	}
	if !addr.IP.IsLoopback() && (a.ID == "" || a.ID.IsLoopback()) {
		return nil, "", refusal.Invalid("administration pages on %s need an https address", a.Listen).
			WithHint("Give them one with --admin-url https://HOST, or listen on 127.0.0.1 and use an SSH tunnel.")
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, "", refusal.New(refusal.Unavailable, "%v", err).WithHint("--admin-listen chooses another port.")
	}
	a.Listen = listener.Addr().String()
	a.ID = cmp.Or(a.ID, aauth.ServerID(fmt.Sprint("http://localhost:", listener.Addr().(*net.TCPAddr).Port)))
	if err := a.write(path); err != nil {
		return nil, "", errors.Join(err, listener.Close())
	}
	return listener, a.ID, nil
}

// Handle serves more on the node's own address, under its limits.
func (n *Node) Handle(pattern string, handler http.Handler) { n.mux.Handle(pattern, handler) }
