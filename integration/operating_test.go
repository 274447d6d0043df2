//go:build integration

package integration

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/edocs-dev/edocs/internal/node/nodetest"
)

func fetchStatus(t *testing.T, client *http.Client, url string, header ...string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	nodetest.Must(t, err)
	if len(header) == 2 {
		req.Header.Set(header[0], header[1])
	}
	resp, err := client.Do(req)
	nodetest.Must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	nodetest.Must(t, err)
	return resp.StatusCode, string(body)
}

func TestANodeBehindAProxy(t *testing.T) {
	port, private := freePort(t), freePort(t)
	data := filepath.Join(t.TempDir(), "sales.csv")
	nodetest.Must(t, os.WriteFile(data, []byte("amount\n1\n"), 0o600))
	cmd := command(t, binary, "serve", data, "--url", "https://data.example", "--listen", fmt.Sprint("127.0.0.1:", port),
		"--metrics", fmt.Sprint("127.0.0.1:", private), "--drain", "3s", "--rate-limit", "1")
	var log bytes.Buffer
	cmd.Env, cmd.Stderr = append(cmd.Env, "EDOCS_LOG_FORMAT=json"), &log
	start(t, cmd)
	awaitPort(t, port)
	node, client := fmt.Sprint("http://127.0.0.1:", port), &http.Client{}

	if _, metadata := fetchStatus(t, client, node+"/.well-known/aauth-resource.json"); !strings.Contains(metadata, `"issuer":"https://data.example"`) {
		t.Errorf("the metadata is %s", metadata)
	}
	var status int
	for range 20 {
		status, _ = fetchStatus(t, client, node+"/healthz", "X-Forwarded-For", "192.0.2.1")
	}
	if other, _ := fetchStatus(t, client, node+"/healthz", "X-Forwarded-For", "192.0.2.2"); status != http.StatusTooManyRequests || other != http.StatusOK {
		t.Errorf("a busy sender got %d, and another %d", status, other)
	}
	if status, _ := fetchStatus(t, client, node+"/metrics"); status == http.StatusOK {
		t.Error("the metrics are public")
	}
	if _, metrics := fetchStatus(t, client, fmt.Sprintf("http://127.0.0.1:%d/metrics", private)); !strings.Contains(metrics, `route="GET /healthz",status="200"`) || !strings.Contains(metrics, "go_goroutines") {
		t.Errorf("the metrics are:\n%s", metrics)
	}

	if status, _ := fetchStatus(t, client, node+"/readyz"); status != http.StatusOK {
		t.Errorf("/readyz is %d", status)
	}
	nodetest.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	for status = 0; status != http.StatusServiceUnavailable; time.Sleep(10 * time.Millisecond) {
		status, _ = fetchStatus(t, client, node+"/readyz")
	}
	if status, _ := fetchStatus(t, client, node+"/healthz"); status != http.StatusOK {
		t.Errorf("while it drains, /healthz is %d", status)
	}
	nodetest.Must(t, cmd.Wait())
	if first, _, _ := strings.Cut(log.String(), "\n"); !json.Valid([]byte(first)) {
		t.Errorf("the log is not JSON: %s", &log)
	}
}

// selfSign writes cert.pem and key.pem in dir, and returns the roots that trust them.
func selfSign(t *testing.T, dir string, template *x509.Certificate) *x509.CertPool {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	nodetest.Must(t, err)
	template.NotAfter = time.Now().Add(time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	nodetest.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	nodetest.Must(t, err)
	cert, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	nodetest.Must(t, os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	nodetest.Must(t, os.WriteFile(filepath.Join(dir, "cert.pem"), cert, 0o600))
	return roots
}

func TestANodeWithItsOwnCertificate(t *testing.T) {
	dir, port, roots := t.TempDir(), freePort(t), x509.NewCertPool()
	issue := func(serial string) {
		roots = selfSign(t, dir, &x509.Certificate{DNSNames: []string{"data.example", serial}})
	}
	healthy := func() {
		client := &http.Client{Transport: &http.Transport{
			TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
			DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, fmt.Sprint("127.0.0.1:", port))
			},
		}}
		if status, _ := fetchStatus(t, client, "https://data.example/healthz"); status != http.StatusOK {
			t.Errorf("got %d", status)
		}
	}
	issue("first.example")
	nodetest.Must(t, os.WriteFile(filepath.Join(dir, "edocs.yaml"), []byte("tls: {cert: cert.pem, key: key.pem}\n"), 0o600))
	start(t, command(t, binary, "serve", "--dir", dir, "--url", "https://data.example", "--listen", fmt.Sprint("127.0.0.1:", port)))
	awaitPort(t, port)
	healthy()
	issue("renewed.example") // with no restart
	healthy()
}
