package main

import (
	"bytes"
	"errors"
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var pages = strings.Fields(`/documents /documents/derived /rules /rules/edit /rules/try /functions /functions/new
	/requests /requests/mine /requests/missions /sentinel /sentinel/dataflows /sentinel/controllers /sentinel/bindings /sentinel/functions
	/query /query/columns /query/review /audit /audit?actor=nobody /audit/export?format=csv
	/access /access/agents /access/keys /access/peers /access/connect`)

func (w *world) signIn(n *node) error {
	var login struct{ Link string }
	if err := w.operate(n, &login, "login"); err != nil {
		return err
	}
	return n.browser.SignIn(login.Link)
}

// pages opens each page of Alice's console.
func (w *world) pages() {
	for _, path := range pages {
		w.visit(w.alice, "`"+path+"`", path)
	}
}

// visit times opening a page, and then answering it with each form, given as a query.
func (w *world) visit(n *node, name, path string, queries ...string) {
	w.step(name, func() (err error) {
		forms := make([]url.Values, len(queries))
		for i, query := range queries {
			if forms[i], err = url.ParseQuery(query); err != nil {
				return err
			}
		}
		_, err = n.browser.Walk(n.url+path, forms...)
		return err
	})
}

var settingField = regexp.MustCompile(`<select name="([^"]+)" class="setting"`)

// forms fills in the forms of Alice's console.
func (w *world) forms() {
	a := w.alice
	var document struct{ ID, URI string }
	if !w.check("the document's id", w.operate(a, &document, "doc", "enable", "readings")) {
		return
	}
	page, uri := "/documents/alice/"+document.ID, url.QueryEscape(document.URI)
	w.visit(a, "A document's page", page)
	w.visit(a, "Editing a document", page, "do=edit&title=readings&description=Levels")
	w.visit(a, "Disabling and enabling a document", page, "do=disable", "do=enable")
	w.step("Uploading a file", w.upload)

	rule := "effect=allow&target=doc+" + uri + "&function=identity@1&to=aauth:carol@bob.localhost&role=analyst&match=usual"
	w.visit(a, "Reviewing and saving a rule", "/rules/edit", "do=review&"+rule, "do=save&"+rule)
	w.visit(a, "Trying the rules", "/rules/try", "do=try&try_doc="+uri+"&try_function=identity@1&try_to=aauth:carol@bob.localhost")
	w.visit(a, "Removing a rule", "/rules", "do=remove&id=rule-3")
	w.visit(a, "Adding a function", "/functions/new", "do=add&id=first@1&description=One+row&sql=FROM+document+LIMIT+1")
	w.visit(a, "Denying a request", "/requests", "do=deny")
	w.visit(a, "Running a query as two roles", "/query", "do=run&role=analyst&role=admin&sql=FROM+readings")

	columns := "/query/columns?table=readings"
	settings, err := a.browser.Open(a.url + columns)
	field := settingField.FindStringSubmatch(settings.Text)
	if field == nil {
		err = errors.Join(err, errors.New("it has no setting"))
	}
	if w.check(columns, err) {
		w.visit(a, "Masking a column", columns, "do=save&"+url.QueryEscape(html.UnescapeString(field[1]))+"=mask")
	}
	w.visit(a, "Verifying the audit log", "/audit", "do=verify")
	w.visit(a, "Adding a person", "/access", "do=add&name=Casey&role=analyst")
	w.visit(a, "Adding an agent", "/access/agents", "do=add&name=helper")
	w.visit(a, "Adding and revoking a key", "/access/keys", "do=add&name=reports&role=analyst", "do=revoke")
	w.visit(a, "Adding a peer", "/access/peers", "do=add&url="+url.QueryEscape(w.bob.url))
	w.visit(w.bob, "Withdrawing a consent", "/requests/mine", "do=withdraw")
	w.visit(w.bob, "Ending a mission", "/requests/missions", "do=end")
}

func (w *world) upload() error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", "uploaded.csv")
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, csv(w.columns, w.bytes/10))
	if err = errors.Join(err, form.Close()); err != nil {
		return err
	}
	_, err = w.alice.browser.Send(http.MethodPost, w.alice.url+"/documents/upload", form.FormDataContentType(), &body)
	return err
}
