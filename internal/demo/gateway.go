package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/edocs-dev/edocs/aauth/egress"
	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/bridge/bridgehost"
	"github.com/edocs-dev/edocs/internal/demo/warehouse"
	"github.com/edocs-dev/edocs/internal/gateway"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/result"
)

const gatewayFolder = "gateway"

// startGateway puts a gateway in front of the nodes that have data. It is plain
// localhost, since a browser resolves the names under that but an assistant may not.
func (d *Demo) startGateway(ctx context.Context, port int) error {
	settings := fmt.Appendf(nil, "url: http://localhost:%d\nkeys: [%q]\ntenants:\n", port, gateway.NewKey())
	for _, name := range append([]string{Warehouse}, owners...) {
		settings = fmt.Appendf(settings, "  - {id: %s, url: %q}\n", name, d.IDs[name])
	}
	file := filepath.Join(d.Folder(gatewayFolder), "gateway.yaml")
	if err := agentenv.WritePrivate(file, settings); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(d.Folder(gatewayFolder), "gateway.log")) // the story provokes a warning
	if err != nil {
		return err
	}
	d.closers = append(d.closers, log.Close)
	g, err := gateway.Open(ctx, file, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		return err
	}
	d.GatewayURL, d.closers = g.URL(), append(d.closers, g.Close)
	d.hosts["localhost"], err = g.Start(ctx)
	return err
}

func (s *story) goThroughTheGateway() {
	if s.GatewayURL == "" {
		return
	}
	s.act = "A hosted assistant has one address for every workspace"
	added := on(&s.script, Warehouse, (*node.Node).AddPeople, node.NewPeople{Names: []string{"Avery"}, Role: warehouse.Analyst})
	if s.err != nil {
		return
	}
	network := egress.Dialer{Named: func(context.Context, string) bool { return true }}.Transport()
	defer network.CloseIdleConnections()
	var assistant bridgehost.Host
	if assistant, s.err = connectAssistant(s.ctx, s.GatewayURL, added[0].Link, network); s.err != nil {
		return
	}
	defer assistant.Close()

	var profile struct{ Name, Nickname string }
	s.err = assistant.Call(s.ctx, "edocs_gateway_profile", bridgehost.Args{}, &profile)
	if s.told("Avery names her workspace at the gateway, then signs in and agrees there", "connected to "+profile.Nickname+" as "+profile.Name); s.err != nil {
		return
	}
	var page result.Page
	query := bridgehost.Args{"sql": "SELECT name, region FROM customers ORDER BY customer_id LIMIT 1"}
	s.err = assistant.Call(s.ctx, "run_analytics_query", query, &page)
	s.told("It queries in her role", describe(page))
	if on(&s.script, Warehouse, (*node.Node).RemovePerson, added[0].ID); s.err != nil {
		return
	}
	if s.err = assistant.Call(s.ctx, "run_analytics_query", query, &page); errors.Is(s.err, errSignedOut) {
		s.err = errSignedOut
	}
	s.wasRefused("The warehouse removes Avery, and it asks again", refusal.Denied)
}

var errSignedOut = refusal.New(refusal.Denied, "the gateway asks for a new sign-in")

// connectAssistant connects as any MCP client with OAuth would. Its person has
// one sign-in link, and so can agree only once.
func connectAssistant(ctx context.Context, address, link string, network http.RoundTripper) (bridgehost.Host, error) {
	const callback = "http://localhost/callback" // never opened
	login, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "The demo's assistant", RedirectURIs: []string{callback}},
		},
		Client: egress.Client(network),
		AuthorizationCodeFetcher: func(_ context.Context, request *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			if link == "" {
				return nil, errSignedOut
			}
			b := newBrowser(network, callback)
			b.open(link)
			b.submit(url.Values{})
			b.open(request.URL)
			b.submit(url.Values{"workspace": {Warehouse}})
			b.submit(url.Values{"decision": {"allow"}})
			link = ""
			return &auth.AuthorizationResult{Code: b.answer.Get("code"), State: b.answer.Get("state"), Iss: b.answer.Get("iss")}, b.err
		},
	})
	if err != nil {
		return bridgehost.Host{}, err
	}
	transport := &mcp.StreamableClientTransport{Endpoint: address, HTTPClient: egress.Client(network), OAuthHandler: login, DisableStandaloneSSE: true}
	return bridgehost.Connect(ctx, transport, "", nil)
}
