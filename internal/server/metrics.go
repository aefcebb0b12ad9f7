package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/syntax"
)

// metrics name no table or user, so any caller with a token may read them.
type metrics struct {
	registry     *prometheus.Registry
	requests     *prometheus.CounterVec
	seconds      *prometheus.HistogramVec
	commits      prometheus.Counter
	maintenance  *prometheus.CounterVec
	runs         *prometheus.CounterVec
	lag, stopped *prometheus.GaugeVec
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
		runs:    in.NewCounterVec(prometheus.CounterOpts{Name: "eider_runs_total", Help: "Tasks and refreshes that this server has run."}, []string{"outcome"}),
		lag:     in.NewGaugeVec(prometheus.GaugeOpts{Name: "eider_feed_lag_seconds", Help: "The greatest lag of the catalog's pipes, and of its mirrors."}, []string{"kind"}),
		stopped: in.NewGaugeVec(prometheus.GaugeOpts{Name: "eider_feeds_stopped", Help: "Pipes and mirrors that an error has stopped."}, []string{"kind"}),
	}
}

func (c *call) loadMetrics() (any, error) {
	if err := c.measureFeeds(); err != nil { // The other figures matter all the more when the database is down.
		c.log.Warn("cannot measure the feeds", "error", err.Error())
	}
	promhttp.HandlerFor(c.metrics.registry, promhttp.HandlerOpts{}).ServeHTTP(c, c.request)
	return nil, nil
}

// measureFeeds counts a suspended one too, since its source keeps its changes meanwhile.
func (c *call) measureFeeds() error {
	b, err := c.board(c.ctx)
	for _, kind := range []string{syntax.Pipe, syntax.Mirror} {
		var lag, stopped float64
		for _, f := range slices.DeleteFunc(slices.Clone(b.Feeds), func(f *flow.Feed) bool { return f.Kind != kind }) {
			status, errStatus := c.catalog.Heard(c.ctx, f.UUID)
			if err = cmp.Or(err, errStatus); status.Error != "" {
				stopped++
			}
			if !status.Current.IsZero() {
				lag = max(lag, time.Since(status.Current).Seconds())
			}
		}
		c.metrics.lag.WithLabelValues(kind).Set(lag)
		c.metrics.stopped.WithLabelValues(kind).Set(stopped)
	}
	return err
}
