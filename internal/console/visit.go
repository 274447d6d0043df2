package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/node"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/web"
)

// A visit is one request by someone who is signed in. Each page's data embeds
// it, so what it exports is there for the templates.
type visit struct {
	Person  person.Person
	Admin   bool // whether they are an owner, at an address that has the administration pages
	Node    aauth.ServerID
	Notice  string         // what the last action did
	Problem *refusal.Error // why this one failed

	console *console
	node    *node.Node
	ctx     context.Context // ascribes operations to the person
	w       http.ResponseWriter
	r       *http.Request
	status  int
}

var errOwnersOnly = refusal.New(refusal.Denied, "this is for the node's owners").WithHint("Your own agents and consents are on the first page.")

func (c *console) serve(w http.ResponseWriter, r *http.Request, who person.Person, p page) {
	v := &visit{
		Person: who, Admin: who.Owner && c.administer, Node: c.node.ID,
		console: c, node: c.node, ctx: node.WithActor(r.Context(), who.Name), w: w, r: r, status: http.StatusOK,
	}
	if !p.personal && !v.Admin {
		v.fail(errOwnersOnly)
		return
	}
	if err := readForm(r); err != nil {
		v.fail(err)
		return
	}
	if r.Method == http.MethodPost {
		var err error = refusal.Invalid("this page has no such action")
		if act := p.actions[r.PostForm.Get("do")]; act != nil {
			err = act(v)
		}
		if err == nil {
			return
		}
		v.status, v.Problem = web.Explain(err)
	}
	if err := p.show(v); err != nil {
		v.fail(err)
	}
}

// readForm leaves an upload unread. It refuses what is not text, which PostgreSQL would fail on.
func readForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			return refusal.New(refusal.TooLarge, "the form is too large")
		}
		return refusal.Invalid("the form is malformed")
	}
	notText := func(s string) bool { return !utf8.ValidString(s) || strings.ContainsRune(s, 0) }
	bad := notText(r.URL.Path)
	for _, values := range r.Form {
		bad = bad || slices.ContainsFunc(values, notText)
	}
	if bad {
		return refusal.Invalid("the request holds something that is not text")
	}
	return nil
}

// Value returns a field of the form or of the address, trimmed.
func (v *visit) Value(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.r.Form.Get(name), "\r\n", "\n"))
}

// Failed reports whether the page is shown again because this action failed.
func (v *visit) Failed(action string) bool { return v.Problem != nil && v.Value("do") == action }

// Typed returns what a field held when an action failed, so that it need not be typed again.
func (v *visit) Typed(name string) string {
	if v.Problem == nil {
		return ""
	}
	return v.Value(name)
}

// With returns this page's address with some of its query changed. An empty value takes a name out.
func (v *visit) With(pairs ...string) string {
	return address(v.r.URL.EscapedPath(), v.r.URL.Query(), pairs...)
}

func address(path string, query url.Values, pairs ...string) string {
	if query == nil {
		query = url.Values{}
	}
	for pair := range slices.Chunk(pairs, 2) {
		if query.Del(pair[0]); pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// CanAdminister reports whether an owner's pages are at another address than this.
func (v *visit) CanAdminister() bool { return v.Person.Owner && !v.Admin }

// Roles lists the node's roles.
func (v *visit) Roles() []string { return v.node.Catalog.Roles() }

func newPage(name string) web.Page {
	return web.Options{Funcs: funcs, Scripted: true}.NewPage(files, "pages/frame.html", "pages/parts.html", "pages/"+name+".html")
}

const noticeCookie = "notice"

func (v *visit) render(p web.Page, data any) error {
	if notice := v.console.site.Cookie(v.r, noticeCookie); notice != "" {
		v.Notice, _ = url.QueryUnescape(notice) // one that is damaged says nothing
		v.console.site.SetCookie(v.w, noticeCookie, "", -time.Second)
	}
	var targets []string
	if v.CanAdminister() {
		targets = append(targets, string(v.console.Private))
	}
	p.Render(v.w, v.status, data, targets...)
	return nil
}

var failurePage = newPage("failure")

func (v *visit) fail(err error) {
	v.status, v.Problem = web.Explain(err)
	_ = v.render(failurePage, v) // which cannot fail
}

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

func (v *visit) notify(notice string) {
	v.console.site.SetCookie(v.w, noticeCookie, url.QueryEscape(shorten(300, notice)), time.Minute)
}

// done ends an action that worked on the same page, with a notice of it.
func (v *visit) done(notice string) error { return v.doneAt(v.With(), notice) }

func (v *visit) doneAt(to, notice string) error {
	v.notify(notice)
	return v.redirect(to)
}

// perform runs an operation, and ends the action with a notice if that works.
func perform[In, Out any](v *visit, op func(context.Context, In) (Out, error), in In, notice string) error {
	if _, err := op(v.ctx, in); err != nil {
		return err
	}
	return v.done(notice)
}

// attributes reads the field of that name, which has NAME=VALUE on each line.
func (v *visit) attributes() (map[string]string, error) {
	return catalog.ParseAttributes(slices.DeleteFunc(strings.Split(v.Value("attributes"), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" }))
}
