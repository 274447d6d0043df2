package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// ParseAttributes reads a caller's attributes, each written NAME=VALUE.
func ParseAttributes(pairs []string) (map[string]string, error) {
	attributes := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, refusal.Invalid("the attribute %q is not NAME=VALUE", pair).WithHint("Write each by itself, such as `region=emea`.")
		}
		if _, repeated := attributes[name]; repeated {
			return nil, refusal.Invalid("the attribute %s is given twice, and can have one value", name)
		}
		attributes[name] = strings.TrimSpace(value)
	}
	return attributes, nil
}

// FormatAttributes writes attributes as NAME=VALUE, in order, with a separator between them.
func FormatAttributes(attributes map[string]string, separator string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		pairs = append(pairs, name+"="+attributes[name])
	}
	return strings.Join(pairs, separator)
}
