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

// A Page is where a browser has come to.
type Page struct {
	URL, Text string
	Location  string // of a redirect that was not followed
}

// Open gets a page.
func (b Browser) Open(address string) (Page, error) { return b.Send(http.MethodGet, address, "", nil) }

// Send makes a request, which must not fail.
func (b Browser) Send(method, address, contentType string, body io.Reader) (Page, error) {
	request, err := http.NewRequest(method, address, body)
	if err != nil {
		return Page{}, err
	}
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := b.Do(request)
	if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	page := Page{response.Request.URL.String(), string(text), response.Header.Get("Location")}
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		_, main, _ := strings.Cut(page.Text, "<main")
		err = fmt.Errorf("%s: %s: %.1500s", response.Request.URL.Path, response.Status, cmp.Or(main, page.Text))
	}
	return page, err
}

// Walk opens a page, and answers it and those that follow with a form each. A
// hidden field that a form lacks gets its first value on the page. Walk returns
// where the last one leads.
func (b Browser) Walk(address string, forms ...url.Values) (location string, err error) {
	page, err := b.Open(address)
	for ; err == nil && len(forms) > 0; forms = forms[1:] {
		form := maps.Clone(forms[0])
		for _, input := range hiddenInput.FindAllStringSubmatch(page.Text, -1) {
			if !form.Has(input[1]) {
				form.Set(input[1], html.UnescapeString(input[2]))
			}
		}
		page, err = b.Send(http.MethodPost, page.URL, "application/x-www-form-urlencoded", strings.NewReader(form.Encode()))
	}
	return page.Location, err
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
