// Package metrics counts a server's requests for Prometheus. No label holds
// anything that a caller chose.
package metrics

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/felixge/httpsnoop"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/edocs-dev/edocs/internal/version"
)

// Metrics are those of one process.
type Metrics struct {
	registry *prometheus.Registry
	requests *prometheus.HistogramVec
}

// New returns metrics of the process, the Go runtime, and what [Metrics.Measure] sees.
func New() *Metrics {
	m := &Metrics{prometheus.NewRegistry(), prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "edocs_http_request_duration_seconds", Help: "How long requests took, by route and status.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"route", "status"})}
	m.registry.MustRegister(m.requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "edocs_build_info", Help: "Which release runs.", ConstLabels: prometheus.Labels{"version": version.String()},
		}, func() float64 { return 1 }))
	return m
}

// Measure times the requests that reach next, by the pattern that routed them.
func (m *Metrics) Measure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served := httpsnoop.CaptureMetrics(next, w, r)
		m.requests.WithLabelValues(cmp.Or(r.Pattern, "other"), strconv.Itoa(served.Code)).Observe(served.Duration.Seconds())
	})
}

// Handler serves the metrics at /metrics. It has no authentication, so it needs a listener of its own.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	return mux
}
