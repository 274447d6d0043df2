package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// parseYAML returns the file's document, which holds one node.
func parseYAML(file string, text []byte) (*yaml.Node, error) {
	var doc, second yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(text))
	err := dec.Decode(&doc)
	if errors.Is(err, io.EOF) { // nothing, or nothing but comments
		comments, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text) // these decoders replace what is invalid
		root := &yaml.Node{Kind: yaml.MappingNode}
		return &yaml.Node{Kind: yaml.DocumentNode, HeadComment: strings.TrimSpace(string(comments)), Content: []*yaml.Node{root}}, nil
	}
	if err == nil {
		if err = dec.Decode(&second); err == nil {
			return nil, refusal.Invalid("%s, line %d: a second document starts here", file, second.Line).WithHint("Remove the --- line.")
		}
	}
	if errors.Is(err, io.EOF) {
		return &doc, nil
	}
	// The parser quotes an unknown alias, which is how it reads a password that starts with *.
	problem := quoted.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "")
	return nil, refusal.Invalid("%s, %s", file, strings.Replace(problem, "line ", "near line ", 1)).
		WithHint("Indent with spaces, and put quotes around a value that holds ${NAME}, a comma or a colon.")
}

var quoted = regexp.MustCompile(` '[^']{2,}'`)

// Decode fills the struct that into points to from the text of a YAML file, and
// expands each ${NAME}. An unknown key is an error that gives its line. Fields
// have yaml tags, and are strings, booleans, positive counts, durations, or
// structs, pointers, lists and maps of those.
//
// The library's own decoder quotes values in its errors, and reads a key with
// no value as if it were absent.
func Decode(file string, text []byte, into any) error {
	doc, err := parseYAML(file, text)
	if err != nil {
		return err
	}
	d := &decoder{file: file, budget: 1<<20 + 2*len(text)}
	return d.value(doc.Content[0], reflect.ValueOf(into).Elem(), "", "")
}

type decoder struct {
	file   string
	budget int // nodes left to visit: aliases of aliases could make a small file endless
}

// A checker is a part of the file with rules beyond its shape. Its error
// continues a sentence that starts with the part's path.
type checker interface{ check() error }

func (d *decoder) fail(n *yaml.Node, path, format string, args ...any) *refusal.Error {
	return refusal.Invalid("%s, line %d: %s %s", d.file, n.Line, cmp.Or(path, "the file"), fmt.Sprintf(format, args...))
}

// value decodes n into v. option is the field's config tag: "nonempty"
// refuses a missing value, and "verbatim" leaves ${NAME} as it is.
func (d *decoder) value(n *yaml.Node, v reflect.Value, path, option string) error {
	if d.budget--; d.budget < 0 {
		return d.fail(n, path, "repeats aliases too often")
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if isNull(n) && v.Kind() != reflect.Struct {
		if option == "nonempty" {
			return d.fail(n, path, "has no value")
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(n, v.Elem(), path, option)
	case reflect.Struct:
		return d.fields(n, v, path)
	case reflect.Map:
		v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Content)/2))
		return d.pairs(n, path, func(key, value *yaml.Node, path string) error {
			elem := reflect.New(v.Type().Elem()).Elem()
			err := d.value(value, elem, path, "")
			v.SetMapIndex(reflect.ValueOf(key.Value), elem)
			return err
		})
	case reflect.Slice:
		if n.Kind != yaml.SequenceNode {
			return d.fail(n, path, "must be a list, such as [a, b]")
		}
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			if err := d.value(item, v.Index(i), path, "nonempty"); err != nil {
				return err
			}
		}
		return nil
	}
	return d.scalar(n, v, path, option)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (d *decoder) fields(n *yaml.Node, v reflect.Value, path string) error {
	err := d.pairs(n, path, func(key, value *yaml.Node, keyPath string) error {
		var known []string
		for _, field := range reflect.VisibleFields(v.Type()) {
			name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if name == "" {
				continue
			}
			if name == key.Value {
				return d.value(value, v.FieldByIndex(field.Index), keyPath, field.Tag.Get("config"))
			}
			known = append(known, name)
		}
		what := "an unknown key"
		if plainKey.MatchString(key.Value) { // else it may be a URL that has lost its own key
			what = fmt.Sprintf("the unknown key %q", key.Value)
		}
		return d.fail(key, path, "has %s", what).WithHint("The keys here are %s.", strings.Join(known, ", "))
	})
	if c, ok := reflect.TypeAssert[checker](v); ok && err == nil {
		if problem := c.check(); problem != nil {
			return d.fail(n, path, "%v", problem)
		}
	}
	return err
}

var plainKey = regexp.MustCompile(`^[\w <-]+$`)

func (d *decoder) pairs(n *yaml.Node, path string, each func(key, value *yaml.Node, path string) error) error {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		return d.fail(n, path, "must hold keys with values, such as {a: b}")
	}
	lines := make(map[string]int, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode || key.Value == "" || key.ShortTag() == "!!merge" {
			return d.fail(key, path, "has a key that is not a name")
		}
		if first, ok := lines[key.Value]; ok {
			return d.fail(key, path, "repeats the key of line %d", first)
		}
		lines[key.Value] = key.Line
		name := key.Value
		if IsURL(name) {
			name = "(a URL)"
		}
		if err := each(key, pair[1], strings.TrimPrefix(path+"."+name, ".")); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, path, option string) error {
	if n.Kind != yaml.ScalarNode {
		return d.fail(n, path, "must be a single value")
	}
	if n.Style&yaml.TaggedStyle != 0 { // "rows: !archived AND x" would lose its first word
		return d.fail(n, path, "starts with !, which YAML reads as a tag").WithHint("Put quotes around the value.")
	}
	text := n.Value
	if option != "verbatim" {
		var err error
		if text, err = expand(text); err != nil {
			return d.fail(n, path, "%v", err)
		}
	}
	if text == "" && option == "nonempty" {
		return d.fail(n, path, "has no value")
	}
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, ok := parseDuration(text)
		if !ok || duration <= 0 {
			return d.fail(n, path, "must be a time such as 30s or 2m")
		}
		v.SetInt(duration)
	case v.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return d.fail(n, path, "must be true or false")
		}
		v.SetBool(b)
	case v.CanInt():
		count, ok := parseCount(text)
		if !ok {
			return d.fail(n, path, "must be a whole number above 0")
		}
		v.SetInt(count)
	default:
		v.SetString(text)
	}
	return nil
}

// parseCount reads a positive whole number, also as 1e8 or 100_000.
func parseCount(text string) (int64, bool) {
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return int64(f), err == nil && f >= 1 && f <= 1e18 && f == math.Trunc(f)
}
