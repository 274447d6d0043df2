package oauth

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const (
	serverMetadataPath   = "/.well-known/oauth-authorization-server"
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
)

var (
	responseTypes = []string{"code"}
	grantTypes    = []string{"authorization_code", "refresh_token"}
	authMethods   = []string{"none", "client_secret_basic", "client_secret_post"}
)

// serveServerMetadata follows RFC 8414.
func (s *Server) serveServerMetadata(w http.ResponseWriter, _ *http.Request) {
	issuer := s.cfg.Issuer
	writeJSON(w, http.StatusOK, struct {
		oauthex.AuthServerMeta
		JWKSURI string `json:"jwks_uri,omitempty"` // hides the SDK's, which is written even when empty
	}{AuthServerMeta: oauthex.AuthServerMeta{
		Issuer:                                     issuer,
		AuthorizationEndpoint:                      issuer + authorizePath,
		TokenEndpoint:                              issuer + tokenPath,
		RevocationEndpoint:                         issuer + revokePath,
		RegistrationEndpoint:                       issuer + registerPath,
		ScopesSupported:                            []string{Scope},
		ResponseTypesSupported:                     responseTypes,
		ResponseModesSupported:                     []string{"query"},
		GrantTypesSupported:                        grantTypes,
		TokenEndpointAuthMethodsSupported:          authMethods,
		RevocationEndpointAuthMethodsSupported:     authMethods,
		CodeChallengeMethodsSupported:              []string{"S256"},
		AuthorizationResponseIssParameterSupported: true,
		// Clients prefer a document when it is offered, and a server on
		// loopback may have no way to the internet to fetch one.
		ClientIDMetadataDocumentSupported: s.cfg.Documents != nil && strings.HasPrefix(issuer, "https:"),
	}})
}

// serveResourceMetadata follows RFC 9728.
func (s *Server) serveResourceMetadata(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, oauthex.ProtectedResourceMetadata{
		Resource:               s.resource,
		AuthorizationServers:   []string{s.cfg.Issuer},
		ScopesSupported:        []string{Scope},
		BearerMethodsSupported: []string{"header"},
	})
}

// Bearer returns the token in a request's Authorization header, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// SetChallenge tells a client with no valid token where the server at issuer gives one (RFC 9728).
func SetChallenge(w http.ResponseWriter, r *http.Request, issuer string) {
	challenge := fmt.Sprintf("Bearer resource_metadata=%q, scope=%q", issuer+resourceMetadataPath+ResourcePath, Scope)
	if Bearer(r) != "" {
		challenge += `, error="invalid_token"`
	}
	w.Header().Set("WWW-Authenticate", challenge)
}

// Challenge answers a request that has no valid token.
func (s *Server) Challenge(w http.ResponseWriter, r *http.Request) {
	SetChallenge(w, r, s.cfg.Issuer)
	http.Error(w, "Sign in to use this server.", http.StatusUnauthorized)
}
