// Package gateway is one public OAuth MCP address in front of many tenants'
// servers. It owns routing, the grants of its own clients, and the encrypted
// tokens behind them. Each tenant stays the authority on who its people are,
// and what they may see.
//
// A sign-in goes through consent.go, login.go and callback.go. A call goes
// through endpoint.go, forward.go and client.go. All that must outlast a request
// is in the store, so replicas on PostgreSQL need no stickiness.
package gateway

import (
	"context"
	"embed"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/aauth/egress"
	"github.com/edocs-dev/edocs/internal/livefile"
	"github.com/edocs-dev/edocs/internal/oauth"
	"github.com/edocs-dev/edocs/internal/ratelimit"
	"github.com/edocs-dev/edocs/internal/store"
	"github.com/edocs-dev/edocs/internal/web"
)

//go:embed migrations
var migrations embed.FS

// A Gateway is an open gateway. Opening one takes no lock, so an operator's
// command can do it while another process serves.
type Gateway struct {
	start  *Config // as it was when the gateway was opened
	url    string
	limits Limits
	file   *livefile.File[registry]
	log    *slog.Logger
	stop   func() // undoes Start

	db    *store.DB
	oauth *oauth.Server

	public, private network
	pool            *pool

	userRate, tenantRate, loginRate, events *ratelimit.Limiter
}

// Open opens the gateway that the file at path describes.
func Open(ctx context.Context, path string, log *slog.Logger) (_ *Gateway, err error) {
	g := &Gateway{
		log: log, stop: func() {}, public: newNetwork(false), private: newNetwork(true),
		loginRate: ratelimit.New(2, 100), events: ratelimit.New(1, 20),
	}
	g.file, err = livefile.Follow(path, os.ReadFile,
		func(_ *registry, text []byte) (*registry, error) { return parseConfig(path, text) },
		func(error) { g.report(context.Background(), "", errConfig) })
	if err != nil {
		return nil, err
	}
	g.start = g.registry().Config
	g.url, g.limits, g.pool = g.start.URL, g.start.Limits, newPool(g.start.Limits)
	g.userRate = ratelimit.New(float64(g.limits.UserRate), 2*g.limits.UserRate)
	g.tenantRate = ratelimit.New(float64(g.limits.TenantRate), 2*g.limits.TenantRate)

	if g.db, err = store.Open(ctx, g.start.Store); err != nil {
		return nil, err
	}
	g.oauth, err = oauth.Open(ctx, oauth.Config{
		Issuer: g.url, Store: g.db,
		Clients:   func() []oauth.Client { return g.registry().Clients },
		Documents: egress.Client(g.public),
		Consent:   g.consent, Vouch: g.vouch, Ended: g.ended,
		Fault: func(ctx context.Context, err error) { g.report(ctx, "", err) },
	})
	if err == nil {
		err = g.db.Migrate(ctx, "gateway", migrations)
	}
	if err != nil {
		g.db.Close()
		return nil, err
	}
	return g, nil
}

// Close stops the gateway, and closes its upstream clients and store.
func (g *Gateway) Close() error {
	g.stop()
	g.pool.close()
	g.public.transport.CloseIdleConnections()
	g.private.transport.CloseIdleConnections()
	return g.db.Close()
}

// URL returns the address that MCP clients are given.
func (g *Gateway) URL() string { return g.url + oauth.ResourcePath }

// registry returns the configuration as the file now stands.
func (g *Gateway) registry() *registry { return g.file.Current() }

func (g *Gateway) handler() http.Handler {
	mux, pages := http.NewServeMux(), ratelimit.New(50, 500)
	g.oauth.Mount(mux)
	web.ServeAssets(mux)
	endpoint := g.endpoint()
	mux.Handle(oauth.ResourcePath, endpoint)
	mux.Handle(oauth.ResourcePath+"/{$}", endpoint)
	mux.Handle("GET "+callbackPath+"{tenant}", pages.ByAddress(http.HandlerFunc(g.callback)))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		web.Message(w, http.StatusOK, "eDocs gateway", "To connect your workspace, add "+g.URL()+" to your assistant as an MCP server.")
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /readyz", pages.ByAddress(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if _, err := store.Exists(ctx, g.db, "SELECT 1 FROM gateway_connections"); err != nil {
			g.report(r.Context(), "", err)
			http.Error(w, "The store does not answer.", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})))
	// Many people call /mcp from an assistant's one address, so it counts users, and the addresses that it turns away.
	others := ratelimit.New(200, 1000).ByAddress(mux)
	return ratelimit.BehindProxies(g.start.proxies, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.TrimSuffix(r.URL.Path, "/") == oauth.ResourcePath {
			mux.ServeHTTP(w, r)
		} else {
			others.ServeHTTP(w, r)
		}
	}))
}
