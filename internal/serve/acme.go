package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/version"
)

// acmeInterval keeps within Let's Encrypt's five failed validations an hour.
const acmeInterval = 15 * time.Minute

// An acmeListener gets its certificate as soon as it serves. Left to itself the
// manager waits for a client, whose handshake may time out meanwhile, and tells
// nobody of a renewal that fails.
type acmeListener struct {
	net.Listener
	start func()
	stop  context.CancelFunc
}

func listenACME(listener net.Listener, settings *config.TLS, host, cacheDir string) net.Listener {
	directory := cmp.Or(settings.Directory, autocert.DefaultACMEDirectory)
	if directory != autocert.DefaultACMEDirectory {
		// A certificate from a staging authority must not outlive the setting.
		cacheDir = filepath.Join(cacheDir, url.QueryEscape(directory))
	}
	manager := &autocert.Manager{
		Client: &acme.Client{DirectoryURL: directory, UserAgent: "edocs/" + version.String()},
		Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(host), Cache: autocert.DirCache(cacheDir), Email: settings.Email,
	}
	ctx, stop := context.WithCancel(context.Background())
	start := sync.OnceFunc(func() { go watchCertificate(ctx, manager, host) })
	return &acmeListener{tls.NewListener(listener, manager.TLSConfig()), start, stop}
}

// Accept starts the order, since the authority validates it by connecting here.
func (l *acmeListener) Accept() (net.Conn, error) {
	l.start()
	return l.Listener.Accept()
}

func (l *acmeListener) Close() error {
	l.stop()
	return l.Listener.Close()
}

func watchCertificate(ctx context.Context, manager *autocert.Manager, host string) {
	// Without this suite the manager would take the client for an old one, and order an RSA certificate.
	hello := &tls.ClientHelloInfo{ServerName: host, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}}
	for {
		cert, err := manager.GetCertificate(hello)
		// Renewal is due with a third of the lifetime left.
		if err == nil && time.Until(cert.Leaf.NotAfter) < cert.Leaf.NotAfter.Sub(cert.Leaf.NotBefore)/4 {
			err = fmt.Errorf("it has not been renewed, and expires at %s", cert.Leaf.NotAfter.Format(time.RFC3339))
		}
		if err != nil && ctx.Err() == nil {
			slog.Error("no certificate could be got by ACME", "host", host, "error", err,
				"hint", "The authority must reach this process at port 443 of that name, with no TLS proxy between.")
		}
		select {
		case <-time.After(acmeInterval):
		case <-ctx.Done():
			return
		}
	}
}
