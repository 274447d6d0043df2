//go:build integration

package integration

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/edocs-dev/edocs/internal/person"
)

func TestConsoleSignsInThroughOIDC(t *testing.T) {
	port, b := freePort(t), newConsoleTab(t)
	n := startConsoleNode(t, freePort(t), fmt.Sprintf(`
oidc:
  issuer: http://127.0.0.1:%d
  client_id: edocs
  client_secret: a-secret-for-tests
  scopes: [email, groups]
  roles:
    - {group: data-owners, role: admin, owner: true}
    - {group: analysts, role: analyst, attributes: {region: emea}}
`, port))
	accounts := filepath.Join(t.TempDir(), "accounts.json")
	provider := command(t, "node", "testdata/oidc-provider.mjs", fmt.Sprint(port), n.url, accounts)
	provider.Env, provider.Stderr = append(provider.Env, "EDOCS_TEST_PEERS="+need(t, "EDOCS_TEST_PEERS")), io.Discard
	start(t, provider)
	awaitPort(t, port)

	signIn := func(subject, email, groups, page string) {
		t.Helper()
		b.must(os.WriteFile(accounts, fmt.Appendf(nil, `{%q: {"email": %q, "email_verified": true, "groups": %s}}`, subject, email, groups), 0o600))
		_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, struct{}{})
		b.must(err)
		b.open(n.url + page)
		b.follow("Sign in with your organisation")
		b.fill("login", subject, "password", "any")
		b.follow("Sign-in")
		b.follow("Continue")
	}
	people := func() map[string]person.Person {
		byName := map[string]person.Person{}
		for _, p := range consoleCLI[[]person.Person](t, n, "person", "list") {
			byName[p.Name] = p
		}
		return byName
	}

	b.open(n.url)
	b.inspect("oidc")
	signIn("u1", "casey@example.com", `["staff", "analysts"]`, "/access/agents")
	b.sees("body", "casey@example.com analyst", "Your agents")
	b.open(n.url + "/documents")
	b.sees("main", "This is for the node's owners")
	casey := people()["casey@example.com"]
	if casey.Owner || casey.Attributes["region"] != "emea" {
		t.Errorf("Casey is %+v", casey)
	}

	// The subject says who someone is, and the first group that is listed says what.
	signIn("u1", "casey@example.org", `["analysts", "data-owners"]`, "/documents")
	b.sees("main", "No documents yet")
	if now := people(); len(now) != 2 || !now[casey.Name].Owner {
		t.Errorf("after a change of address and group, the people are %+v", now)
	}

	// Someone who is given her address, or the name of the node's owner, gets neither account.
	for subject, email := range map[string]string{"u2": casey.Name, "u3": "owner"} {
		signIn(subject, email, `"analysts"`, "/")
		b.sees(".person", email+" (2) analyst")
	}

	signIn("u1", casey.Name, `["staff"]`, "/")
	b.sees("h1", "None of your groups has a role")
	if now := people()[casey.Name]; now.Owner || now.Role != "" {
		t.Errorf("having left her groups, Casey is still %+v", now)
	}

	edocs(t, "person", "remove", casey.Name, "--dir", n.dir)
	signIn("u1", casey.Name, `["analysts"]`, "/")
	b.sees("h1", "You have been removed")
	b.signIn(n)
	b.open(n.url + "/access")
	b.do(chromedp.Click(chromedp.CSS("summary")))
	b.fill("removed", casey.Name)
	b.follow("Let back in")
	signIn("u1", casey.Name, `["analysts"]`, "/")
	if again := people()[casey.Name]; again.ID == "" || again.ID == casey.ID {
		t.Errorf("let back in, Casey is %+v", again)
	}

	if out, err := command(t, binary, "person", "edit", casey.Name, "--role", "admin", "--dir", n.dir).CombinedOutput(); err == nil || !strings.Contains(string(out), "their groups") {
		t.Errorf("editing someone whom the provider vouches for: %s", out)
	}
	edocs(t, "person", "remove", casey.Name, "--dir", n.dir)
	edocs(t, "person", "readmit", casey.Name, "--dir", n.dir)
	signIn("u1", casey.Name, `["analysts"]`, "/")
	if people()[casey.Name].ID == "" {
		t.Error("readmitted by the command, Casey could not sign in")
	}

	b.open(n.url + "/signin/callback?code=x&state=y")
	b.sees("h1", "began in another browser")
}
