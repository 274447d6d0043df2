package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/metrics"
	"github.com/edocs-dev/edocs/internal/ratelimit"
	"github.com/edocs-dev/edocs/internal/serve"
)

type middleware = func(http.Handler) http.Handler

// serverFlags are the flags that a node and a gateway share.
type serverFlags struct {
	metrics string
	drain   time.Duration
}

func (f *serverFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.metrics, "metrics", "", "a private `address`, such as 127.0.0.1:9710, for Prometheus metrics (default none)")
	cmd.Flags().DurationVar(&f.drain, "drain", 0, "how long to go on serving, but fail /readyz, after a signal to stop")
}

// around calls run with the context that its server stops by, and what to put in front of its handler.
func (f *serverFlags) around(ctx context.Context, run func(context.Context, middleware) error) error {
	ctx, draining := serve.Drain(ctx, f.drain)
	if f.metrics == "" {
		return run(ctx, draining)
	}
	listener, err := net.Listen("tcp", f.metrics)
	if err != nil {
		return err
	}
	m, served := metrics.New(), make(chan error, 1)
	ctx, stop := context.WithCancel(ctx)
	go func() { served <- serve.HTTP(ctx, listener, ratelimit.New(10, 100).ByRemoteAddress(m.Handler())) }()
	err = run(ctx, func(next http.Handler) http.Handler { return draining(m.Measure(next)) })
	stop()
	return errors.Join(err, <-served)
}

// rateFlags bound how often each address may call a node.
type rateFlags struct {
	perSecond uint16
	proxies   []netip.Prefix
}

func (f *rateFlags) add(cmd *cobra.Command) {
	cmd.Flags().Uint16Var(&f.perSecond, "rate-limit", 500, "requests a second from each address but this machine's; 0 means any number")
	f.proxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	cmd.Flags().Func("trusted-proxy", "a `network`, such as 10.0.0.0/24, whose X-Forwarded-For is believed, as loopback's is", func(text string) error {
		network, err := netip.ParsePrefix(text)
		f.proxies = append(f.proxies, network)
		return err
	})
}

func (f *rateFlags) limit(next http.Handler) http.Handler {
	if f.perSecond > 0 {
		next = ratelimit.New(float64(f.perSecond), 4*int(f.perSecond)).ByRemoteAddress(next)
	}
	return ratelimit.BehindProxies(f.proxies, next)
}
