package analytics

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/edocs-dev/edocs/internal/apikey"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/oauth"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/tool"
)

// Authenticate returns who a bearer token stands for. A token that is no good is
// a refusal with the code denied. Any other error is a fault, and is not taken
// to mean that the caller should sign in again.
type Authenticate func(ctx context.Context, token string) (catalog.Caller, error)

// ByKey authenticates the holders of API keys.
func ByKey(keys *apikey.Keys) Authenticate {
	return func(ctx context.Context, token string) (catalog.Caller, error) {
		key, err := keys.Lookup(ctx, token)
		return catalog.Caller{Name: key.ID, Role: key.Role, Attributes: key.Attributes}, err
	}
}

// Handler returns the handler of /mcp on the node at nodeURL. It keeps nothing
// between requests, so any replica can answer any.
func Handler(c *catalog.Catalog, nodeURL string, authenticate Authenticate) http.Handler {
	h := &handler{origin: strings.TrimSuffix(nodeURL, "/"), authenticate: authenticate}
	h.server = newServer(c, func(ctx context.Context) (catalog.Caller, error) {
		return ctx.Value(requestKey{}).(*request).caller, nil
	}, false)
	h.sdk = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return h.mcp }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: 1 << 20,
		// It would refuse the public Host that a TLS proxy sends. Origin is checked instead.
		DisableLocalhostProtection: true,
	})
	return h
}

type handler struct {
	*server
	origin       string
	authenticate Authenticate
	sdk          http.Handler
}

// A request is what a tool needs to know of the HTTP request that called it.
type request struct {
	caller catalog.Caller
	ctx    context.Context
}

type requestKey struct{}

// untilHangUp ends a call when its HTTP request does. On the older revisions the
// SDK would let it run on, though no stream is kept for the reply.
func untilHangUp(ctx context.Context) (context.Context, func()) {
	r, ok := ctx.Value(requestKey{}).(*request)
	if !ok {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(r.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if origin := r.Header.Get("Origin"); origin != "" && origin != h.origin && !isOwnLoopback(origin, r.Host) {
		fail(w, http.StatusForbidden, refusal.New(refusal.Denied, "pages of other sites may not call this server"))
		return
	}
	token := oauth.Bearer(r)
	if token == "" {
		h.challenge(w, r)
		return
	}
	caller, err := h.authenticate(r.Context(), token)
	if refusal.CodeOf(err) == refusal.Denied {
		h.challenge(w, r)
		return
	}
	if err != nil {
		if r.Context().Err() == nil {
			slog.ErrorContext(r.Context(), "a token could not be checked", "error", err)
		}
		fail(w, http.StatusServiceUnavailable, refusal.Of(err))
		return
	}
	if !h.serveDirect(w, r, caller) {
		h.sdk.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, &request{caller, r.Context()})))
	}
}

// isOwnLoopback reports whether a page came from this very socket, by a name
// that no other site can point here.
func isOwnLoopback(origin, host string) bool {
	return origin == "http://"+host && (strings.HasPrefix(host, "127.0.0.1:") || strings.HasPrefix(host, "localhost:") || strings.HasPrefix(host, "[::1]:"))
}

func (h *handler) challenge(w http.ResponseWriter, r *http.Request) {
	oauth.SetChallenge(w, r, h.origin)
	fail(w, http.StatusUnauthorized, refusal.New(refusal.Denied, "a valid API key or OAuth token is needed").
		WithHint("Send it as Authorization: Bearer TOKEN. The node's owner can make a key with `edocs key add`."))
}

func fail(w http.ResponseWriter, status int, why *refusal.Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(tool.Refusal{Error: why}) // the client has gone
}
