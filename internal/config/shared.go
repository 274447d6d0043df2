package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Digest identifies what replicas must agree on: all that the file says, but for
// comments, layout, and the store and tls, which may differ between machines.
// Variables and paths count as they are written.
func (c *Config) Digest() string {
	c.digest.Do(func() { c.digest.value = digestOf(c.text) })
	return c.digest.value
}

// IsAt reports whether a file still has the text that c was read from.
func (c *Config) IsAt(path string) bool {
	text, err := read(path)
	return err == nil && bytes.Equal(text, c.text)
}

// SharesNothing reports whether the file has nothing that [Config.Digest] covers.
func (c *Config) SharesNothing() bool { return c.Digest() == digestOf(nil) }

// SharedText returns the file without its store and tls.
func (c *Config) SharedText() ([]byte, error) {
	doc, _ := split(c.text)
	return encode(doc)
}

// Take writes another replica's [Config.SharedText] to the file that [Lock] gave
// for dir, with c's own store and tls.
func (c *Config) Take(dir, file string, shared []byte) error {
	doc, err := parseYAML(file, shared)
	if err != nil {
		return err
	}
	keepBlankLines(doc, strings.Split(string(shared), "\n"))
	_, own := split(c.text)
	doc.Content[0].Content = append(doc.Content[0].Content, own...)
	return save(dir, file, doc)
}

// split parts a file that has been parsed before into what replicas share, and the other keys and values.
func split(text []byte) (shared *yaml.Node, own []*yaml.Node) {
	shared, _ = parseYAML(FileName, text)
	keepBlankLines(shared, strings.Split(string(text), "\n"))
	root := shared.Content[0]
	entries := root.Content
	root.Content = nil
	for entry := range slices.Chunk(entries, 2) {
		if key := entry[0].Value; key == "store" || key == "tls" {
			own = append(own, entry...)
		} else {
			root.Content = append(root.Content, entry...)
		}
	}
	return shared, own
}

func digestOf(text []byte) string {
	shared, _ := split(text)
	h := sha256.New()
	writeCanonical(h, shared.Content[0].Content...)
	return hex.EncodeToString(h.Sum(nil))
}

func writeCanonical(w io.Writer, nodes ...*yaml.Node) {
	for _, n := range nodes {
		if n.Kind == yaml.AliasNode { // [Decode] has bounded how far these lead
			n = n.Alias
		}
		fmt.Fprintf(w, "%d %t %q %d\n", n.Kind, isNull(n), n.Value, len(n.Content))
		writeCanonical(w, n.Content...)
	}
}
