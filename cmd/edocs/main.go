// Command edocs lets AI agents work with data that they must not simply be
// handed. This package holds flags and wiring only.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/edocs-dev/edocs/internal/refusal"
)

func main() {
	if err := run(); err != nil {
		for line := range strings.Lines("error: " + strings.TrimSpace(err.Error())) { // it may quote a peer
			say(os.Stderr, "%s", strings.TrimSuffix(line, "\n"))
		}
		if r, ok := errors.AsType[*refusal.Error](err); ok && r.Hint != "" {
			say(os.Stderr, "hint: %s", r.Hint)
		}
		os.Exit(1)
	}
}

func run() error {
	if err := setUpLog(slog.LevelInfo); err != nil {
		return err
	}
	stopProfile, err := profile()
	if err != nil {
		return err
	}
	defer stopProfile()
	if os.Getenv("GOGC") == "" {
		// The heap is small and a call's garbage is most of its cost.
		debug.SetGCPercent(400)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return execute(ctx)
}

// setUpLog sends the log to standard error, from level up unless the environment names another.
func setUpLog(level slog.Level) error {
	if name := os.Getenv("EDOCS_LOG_LEVEL"); name != "" && level.UnmarshalText([]byte(name)) != nil {
		return refusal.Invalid("EDOCS_LOG_LEVEL is debug, info, warn or error, not %q", name)
	}
	switch format, opts := os.Getenv("EDOCS_LOG_FORMAT"), (&slog.HandlerOptions{Level: level}); format {
	case "", "text":
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, opts)))
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, opts)))
	default:
		return refusal.Invalid("EDOCS_LOG_FORMAT is text or json, not %q", format)
	}
	return nil
}
