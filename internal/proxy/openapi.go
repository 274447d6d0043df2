package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/egress"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// fetchOpenAPI reads a description, which may be on another public server. It is
// asked for unsigned first, and signed only at the resource itself.
func (p *Proxy) fetchOpenAPI(ctx context.Context, id aauth.ServerID, address string) ([]byte, error) {
	if host, err := aauth.ServerOf(address); err != nil || host != id && host.IsLoopback() {
		return nil, refusal.New(refusal.Denied, "%s puts its OpenAPI description at an address that is not fetched", id)
	}
	req, err := http.NewRequestWithContext(asAgent(ctx), http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := egress.Client(p.network).Do(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized && id.Owns(address) {
		resp.Body.Close()
		resp, err = p.agent.RoundTrip(req)
	}
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, aauth.ReadError(resp)
	}
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxVocabulary+1))
	if len(text) > maxVocabulary {
		return nil, refusal.New(refusal.TooLarge, "the limit for an OpenAPI description is %d MiB", maxVocabulary>>20)
	}
	return text, err
}

// A route is how an OpenAPI operation is called.
type route struct {
	method, path string
	parameters   map[string]*openapi3.Parameter // by argument name
	body         *openapi3.RequestBody
	mediaType    string
	schemas      openapi3.Schemas // the document's
}

const bodyArgument = "body"

// openAPIOperations reads a description. Its loader follows no reference to another file or address.
func openAPIOperations(m *aauth.Metadata, text []byte) (ops []*operation, err error) {
	if text == nil {
		return nil, nil
	}
	defer func() {
		if recover() != nil { // a stranger wrote it, and the loader takes some things for granted
			ops, err = nil, errors.New("it is malformed")
		}
	}()
	doc, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(doc.OpenAPI, "3.") {
		return nil, errors.New("it is not OpenAPI 3")
	}
	items := doc.Paths.Map()
	for _, path := range slices.Sorted(maps.Keys(items)) {
		item := items[path]
		if item == nil || !strings.HasPrefix(path, "/") {
			continue
		}
		methods := item.Operations()
		for _, method := range slices.Sorted(maps.Keys(methods)) {
			o := methods[method]
			servers := slices.Concat(*cmp.Or(o.Servers, &openapi3.Servers{}), item.Servers, doc.Servers)
			r := &route{method: method, path: basePath(m, servers) + path, schemas: cmp.Or(doc.Components, &openapi3.Components{}).Schemas}
			r.readInputs(item, o)
			op := &operation{id: cmp.Or(o.OperationID, method+" "+path), summary: o.Summary, description: o.Description, route: r}
			op.name, op.keywords = aauth.OperationID(op.id), strings.Join(o.Tags, " ")+" "+path
			op.annotate(m.AccessMode, o.Extensions["x-aauth-access-mode"], o.Extensions["x-aauth-budget"])
			ops = append(ops, op)
		}
	}
	return ops, nil
}

// basePath returns the path of the best of a description's servers. Their hosts
// are never called: the agent's tokens are for the resource alone.
func basePath(m *aauth.Metadata, servers openapi3.Servers) (path string) {
	document, err := url.Parse(m.Vocabularies[aauth.OpenAPI])
	for i, server := range servers {
		if err != nil || server == nil {
			break
		}
		u, err := document.Parse(placeholder.ReplaceAllStringFunc(server.URL, func(name string) string {
			return cmp.Or(server.Variables[strings.Trim(name, "{}")], &openapi3.ServerVariable{}).Default
		}))
		if err != nil {
			continue
		}
		own := m.Issuer.Owns(u.String() + "/")
		if own || i == 0 {
			path = strings.TrimSuffix(u.EscapedPath(), "/")
		}
		if own {
			break
		}
	}
	return path
}

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
	// reservedHeader matches the headers that would change who calls, or what is called.
	reservedHeader = regexp.MustCompile(`(?i)^(authorization|cookie|host|connection|upgrade|te|transfer-encoding|forwarded|content-.*|signature.*|aauth-.*|proxy-.*|x-forwarded-.*|x-.*method.*|x-(original|rewrite)-url)$`)
)

func (r *route) readInputs(item *openapi3.PathItem, o *openapi3.Operation) {
	if o.RequestBody != nil && o.RequestBody.Value != nil && len(o.RequestBody.Value.Content) > 0 {
		r.body = o.RequestBody.Value
		types := slices.Sorted(maps.Keys(r.body.Content))
		r.mediaType = types[max(slices.IndexFunc(types, isJSON), 0)]
	}
	r.parameters = map[string]*openapi3.Parameter{}
	for _, ref := range slices.Concat(item.Parameters, o.Parameters) { // the operation's replace the path's
		if ref == nil || ref.Value == nil {
			continue
		}
		p, name := ref.Value, ref.Value.Name
		if p.In == openapi3.ParameterInCookie || p.In == openapi3.ParameterInHeader && reservedHeader.MatchString(name) {
			continue
		}
		if other := r.parameters[name]; other != nil && other.In != p.In || name == bodyArgument && r.body != nil {
			name = p.In + "." + name
		}
		r.parameters[name] = p
	}
}

// isJSON is false for a run of values, such as application/x-ndjson, which is given as text.
func isJSON(mediaType string) bool {
	mediaType, _, _ = mime.ParseMediaType(mediaType) // a malformed one is none
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}
