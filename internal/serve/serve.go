// Package serve runs an HTTP server with limits on time and size, and lets the
// requests in progress finish when it stops.
package serve

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	stopTimeout = 30 * time.Second
	bodyTimeout = 30 * time.Second
	// answerTimeout allows for a long query.
	answerTimeout = 15 * time.Minute
)

// HTTP serves handler on listener until ctx ends.
func HTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return Run(ctx, listener, &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		// These hold where [Limit] is not reached: net/http waits for the body of a request that was turned away, too.
		ReadTimeout:    bodyTimeout,
		WriteTimeout:   bodyTimeout + answerTimeout,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	})
}

// Run is [HTTP] for a server with settings of its own.
func Run(ctx context.Context, listener net.Listener, server *http.Server) error {
	stopped := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		stop()
		return err
	}
	<-stopped
	return nil
}

// Limit bounds a request's body at size bytes, and the time that it may take to
// arrive, and the answer to be taken.
func Limit(w http.ResponseWriter, r *http.Request, size int64) {
	rc := http.NewResponseController(w)
	arrived := time.Now().Add(bodyTimeout + time.Duration(size>>20)*4*time.Second)
	if r.ContentLength != 0 {
		r.Body = http.MaxBytesReader(w, r.Body, size)
		_ = rc.SetReadDeadline(arrived) // net/http lifts it at the body's end; a recorder has none
	}
	_ = rc.SetWriteDeadline(arrived.Add(answerTimeout))
}
