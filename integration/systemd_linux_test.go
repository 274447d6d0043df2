//go:build integration

package integration

import (
	"os"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/node/nodetest"
)

// It reads the unit and starts nothing. A misspelt key is only a warning, so any word of the unit fails.
func TestTheSystemdUnitIsValid(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../packaging/edocs.service")
	nodetest.Must(t, err)
	path := writeIn(t, t.TempDir(), "edocs.service", strings.ReplaceAll(string(unit), "/usr/local/bin/edocs", binary))
	if out, err := command(t, "systemd-analyze", "verify", path).CombinedOutput(); err != nil || strings.Contains(string(out), "edocs.service") {
		t.Errorf("%v\n%s", err, out)
	}
}
