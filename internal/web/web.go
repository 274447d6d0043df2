// Package web is what every page of eDocs shares: the layout, the stylesheet,
// and the headers that keep a page from being framed, cached or posted to from
// another site.
package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/edocs-dev/edocs/internal/refusal"
)

//go:embed assets *.html
var files embed.FS

// ServeAssets serves the stylesheet and icon on mux, under /assets/.
func ServeAssets(mux *http.ServeMux) { mux.Handle("GET /assets/{file}", Assets(files)) }

// Assets serves the files of fsys.
func Assets(fsys fs.FS) http.Handler {
	assets := http.FileServerFS(fsys)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=600")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		assets.ServeHTTP(w, r)
	})
}

// A Page is a template that defines "title" and "main", and is shown in the
// layout. It may redefine the layout's "body".
type Page struct {
	template func() *template.Template
	scripted bool
}

// NewPage returns the page made of the named files.
func NewPage(fsys fs.FS, names ...string) Page { return Options{}.NewPage(fsys, names...) }

// Options are what some pages need beyond the layout.
type Options struct {
	Funcs template.FuncMap
	// Scripted lets the page's "head" load a script with the .Nonce, which may call this site.
	Scripted bool
}

// NewPage returns the page made of the named files. They are parsed on first
// use, so that commands which show no page start no slower.
func (o Options) NewPage(fsys fs.FS, names ...string) Page {
	return Page{sync.OnceValue(func() *template.Template {
		layout := template.Must(template.New("layout.html").Funcs(template.FuncMap{"prose": prose}).Funcs(o.Funcs).ParseFS(files, "layout.html"))
		return template.Must(layout.ParseFS(fsys, names...))
	}), o.Scripted}
}

// AnyTarget lets a form lead anywhere, to an app's own scheme too.
const AnyTarget = "*"

// Render answers with the page. Its forms may lead only to this site, and to
// the origins in formTargets: browsers apply that to the redirect after a post too.
func (p Page) Render(w http.ResponseWriter, status int, data any, formTargets ...string) {
	view := struct {
		Nonce string
		Data  any
	}{rand.Text(), data}
	var page bytes.Buffer
	if err := p.template().Execute(&page, view); err != nil {
		slog.Error("render a page", "error", err)
		http.Error(w, "This page could not be shown.", http.StatusInternalServerError)
		return
	}
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	policy := "default-src 'none'; style-src 'nonce-" + view.Nonce + "'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"
	if p.scripted {
		policy += "; script-src 'nonce-" + view.Nonce + "'; connect-src 'self'"
	}
	if !slices.Contains(formTargets, AnyTarget) {
		policy += "; form-action " + strings.Join(append([]string{"'self'"}, formTargets...), " ")
	}
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // the browser has gone
}

var messagePage = NewPage(files, "message.html")

// Message answers with a page that says one thing.
func Message(w http.ResponseWriter, status int, title, text string) {
	messagePage.Render(w, status, struct{ Title, Text string }{title, text})
}

// Fail answers with a page for err. An error that is not a refusal is logged,
// and the page says nothing of it.
func Fail(w http.ResponseWriter, err error) {
	status, r := Explain(err)
	Message(w, status, Sentence(r.Message), r.Hint)
}

// Explain returns the status for err, and what a person may be told of it. It
// logs an error that is not a refusal.
func Explain(err error) (int, *refusal.Error) {
	status := http.StatusBadRequest
	switch refusal.CodeOf(err) {
	case "":
		if status = http.StatusInternalServerError; !errors.Is(err, context.Canceled) {
			slog.Error("a page failed", "error", err)
		}
	case refusal.Denied:
		status = http.StatusForbidden
	case refusal.UnknownRef:
		status = http.StatusNotFound
	case refusal.TooLarge:
		status = http.StatusRequestEntityTooLarge
	case refusal.Unavailable:
		status = http.StatusServiceUnavailable
	}
	return status, refusal.Of(err)
}

var quoted = regexp.MustCompile("`([^`]+)`")

// prose escapes a hint, and sets what it has between backticks as code.
func prose(text string) template.HTML {
	return template.HTML(quoted.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>"))
}

var plainWord = regexp.MustCompile(`^[a-z]+[ ,]`)

// Sentence gives an error's message a capital letter, unless it opens with an address or an id.
func Sentence(message string) string {
	if !plainWord.MatchString(message) {
		return message
	}
	return strings.ToUpper(message[:1]) + message[1:]
}

// SameOrigin refuses a post that a page of another origin made a browser send.
func SameOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		Message(w, http.StatusForbidden, "This form came from another site", "Nothing was changed.")
	}))
	return protection.Handler(next)
}
