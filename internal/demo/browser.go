package demo

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
)

// A browser fills in forms as a person would. After a failure it does nothing.
type browser struct {
	http.Client
	address, page string
	answer        url.Values // the query of the redirect to the callback
	err           error
}

func newBrowser(network http.RoundTripper, callback string) *browser {
	b := &browser{Client: http.Client{Transport: network}}
	b.Jar, b.err = cookiejar.New(nil)
	b.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(next.URL.String(), callback) {
			return nil
		}
		b.answer = next.URL.Query()
		return http.ErrUseLastResponse
	}
	return b
}

func (b *browser) open(address string) {
	b.load(func() (*http.Response, error) { return b.Get(address) })
}

var hiddenInput = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([\w.-]*)">`)

func (b *browser) submit(form url.Values) {
	for _, input := range hiddenInput.FindAllStringSubmatch(b.page, -1) {
		form.Set(input[1], input[2])
	}
	b.load(func() (*http.Response, error) { return b.PostForm(b.address, form) })
}

func (b *browser) load(request func() (*http.Response, error)) {
	if b.err != nil {
		return
	}
	res, err := request()
	if b.err = err; err != nil {
		return
	}
	defer res.Body.Close()
	page, err := io.ReadAll(res.Body)
	b.address, b.page, b.err = res.Request.URL.String(), string(page), err
}
