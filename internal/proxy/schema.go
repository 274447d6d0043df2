package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

var schemaReference = regexp.MustCompile(`"\$ref":"#/components/schemas/([^"/]+)`)

// inputSchema returns the schema of an operation's arguments. The schemas that it
// refers to are added, nearest first, while they fit in room bytes.
func (r *route) inputSchema(room int) (schema json.RawMessage, whole bool, err error) {
	type property struct {
		Description string                `json:"description,omitempty"`
		AllOf       []*openapi3.SchemaRef `json:"allOf,omitempty"`
	}
	object := struct {
		Type       string                     `json:"type"`
		Properties map[string]any             `json:"properties"`
		Required   []string                   `json:"required,omitempty"`
		Defs       map[string]json.RawMessage `json:"$defs,omitempty"`
	}{Type: "object", Properties: map[string]any{}, Defs: map[string]json.RawMessage{}}
	add := func(name, description string, s *openapi3.SchemaRef, required bool) {
		switch {
		case s == nil:
			object.Properties[name] = property{Description: description}
		case description == "":
			object.Properties[name] = s
		default:
			object.Properties[name] = property{description, []*openapi3.SchemaRef{s}}
		}
		if required {
			object.Required = append(object.Required, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.parameters)) {
		p := r.parameters[name]
		add(name, p.Description, p.Schema, p.Required)
	}
	if r.body != nil {
		add(bodyArgument, r.body.Description, cmp.Or(r.body.Content[r.mediaType], &openapi3.MediaType{}).Schema, r.body.Required)
	}

	text, err := json.Marshal(object)
	whole, room = true, room-len(text)
	for queue := schemaReference.FindAllSubmatch(text, -1); len(queue) > 0 && err == nil; queue = queue[1:] {
		name := string(queue[0][1])
		if object.Defs[name] != nil || r.schemas[name] == nil {
			continue
		}
		if text, err = json.Marshal(r.schemas[name]); len(text) > room {
			whole = false
			break
		}
		object.Defs[name], room = text, room-len(text)-len(name)
		queue = append(queue, schemaReference.FindAllSubmatch(text, -1)...)
	}
	if err == nil {
		text, err = json.Marshal(object)
	}
	return bytes.ReplaceAll(text, []byte(`"$ref":"#/components/schemas/`), []byte(`"$ref":"#/$defs/`)), whole, err
}
