package node

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/egress"
	"github.com/edocs-dev/edocs/internal/analytics"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/revocation"
	"github.com/edocs-dev/edocs/internal/serve"
	"github.com/edocs-dev/edocs/internal/store"
	"github.com/edocs-dev/edocs/internal/web"
)

// maxBody is the limit on a request's body.
const maxBody = 1 << 20

// largeBodies holds the limits of the paths that take more.
var largeBodies = map[string]int64{protocol.Publish.Path: protocol.MaxOutput + maxBody, UploadPath: catalog.MaxUpload + maxBody}

func (n *Node) routes(ctx context.Context) error {
	n.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	n.mux.HandleFunc("GET /readyz", n.ready)
	aauth.PublishKeys(n.mux, n.keyring.published)
	revocation.Handle(n.mux, n.People.Verifier, n.Store, n.Audit, n.People.Cascade, n.Sentinel.Cascade)
	protocol.GetHome.Handle(n.mux, n.verifier, n.home)
	web.ServeAssets(n.mux)
	n.mux.Handle("/mcp", analytics.Handler(n.Catalog, string(n.ID), n.authenticate))

	n.exchange.Routes(n.mux)
	n.People.Routes(n.mux)
	n.Provider.Routes(n.mux)
	n.Controller.Routes(n.mux)
	n.Sentinel.Routes(n.mux)
	return n.openOAuth(ctx)
}

func (n *Node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ServeLimited(w, r, http.HandlerFunc(n.route))
}

// byPolicy lists the starts of the paths that obey edocs.yaml without asking the
// catalog: its groups, its OAuth clients and its roles for sign-in. A proposal is
// among them so that nobody is asked to consent to a call that would be refused, and
// the call itself so that its grant is not used up.
var byPolicy = []string{protocol.Decide.Path, "/aauth/resource/authorize", protocol.ProviderMCPPath, "/oauth/authorize", "/oauth/token", "/signin/"}

func (n *Node) route(w http.ResponseWriter, r *http.Request) {
	if n.Store.Shared() && slices.ContainsFunc(byPolicy, func(start string) bool { return strings.HasPrefix(r.URL.Path, start) }) {
		if err := n.Catalog.Agree(r.Context()); err != nil {
			if refusal.CodeOf(err) == "" && r.Context().Err() == nil {
				slog.Error("the policy in force could not be read", "error", err)
			}
			protocol.WriteError(w, r, refusal.Of(err)) // 503, on which an OAuth client keeps its tokens
			return
		}
	}
	if isMCP := r.URL.Path == "/mcp" || r.URL.Path == protocol.ProviderMCPPath; !isMCP || !serve.RefuseBatch(w, r) {
		n.mux.ServeHTTP(w, r)
	}
}

// ServeLimited passes a request to next under a node's limits on size and time.
func ServeLimited(w http.ResponseWriter, r *http.Request, next http.Handler) {
	limit := max(maxBody, largeBodies[r.URL.Path])
	if r.ContentLength > limit {
		aauth.WriteError(w, aauth.Errorf(http.StatusRequestEntityTooLarge, aauth.InvalidRequest, "the limit for a request's body here is %d MiB", limit>>20))
		return
	}
	serve.Limit(w, r, limit)
	next.ServeHTTP(w, r)
}

// ready asks only the store, and whether the policy is in force.
// A source or peer that is down is so for every replica alike.
func (n *Node) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	_, err := store.Exists(ctx, n.Store, "SELECT 1 FROM node_identity")
	if err == nil {
		err = n.Catalog.Agree(ctx)
	}
	switch {
	case errors.Is(err, catalog.ErrOtherPolicy):
		http.Error(w, "This replica's edocs.yaml is not the policy in force. Run `edocs doctor` there.", http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, "The store does not answer.", http.StatusServiceUnavailable)
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}

// newClient returns the client of all the node's roles. Only a server that the owner named may be at a private address.
func (n *Node) newClient() *http.Client {
	network := egress.Dialer{Named: func(ctx context.Context, address string) bool {
		ids := []aauth.ServerID{aauth.ServerID("https://" + strings.TrimSuffix(address, ":443")), aauth.ServerID("http://" + address)}
		return slices.ContainsFunc(ids, func(id aauth.ServerID) bool {
			named, _ := n.People.Trusts(ctx, id) // a store that cannot be read names nobody
			return named && id.Address() == address
		})
	}}.Transport()
	n.closers = append(n.closers, func() error { network.CloseIdleConnections(); return nil })
	return egress.Client(transport{n, network})
}

// A transport saves the socket when one role calls another of the same node.
// The call is signed and checked like any other.
type transport struct {
	node    *Node
	network http.RoundTripper
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !t.node.ID.Owns(req.URL.String()) {
		return t.network.RoundTrip(req)
	}
	w := &recorder{header: http.Header{}, status: http.StatusOK}
	t.node.route(w, req.WithContext(req.Context())) // a copy, which the mux may write to
	return &http.Response{StatusCode: w.status, Header: w.header, Body: io.NopCloser(&w.Buffer), Request: req}, nil
}

type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
