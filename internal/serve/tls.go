package serve

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/edocs-dev/edocs/internal/config"
)

// TLS wraps a listener for host as settings say. Nil settings leave it plain.
// Certificates from ACME are kept in cacheDir.
func TLS(listener net.Listener, settings *config.TLS, host, cacheDir string) (net.Listener, error) {
	switch {
	case settings == nil:
		return listener, nil
	case settings.ACME:
		return listenACME(listener, settings, host, cacheDir), nil
	}
	files := &certificateFiles{settings: settings}
	if _, err := files.get(nil); err != nil {
		return nil, fmt.Errorf("load the certificate: %w", err)
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: files.get, NextProtos: []string{"h2", "http/1.1"}}), nil
}

// certificateFiles follows a certificate that is renewed in place.
type certificateFiles struct {
	settings *config.TLS

	mu      sync.Mutex
	cert    *tls.Certificate
	changed time.Time
}

// get keeps the last good pair while a renewal has written only one of the files.
func (f *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := os.Stat(f.settings.Cert)
	if err == nil && (f.cert == nil || !info.ModTime().Equal(f.changed)) {
		var cert tls.Certificate
		if cert, err = tls.LoadX509KeyPair(f.settings.Cert, f.settings.Key); err == nil {
			f.cert, f.changed = &cert, info.ModTime()
		}
	}
	if f.cert == nil {
		return nil, err
	}
	return f.cert, nil
}
