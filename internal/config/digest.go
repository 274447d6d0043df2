package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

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

func digestOf(text []byte) string {
	doc, _ := parseYAML(FileName, text) // it has been parsed before
	h := sha256.New()
	for entry := range slices.Chunk(doc.Content[0].Content, 2) {
		if key := entry[0].Value; key != "store" && key != "tls" {
			writeCanonical(h, entry...)
		}
	}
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
