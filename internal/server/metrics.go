package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics name no table or user, so any caller with a token may read them.
type metrics struct {
	registry    *prometheus.Registry
	requests    *prometheus.CounterVec
	seconds     *prometheus.HistogramVec
	commits     prometheus.Counter
	maintenance *prometheus.CounterVec
	runs        *prometheus.CounterVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	in := promauto.With(registry)
	return &metrics{
		registry: registry,
		requests: in.NewCounterVec(prometheus.CounterOpts{Name: "eider_requests_total", Help: "Requests answered."}, []string{"action", "status"}),
		seconds:  in.NewHistogramVec(prometheus.HistogramOpts{Name: "eider_request_duration_seconds", Help: "The time taken to answer a request."}, []string{"action"}),
		commits:  in.NewCounter(prometheus.CounterOpts{Name: "eider_commits_total", Help: "Changes that clients made to the catalog."}),
		maintenance: in.NewCounterVec(prometheus.CounterOpts{Name: "eider_tables_maintained_total", Help: "Tables that unattended maintenance worked on."},
			[]string{"outcome"}),
		runs: in.NewCounterVec(prometheus.CounterOpts{Name: "eider_runs_total", Help: "Tasks and refreshes that this server has run."}, []string{"outcome"}),
	}
}

func (c *call) loadMetrics() (any, error) {
	promhttp.HandlerFor(c.metrics.registry, promhttp.HandlerOpts{}).ServeHTTP(c, c.request)
	return nil, nil
}
