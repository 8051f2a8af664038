package server

import (
	"context"
	"crypto/subtle"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage"
)

// metrics holds what this node counts itself. No label carries text from an agent or a person.
type metrics struct {
	// token guards the metrics. Without one anybody can read them, so they leave private reviews out.
	token string

	closedReviews, attempts *prometheus.CounterVec
	toDecision, lag         *prometheus.HistogramVec
}

func newMetrics(token string) *metrics {
	return &metrics{
		token: token,
		closedReviews: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "countersign_reviews_closed_total", Help: "Reviews that this node closed.",
		}, []string{"kind", "status"}),
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "countersign_delivery_attempts_total", Help: "Attempts at cards, notices and callbacks.",
		}, []string{"surface", "result"}),
		toDecision: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "countersign_time_to_decision_seconds", Help: "From asking to a person's decision.",
			Buckets: []float64{1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600, 72 * 3600},
		}, []string{"kind"}),
		lag: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "countersign_delivery_lag_seconds", Help: "From a change to its delivery.",
			Buckets: []float64{.1, .25, .5, 1, 2.5, 5, 15, 60, 300, 3600},
		}, []string{"surface"}),
	}
}

func (m *metrics) closed(r *review.Review) {
	if r.Private && m.token == "" {
		return
	}
	m.closedReviews.WithLabelValues(string(r.Kind), string(r.Status)).Inc()
	if r.Answer != nil {
		m.toDecision.WithLabelValues(string(r.Kind)).Observe(r.ClosedAt.Sub(r.CreatedAt).Seconds())
	}
}

func (m *metrics) attempted(a delivery.Attempt) {
	m.attempts.WithLabelValues(a.Surface, string(a.Result)).Inc()
	if a.Result == delivery.Delivered {
		m.lag.WithLabelValues(a.Surface).Observe(a.Lag.Seconds())
	}
}

// handler serves the metrics, to holders of the token if there is one.
func (m *metrics) handler(inst *Installation) http.Handler {
	registry := prometheus.NewRegistry()
	statements := prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "countersign_database_statements_total", Help: "Statements that this node ran."},
		func() float64 { return float64(storage.Statements()) })
	registry.MustRegister(statements, m.closedReviews, m.attempts, m.toDecision, m.lag, gauges{inst.Engine, inst.Feed, m.token != ""},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	serve := promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m.token != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+m.token)) != 1 {
			http.Error(w, "Send Authorization: Bearer with COUNTERSIGN_METRICS_TOKEN.", http.StatusUnauthorized)
			return
		}
		serve.ServeHTTP(w, r)
	})
}

// gauges reads the shared state at each scrape, so every node reports the same queue.
type gauges struct {
	engine      *review.Engine
	feed        *feed.Feed
	withPrivate bool
}

// Describe announces nothing: which series exist depends on the database.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("countersign_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	gauge("waits", "Requests that wait on this node.", float64(g.engine.Waiting()), nil)
	queue, queueErr := g.feed.Queue(context.Background(), identity.Operator(), g.withPrivate)
	backlog, backlogErr := g.feed.Backlog(context.Background(), identity.Operator())
	const upHelp = "Whether the database answered this scrape."
	if queueErr != nil || backlogErr != nil {
		gauge("database_up", upHelp, 0, nil)
		return
	}
	gauge("database_up", upHelp, 1, nil)
	now, open, oldest := g.engine.Now(), 0, 0.0
	for _, kind := range queue {
		open, oldest = open+kind.Count, max(oldest, now.Sub(kind.Oldest).Seconds())
	}
	gauge("open_reviews", "Reviews that wait for people.", float64(open), nil)
	gauge("oldest_wait_seconds", "The age of the oldest open review.", oldest, nil)
	for _, b := range backlog {
		surface := prometheus.Labels{"surface": b.Surface}
		gauge("deliveries_waiting", "Deliveries that have not gone out.", float64(b.Waiting), surface)
		gauge("deliveries_failing", "Waiting deliveries whose last attempt failed.", float64(b.Failing), surface)
		gauge("oldest_delivery_seconds", "The age of the oldest waiting delivery.", now.Sub(b.Oldest).Seconds(), surface)
	}
}
