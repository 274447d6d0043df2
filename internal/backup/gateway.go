package backup

import (
	"context"
	"os"
	"path/filepath"

	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A gateway's backup is its store alone. Its configuration may hold the keys,
// without which the backup gives nobody a token.
const gatewayFormat = "eDocs gateway backup, format 1"

// WriteGateway is [Write] for the gateway whose store is at location.
func WriteGateway(ctx context.Context, location, path string) error {
	if _, err := os.Stat(location); err != nil && !config.IsURL(location) {
		return refusal.Invalid("there is no store at %s", location).WithHint("A gateway makes one when it first runs.")
	}
	return write(ctx, path, gatewayFormat, location, nil)
}

// RestoreGateway fills the store at location, which must be empty or missing, from a gateway's backup.
func RestoreGateway(ctx context.Context, path, location string) error {
	archive, err := open(path, gatewayFormat)
	if err != nil {
		return err
	}
	defer archive.Close()
	scratch, err := os.MkdirTemp("", "edocs-restore")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := extract(archive, scratch); err != nil {
		return refusal.Invalid("%s cannot be unpacked: %v", path, err)
	}
	return copyStore(ctx, filepath.Join(scratch, storeName), location)
}
