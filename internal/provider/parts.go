package provider

import (
	"context"

	"github.com/edocs-dev/edocs/internal/store"
)

// A large output is stored in parts. As one value it would be copied whole by
// every layer that it passes, and written again with each change to its row.
const partSize = 256 << 10

// parts is a table of all but the first part of outputs. The first is in the row
// that owns them, so a small output takes no second write.
type parts string

const (
	publishedParts parts = "provider_output_parts"
	retainedParts  parts = "provider_retained_parts"
)

func firstPart(output []byte) []byte { return output[:min(len(output), partSize)] }

func (p parts) write(tx *store.Tx, owner string, output []byte) (err error) {
	for start := partSize; start < len(output) && err == nil; start += partSize {
		err = tx.Exec("INSERT INTO "+string(p)+" (owner, start, part) VALUES ($1, $2, $3)", owner, start, firstPart(output[start:]))
	}
	return err
}

// read returns the output whose owner, size and first part a query selects.
func (p parts) read(ctx context.Context, db *store.DB, query string, args ...any) ([]byte, error) {
	type row struct {
		owner string
		size  int
		first []byte
	}
	r, err := store.One(ctx, db, func(r *row) []any { return []any{&r.owner, &r.size, &r.first} }, query, args...)
	if err != nil || r.size <= len(r.first) {
		return r.first, err
	}
	output := append(make([]byte, 0, r.size), r.first...)
	for len(output) < r.size {
		part, err := store.One(ctx, db, store.Column[[]byte], "SELECT part FROM "+string(p)+" WHERE owner = $1 AND start = $2", r.owner, len(output))
		if err != nil {
			return nil, err
		}
		output = append(output, part...)
	}
	return output, nil
}
