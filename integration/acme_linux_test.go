//go:build integration

package integration

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/edocs-dev/edocs/internal/node/nodetest"
)

// acmeHost is a name that only the authority's own DNS server knows, as 127.0.0.1.
const acmeHost = "data.example"

// An authority is Pebble, an ACME server for tests. It validates for real, on loopback.
type authority struct {
	directory string
	trust     string // the file with the certificate of its directory
	roots     *x509.CertPool
}

// newAuthority starts one that validates at a port in place of 443.
func newAuthority(t *testing.T, port int, lifetime time.Duration) authority {
	dir, dns, api, management := t.TempDir(), freePort(t), freePort(t), freePort(t)
	local := func(port int) string { return fmt.Sprint("127.0.0.1:", port) }
	own := selfSign(t, dir, &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}})
	a := authority{"https://" + local(api) + "/dir", filepath.Join(dir, "cert.pem"), x509.NewCertPool()}

	start(t, command(t, "pebble-challtestsrv", "-dnsserver", local(dns), "-management", local(freePort(t)), "-defaultIPv4", "127.0.0.1",
		"-defaultIPv6=", "-http01=", "-https01=", "-tlsalpn01=", "-doh="))
	pebble := command(t, "pebble", "-strict", "-dnsserver", local(dns), "-config", writeIn(t, dir, "pebble.json", fmt.Sprintf(
		`{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "certificate": %q, "privateKey": %q, "tlsPort": %d, "httpPort": %[5]d,
			"keyAlgorithm": "ecdsa", "profiles": {"default": {"validityPeriod": %d}}}}`,
		local(api), local(management), a.trust, filepath.Join(dir, "key.pem"), port, int(lifetime.Seconds()))))
	pebble.Env = append(pebble.Env, "PEBBLE_VA_NOSLEEP=1", "PEBBLE_AUTHZREUSE=0", "PEBBLE_WFE_NONCEREJECT=0")
	start(t, pebble)
	for _, port := range []int{dns, api, management} {
		awaitPort(t, port)
	}
	_, root := fetchStatus(t, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: own}}}, "https://"+local(management)+"/roots/0")
	a.roots.AppendCertsFromPEM([]byte(root))
	return a
}

func (a authority) setting() string {
	return fmt.Sprintf("tls: {acme: true, email: alice@example.com, directory: %q}\n", a.directory)
}

// run starts the binary, which trusts no other ACME server, and returns it with the path of its log.
func (a authority) run(t *testing.T, port int, args ...string) (*exec.Cmd, string) {
	cmd, log := command(t, binary, args...), newLog(t, args[0])
	cmd.Env, cmd.Stderr = append(cmd.Env, "SSL_CERT_FILE="+a.trust, "SSL_CERT_DIR="+t.TempDir()), log
	start(t, cmd)
	awaitPort(t, port)
	return cmd, log.Name()
}

// certificate asks for /healthz as a client that trusts the authority, and returns the serial number that it was shown.
func (a authority) certificate(ctx context.Context, port int, host string) (string, error) {
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: a.roots}, ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, fmt.Sprint("127.0.0.1:", port))
		},
	}
	defer transport.CloseIdleConnections()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+"/healthz", nil)
	if err != nil {
		return "", err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || resp.ProtoMajor != 2 {
		return "", fmt.Errorf("got %s by %s", resp.Status, resp.Proto)
	}
	return resp.TLS.PeerCertificates[0].SerialNumber.String(), nil
}

func acmeNode(dir string, port int) []string {
	return []string{"serve", "--dir", dir, "--url", "https://" + acmeHost, "--listen", fmt.Sprint("127.0.0.1:", port)}
}

func awaitFile(t *testing.T, pattern, text string) {
	t.Helper()
	nodetest.Must(t, eventually(t.Context(), func(context.Context) error {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if all, _ := os.ReadFile(path); strings.Contains(string(all), text) {
				return nil
			}
		}
		return fmt.Errorf("no %s has %q", pattern, text)
	}))
}

func TestACMEOnANode(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), freePort(t)
	serve := func(a authority, dir string) (serial string) {
		t.Helper()
		cmd, _ := a.run(t, port, acmeNode(dir, port)...)
		awaitFile(t, filepath.Join(dir, "acme", "*", acmeHost), "CERTIFICATE") // before any client comes
		serial, err := a.certificate(t.Context(), port, acmeHost)
		nodetest.Must(t, err)
		if _, err := a.certificate(t.Context(), port, "other.example"); err == nil {
			t.Error("the node got a certificate for a name that a client chose")
		}
		nodetest.Must(t, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()))
		return serial
	}
	staging := newAuthority(t, port, time.Hour)
	writeIn(t, dir, "edocs.yaml", staging.setting())
	first := serve(staging, dir)

	file, restored := filepath.Join(t.TempDir(), "node.zip"), t.TempDir()
	edocs(t, "backup", file, "--dir", dir)
	edocs(t, "restore", file, "--dir", restored)
	if serve(staging, dir) != first || serve(staging, restored) != first {
		t.Error("a restart or a restore ordered another certificate")
	}

	production := newAuthority(t, port, time.Hour)
	writeIn(t, dir, "edocs.yaml", production.setting())
	serve(production, dir)
}

func TestACMERenewalOnAGateway(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	a := newAuthority(t, port, 20*time.Second)
	a.run(t, port, "gateway", "--config", writeIn(t, t.TempDir(), "gateway.yaml", a.setting()+
		fmt.Sprintf("url: https://%s\nlisten: 127.0.0.1:%d\nkeys: [%q]\n", acmeHost, port, strings.TrimSpace(string(edocs(t, "gateway", "keygen"))))))
	// A certificate that has expired fails the call, so this ends.
	for serials := map[string]bool{}; len(serials) < 2; time.Sleep(200 * time.Millisecond) {
		serial, err := a.certificate(t.Context(), port, acmeHost)
		nodetest.Must(t, err)
		serials[serial] = true
	}
}

func TestACMEThatCannotValidate(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), freePort(t)
	a := newAuthority(t, freePort(t), time.Hour)
	writeIn(t, dir, "edocs.yaml", a.setting())
	_, log := a.run(t, port, acmeNode(dir, port)...)
	awaitFile(t, log, "must reach this process at port 443")
}
