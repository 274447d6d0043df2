package gateway

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/edocs-dev/edocs/internal/oauth"
	"github.com/edocs-dev/edocs/internal/ratelimit"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/tool"
	"github.com/edocs-dev/edocs/internal/version"
)

const maxRequest = 1 << 20

var implementation = &mcp.Implementation{Name: "edocs-gateway", Title: "eDocs gateway", Version: version.String()}

// A caller is the sender of one HTTP request to /mcp.
type caller struct {
	request    *http.Request
	profileID  string
	connection *connection

	messages atomic.Int32 // the oldest revisions allow several in a request
	denied   atomic.Bool  // the tenant no longer knows the caller
}

type callerKey struct{}

// endpoint returns the handler of /mcp. It is stateless: each request stands on
// its bearer token alone, and any replica can answer it.
func (g *Gateway) endpoint() http.Handler {
	server := mcp.NewServer(implementation, &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	server.AddReceivingMiddleware(g.dispatch)
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequest,
		DisableLocalhostProtection: true, // a TLS proxy sends a public Host to a loopback socket
	})
	strangers := ratelimit.New(50, 500)
	foreign := strangers.ByAddress(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Pages of other origins may not call this server.", http.StatusForbidden)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && origin != g.url {
			foreign.ServeHTTP(w, r)
			return
		}
		from, err := g.authenticate(r)
		switch {
		case err == nil:
			r = r.WithContext(context.WithValue(r.Context(), callerKey{}, from))
			sdk.ServeHTTP(&gate{ResponseWriter: w, from: from, challenge: g.oauth.Challenge}, r)
		case errors.Is(err, errRate), (isDenial(err) || errors.Is(err, errSuspended)) && !strangers.Allow(ratelimit.Address(r)):
			ratelimit.Refuse(w)
		case isDenial(err):
			g.oauth.Challenge(w, r)
		case errors.Is(err, errSuspended):
			http.Error(w, "This workspace is suspended.", http.StatusForbidden)
		default:
			http.Error(w, "Try again in a moment.", http.StatusServiceUnavailable)
		}
	})
}

// authenticate finds a request's tenant and user, from its token and nothing else.
func (g *Gateway) authenticate(r *http.Request) (*caller, error) {
	grant, err := g.oauth.Authenticate(r.Context(), oauth.Bearer(r))
	if errors.Is(err, oauth.ErrNoGrant) {
		return nil, errDisconnected
	}
	if err != nil {
		g.report(r.Context(), "", err)
		return nil, err
	}
	from := &caller{request: r, profileID: grant.Subject}
	if from.connection, err = g.connect(r.Context(), grant.ID); err != nil {
		return nil, err
	}
	return from, g.spend(from)
}

// spend counts one message against the rates of its user and tenant.
func (g *Gateway) spend(from *caller) error {
	if tenantID := from.connection.tenant.ID; !g.userRate.Allow(from.profileID) || !g.tenantRate.Allow(tenantID) {
		g.report(from.request.Context(), tenantID, errRate)
		return errRate
	}
	return nil
}

// isDenial reports whether err calls for a new sign-in.
func isDenial(err error) bool {
	return isLost(err) || isAny(err, errBearerRefused, errDisconnected, errMoved, errUnsealable)
}

// dispatch takes each request from the SDK, and turns a failure into an answer.
func (g *Gateway) dispatch(next mcp.MethodHandler) mcp.MethodHandler {
	return func(sdkCtx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		local := func() (mcp.Result, error) { return next(sdkCtx, method, req) }
		if strings.HasPrefix(method, "notifications/") {
			return local()
		}
		from := sdkCtx.Value(callerKey{}).(*caller)
		// The SDK's context holds this hop's revision, which its client would send on.
		ctx, cancel := context.WithTimeout(from.request.Context(), g.limits.CallTimeout)
		defer cancel()
		if from.messages.Add(1) > 1 && g.spend(from) != nil {
			return refuse(ctx, method, errRate)
		}
		res, err := g.answer(ctx, from, method, req, local)
		if err == nil {
			return res, nil
		}
		if e := tenantError(err); e != nil {
			return nil, e
		}
		g.report(ctx, from.connection.tenant.ID, err)
		if isDenial(err) {
			from.denied.Store(true)
		}
		return refuse(ctx, method, err)
	}
}

// refuse says what a model can do about err, and nothing of where the tenant is.
func refuse(ctx context.Context, method string, err error) (mcp.Result, error) {
	r := refusal.New(refusal.Unavailable, "the workspace could not answer").WithHint("Try again in a moment.")
	switch {
	case isAny(err, errBusy, errRate):
		r = refusal.New(refusal.Unavailable, "too many calls are in progress").WithHint("Make fewer calls at once.")
	case errors.Is(err, errTimeout):
		r = refusal.New(refusal.Timeout, "the workspace did not answer in time")
	case errors.Is(err, errTooLarge):
		r = refusal.New(refusal.TooLarge, "the workspace's answer is over %d MiB", maxReply>>20).WithHint("Ask for less.")
	}
	if method == "tools/call" {
		return tool.Refuse(ctx, r), nil
	}
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: r.Message, Data: encode(tool.Refusal{Error: r})}
}

// A gate replaces the SDK's response with a 401 if the tenant turned the caller
// away. Only that status makes a host ask its user to sign in again.
type gate struct {
	http.ResponseWriter
	from      *caller
	challenge http.HandlerFunc
	started   bool
	shut      bool
}

func (g *gate) WriteHeader(status int) {
	if g.started {
		return
	}
	g.started, g.shut = true, g.from.denied.Load()
	if g.shut {
		g.challenge(g.ResponseWriter, g.from.request)
		return
	}
	g.Header().Set("Cache-Control", "no-store")
	g.ResponseWriter.WriteHeader(status)
}

func (g *gate) Write(p []byte) (int, error) {
	if g.WriteHeader(http.StatusOK); g.shut {
		return len(p), nil
	}
	return g.ResponseWriter.Write(p)
}
