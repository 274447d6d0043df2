//go:build integration

package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/edocs-dev/edocs/internal/oauth/oauthtest"
)

// oauthFollow runs a program that prints an authorization request and waits. It
// consents, delivers the answer, and returns what the program went on to print.
func oauthFollow(t *testing.T, cmd *exec.Cmd, route oauthRoute, browser *oauthtest.Browser) string {
	t.Helper()
	printed, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	start(t, cmd)
	defer time.AfterFunc(time.Minute, func() { printed.Close() }).Stop()
	request := regexp.MustCompile(regexp.QuoteMeta(route.issuer) + `/oauth/authorize\?\S+`)
	var all strings.Builder
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		address := request.FindString(lines.Text())
		if address != "" {
			t.Log("following", address)
		}
		if address == "" {
			fmt.Fprintln(&all, lines.Text())
		} else if strings.Contains(address, "client_id=https") {
			t.Fatalf("the client did not register, so its document would be fetched: %s", address)
		} else if page := route.consent(browser, address); page.Location() != "" {
			// The program may print its request before it listens for the answer.
			if callback, err := url.Parse(page.Location()); err == nil {
				port, _ := strconv.Atoi(callback.Port())
				awaitPort(t, port)
			}
			browser.Open(page.Location())
		}
	}
	if t.Failed() || !strings.Contains(all.String(), "\n") {
		t.Fatalf("%v printed:\n%s", cmd.Args, &all)
	}
	return all.String()
}

func oauthTestConformance(t *testing.T, route oauthRoute, browser *oauthtest.Browser) {
	cmd := command(t, peer(t, "conformance"), "authorization", "--url", route.issuer, "--resource", route.issuer+"/mcp",
		"--client-id", oauthtest.NewApp(t, route.issuer).ID, "--port", fmt.Sprint(freePort(t)))
	cmd.Dir = t.TempDir()
	out := oauthFollow(t, cmd, route, browser)
	for _, scenario := range []string{"authorization-server-metadata-endpoint", "authorization-code-grant"} {
		if !regexp.MustCompile(scenario + `: [1-9]\d* passed, 0 failed`).MatchString(out) {
			t.Errorf("%s did not pass:\n%s", scenario, out)
		}
	}
}

func oauthTestCodex(t *testing.T, route oauthRoute, browser *oauthtest.Browser) {
	// Whatever Codex would send to a model or to its makers ends here.
	sink := httptest.NewServer(http.NotFoundHandler())
	defer sink.Close()
	home := t.TempDir()
	config := fmt.Sprintf(`mcp_oauth_credentials_store = "file"
check_for_update_on_startup = false
model_provider = "none"
model_providers.none = {name = "none", base_url = %q}
analytics.enabled = false
features = {apps = false, plugins = false}
mcp_servers.edocs.url = "%s/mcp"
`, sink.URL, route.issuer)
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	codex := func(args ...string) *exec.Cmd {
		cmd := command(t, peer(t, "codex"), args...)
		cmd.Dir = home
		cmd.Env = append(cmd.Env, "CODEX_HOME="+home, "BROWSER=/bin/true", "HTTPS_PROXY="+sink.URL, "HTTP_PROXY="+sink.URL, "NO_PROXY=localhost,127.0.0.1")
		return cmd
	}
	if out := oauthFollow(t, codex("mcp", "login", "edocs"), route, browser); !strings.Contains(out, "Successfully logged in") {
		t.Fatalf("codex mcp login printed:\n%s", out)
	}

	server := codex("app-server")
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	server.Stderr = io.Discard
	start(t, server)
	defer in.Close()
	defer time.AfterFunc(time.Minute, func() { out.Close() }).Stop()
	replies := json.NewDecoder(out)
	call := func(method, params string) json.RawMessage {
		t.Helper()
		fmt.Fprintf(in, `{"id":%[1]q,"method":%[1]q,"params":%s}`+"\n", method, params)
		for {
			var reply struct {
				ID            any
				Result, Error json.RawMessage
			}
			if err := replies.Decode(&reply); err != nil || reply.Error != nil {
				t.Fatalf("%s: %v %s", method, err, reply.Error)
			}
			if reply.ID == method {
				return reply.Result
			}
		}
	}
	call("initialize", `{"clientInfo":{"name":"test","version":"1"}}`)
	var started struct{ Thread struct{ ID string } }
	if err := json.Unmarshal(call("thread/start", `{"ephemeral":true}`), &started); err != nil {
		t.Fatal(err)
	}
	result := call("mcpServer/tool/call", fmt.Sprintf(
		`{"threadId":%q,"server":"edocs","tool":"run_analytics_query","arguments":{"sql":"SELECT region, count(*) FROM orders GROUP BY 1"}}`, started.Thread.ID))
	if !strings.Contains(string(result), `[["acme",1000]]`) {
		t.Errorf("the tool call gave %s", result)
	}
}
