package serve_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/edocs-dev/edocs/internal/control"
	"github.com/edocs-dev/edocs/internal/metrics"
	"github.com/edocs-dev/edocs/internal/ratelimit"
	"github.com/edocs-dev/edocs/internal/serve"
)

// A pipe is a listener with one connection, in memory, so that time can be faked.
type pipe struct {
	conns chan net.Conn
	close func()
}

func (p pipe) Accept() (net.Conn, error) {
	if conn, ok := <-p.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipe) Close() error   { p.close(); return nil }
func (p pipe) Addr() net.Addr { return &net.UnixAddr{} }

// exchange sends the parts of a request a minute apart. It returns the answer, and how long the connection lasted.
func exchange(t *testing.T, handler http.Handler, parts ...string) (answer string, lasted time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		defer client.Close()
		conns := make(chan net.Conn, 1)
		conns <- server
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { _ = serve.HTTP(ctx, pipe{conns, sync.OnceFunc(func() { close(conns) })}, handler) })
		running.Go(func() {
			for _, part := range parts {
				_, _ = io.WriteString(client, part)
				time.Sleep(time.Minute)
			}
		})
		began := time.Now()
		_ = client.SetDeadline(began.Add(24 * time.Hour))
		all, _ := io.ReadAll(client)
		answer, lasted = string(all), time.Since(began)
	})
	return answer, lasted
}

func TestABodyThatNeverComesEndsItsConnection(t *testing.T) {
	for name, handler := range map[string]http.Handler{
		"turned away":    http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { ratelimit.Refuse(w) }),
		"control socket": control.Handler(slow{}),
	} {
		if _, lasted := exchange(t, handler, "POST /Load HTTP/1.1\r\nHost: node\r\nContent-Length: 10\r\n\r\n"); lasted > time.Minute {
			t.Errorf("%s: the connection lasted %v", name, lasted)
		}
	}
}

func TestALargeBodyHasLongerToArrive(t *testing.T) {
	answer, _ := exchange(t, metrics.New().Measure(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serve.Limit(w, r, 100<<20)
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})), "POST / HTTP/1.1\r\nHost: node\r\nContent-Length: 4\r\n\r\n", "sl", "ow")
	if !strings.HasSuffix(answer, "slow") {
		t.Errorf("the answer is %q", answer)
	}
}

type slow struct{}

func (slow) Load(ctx context.Context, name string) (string, error) {
	time.Sleep(time.Hour)
	return name, ctx.Err()
}

func TestAnOwnersOperationHasNoDeadline(t *testing.T) {
	if answer, _ := exchange(t, control.Handler(slow{}), "POST /Load HTTP/1.1\r\nHost: node\r\nContent-Length: 7\r\n\r\n\"sales\""); !strings.HasPrefix(answer, "HTTP/1.1 200") {
		t.Errorf("the answer is %q", answer)
	}
}
