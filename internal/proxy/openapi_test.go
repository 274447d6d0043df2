package proxy

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/edocs-dev/edocs/aauth"
)

// Whatever a resource describes and a model passes, a call stays on the resource.
func FuzzOpenAPI(f *testing.F) {
	f.Add(`{"openapi":"3.0.0","servers":[{"url":"//{h}/v1","variables":{"h":null}},null],"paths":{"/a/{x}":{"parameters":[null,{"name":"x","in":"path"}],"get":{}}}}`, `{"x":["a",{"b":1}]}`)
	f.Add(`{"openapi":"3.1.0","paths":{"/":null,"@b.example":{"get":{}},"//b.example":{"put":{"requestBody":{"content":{"text/plain":null}}}}}}`, `{"body":"a"}`)
	f.Add(`{"openapi":"3.0.0","servers":[{"url":"x:@b.example"}],"paths":{"/":{"get":{"parameters":[{"name":"q","in":"query","schema":{"$ref":"#/components/schemas/A"}}]}}},"components":{"schemas":{"A":{"items":{"$ref":"#/components/schemas/A"}}}}}`, `{"q":{"a":null}}`)
	f.Add(`{"openapi":"3.0.0","components":{"schemas":{"A":null},"parameters":{"B":{"$ref":"#/components/parameters/B"}}}}`, `null`)
	f.Add(`{"openapi":"3.0.0"}`, `{}`)
	m := &aauth.Metadata{Issuer: "https://a.example", Vocabularies: map[aauth.Vocabulary]string{aauth.OpenAPI: "https://a.example/openapi"}}
	f.Fuzz(func(t *testing.T, description, arguments string) {
		ops, _ := openAPIOperations(m, []byte(description))
		for _, op := range ops {
			if schema, _, err := op.route.inputSchema(1000); err == nil && !json.Valid(schema) {
				t.Errorf("the schema is %s", schema)
			}
			if req, err := op.route.request(t.Context(), m.Issuer, json.RawMessage(arguments)); err == nil && (req.URL.Host != "a.example" || req.URL.User != nil) {
				t.Errorf("the call goes to %s", req.URL)
			}
		}
	})
}

func TestOnlyAJSONBodyIsSentAsJSON(t *testing.T) {
	for mediaType, want := range map[string]string{
		"application/json; charset=utf-8": `"{}\n"`, "application/merge-patch+json": `"{}\n"`, "Application/JSON": `"{}\n"`,
		"application/x-ndjson": "{}\n", "application/jsonl": "{}\n", "text/plain": "{}\n",
	} {
		r := &route{mediaType: mediaType}
		if got, err := r.encodeBody(json.RawMessage(`"{}\n"`), http.Header{}); err != nil || string(got) != want {
			t.Errorf("%s: sent %q, %v; want %q", mediaType, got, err, want)
		}
	}
}
