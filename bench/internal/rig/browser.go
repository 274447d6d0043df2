package rig

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/oauth2"

	"github.com/edocs-dev/edocs/aauth"
)

// Loopback returns a client that reaches this machine, whatever host a URL names.
func Loopback() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}}}
}

const callback = "http://127.0.0.1/callback"

// A Browser is a person who signs in, and connects applications by OAuth.
type Browser struct{ *http.Client }

// NewBrowser returns one in which nobody is signed in.
func NewBrowser() Browser {
	b := Browser{Loopback()}
	b.Jar, _ = cookiejar.New(nil)
	b.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if strings.HasPrefix(next.URL.String(), callback) || next.URL.Path == "/" { // done, or signed in
			return http.ErrUseLastResponse
		}
		return nil
	}
	return b
}

var hiddenInput = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)">`)

// SignIn follows a person's sign-in link.
func (b Browser) SignIn(link string) error {
	_, err := b.Walk(link, url.Values{})
	return err
}

// Walk opens a page, and answers it and those that follow with a form each. A
// hidden field that a form lacks gets its first value on the page. Walk returns
// where the last one leads.
func (b Browser) Walk(address string, forms ...url.Values) (location string, err error) {
	response, err := b.Get(address)
	for ; ; forms = forms[1:] {
		page, readErr := Page(response, err)
		if readErr != nil {
			return "", readErr
		}
		if len(forms) == 0 {
			return response.Header.Get("Location"), nil
		}
		form := maps.Clone(forms[0])
		for _, input := range hiddenInput.FindAllStringSubmatch(page, -1) {
			if !form.Has(input[1]) {
				form.Set(input[1], html.UnescapeString(input[2]))
			}
		}
		response, err = b.PostForm(response.Request.URL.String(), form)
	}
}

// Page reads a response, which must not be a failure.
func Page(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		_, main, _ := strings.Cut(string(page), "<main")
		err = fmt.Errorf("%s: %s: %.1500s", response.Request.URL.Path, response.Status, cmp.Or(main, string(page)))
	}
	return string(page), err
}

// AccessToken connects a new application to a server.
func (b Browser) AccessToken(server string, forms ...url.Values) (string, error) {
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, b.Client)
	request, err := aauth.NewRequest(ctx, http.MethodPost, server+"/oauth/register",
		map[string]any{"client_name": "Benchmark", "token_endpoint_auth_method": "none", "redirect_uris": []string{callback}})
	var registered struct {
		ID string `json:"client_id"`
	}
	if err == nil {
		err = aauth.Do(b.Client, request, &registered)
	}
	if err != nil {
		return "", err
	}
	app := oauth2.Config{ClientID: registered.ID, RedirectURL: callback, Scopes: []string{"read"}, Endpoint: oauth2.Endpoint{
		AuthURL: server + "/oauth/authorize", TokenURL: server + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams,
	}}
	verifier := oauth2.GenerateVerifier()
	location, err := b.Walk(app.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)), forms...)
	if err != nil {
		return "", err
	}
	answer, err := url.Parse(location)
	if err != nil {
		return "", err
	}
	token, err := app.Exchange(ctx, answer.Query().Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}
