//go:build integration

package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/oauth/oauthtest"
	"github.com/edocs-dev/edocs/internal/serve"
)

func TestANodesLimits(t *testing.T) {
	t.Parallel()
	dir, port, admin := t.TempDir(), freePort(t), freePort(t)
	url := fmt.Sprint("http://localhost:", port)
	start(t, command(t, binary, "serve", "--dir", dir, "--url", url, "--admin-listen", fmt.Sprint("127.0.0.1:", admin), "--rate-limit", "1"))
	awaitPort(t, port)

	analyst := &oauthtest.Session{App: &oauthtest.App{T: t, Issuer: url}, Tokens: oauthtest.Reply{Access: analyticsAddKey(t, dir).Key}}
	batch := func(messages int) oauthtest.Answer {
		pings := make([]string, messages)
		for i := range pings {
			pings[i] = fmt.Sprintf(`{"jsonrpc":"2.0","method":"ping","id":%d}`, i+1)
		}
		return analyst.SendRaw(" [" + strings.Join(pings, ",") + "]")
	}
	if a := batch(serve.MaxBatch); strings.Count(a.Body, `"result"`) != serve.MaxBatch {
		t.Errorf("the largest batch got %d %s", a.Status, a.Body)
	}
	for _, revision := range []string{"", "2025-03-26", "2025-06-18", oauthtest.Older, oauthtest.Newest, "2099-01-01"} {
		analyst.Header = http.Header{"Mcp-Protocol-Version": {revision}}
		if a := batch(serve.MaxBatch + 1); a.Status < http.StatusBadRequest {
			t.Errorf("a larger batch of revision %q got %d", revision, a.Status)
		}
	}

	for _, port := range []int{port, admin} {
		var status int
		for range 20 {
			status, _ = fetchStatus(t, &http.Client{}, fmt.Sprintf("http://127.0.0.1:%d/signin", port), "X-Forwarded-For", "192.0.2.1")
		}
		if status != http.StatusTooManyRequests {
			t.Errorf("a busy sender got %d", status)
		}
	}
}
