// Package bench_test measures the built binary over HTTP, with durable commits. `make bench` runs it.
// Each benchmark is one fixed experiment that reports its own metrics, so it is run with -benchtime 1x.
package bench_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestMain(m *testing.M) { harness.Main(m) }

// rig is a node with one admin, who answers everything.
type rig struct {
	*harness.Site
	b      *testing.B
	node   *harness.Node
	token  string
	person *client.Client
	http   *http.Client
}

// onEach runs an experiment on an empty database of each kind.
func onEach(b *testing.B, experiment func(*testing.B, *harness.Site)) {
	b.Run("sqlite", func(b *testing.B) { experiment(b, harness.New(b)) })
	b.Run("postgres", func(b *testing.B) { experiment(b, onPostgres(b)) })
}

// another is an empty site on the same kind of database.
func another(b *testing.B, site *harness.Site) *harness.Site {
	if site.Database.URL == "" {
		return harness.New(b)
	}
	return onPostgres(b)
}

func onPostgres(b *testing.B) *harness.Site {
	return harness.On(b, storage.Config{URL: storagetest.StartServer(b).NewDatabase(b)})
}

func start(b *testing.B, site *harness.Site, personFlags ...string) *rig {
	b.ReportMetric(0, "ns/op")
	transport := &http.Transport{MaxIdleConnsPerHost: 4 * agents}
	b.Cleanup(transport.CloseIdleConnections)
	// One agent's limit on its rate would cap the experiments that use one agent.
	r := &rig{Site: site.With("COUNTERSIGN_AGENT_RATE=1000000"), b: b, http: &http.Client{Transport: transport}}
	r.token = r.Person("ada", append(personFlags, "--admin")...)
	r.node = r.Serve()
	r.person = r.client(r.node, r.token)
	return r
}

func (r *rig) client(node *harness.Node, bearer string) *client.Client {
	c := node.Client(bearer)
	c.HTTP = r.http
	return c
}

func (r *rig) key(name string) string {
	return testkit.Must(r.person.CreateKey(r.b.Context(), client.KeyRequest{Name: name}))(r.b).Secret
}

func (r *rig) agents(n int) []*client.Client {
	all := make([]*client.Client, n)
	for i := range all {
		all[i] = r.client(r.node, r.key(fmt.Sprint("agent-", i)))
	}
	return all
}

// metric reads one of the node's own metrics.
func (r *rig) metric(name string) float64 {
	request := testkit.Must(http.NewRequestWithContext(r.b.Context(), http.MethodGet, r.node.URL+"/metrics", nil))(r.b)
	response := testkit.Must(r.http.Do(request))(r.b)
	defer func() { _ = response.Body.Close() }()
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(testkit.Must(io.ReadAll(response.Body))(r.b))
	if match == nil {
		r.b.Fatalf("the node reports no %s", name)
	}
	return testkit.Must(strconv.ParseFloat(string(match[1]), 64))(r.b)
}

// bare opens the site's database with no code of ours in between, and as durably as the server does.
func bare(b *testing.B, site *harness.Site) *sql.DB {
	driver, source, connections := "postgres", site.Database.URL, agents
	if source == "" {
		driver, connections = "sqlite", 1
		source = filepath.Join(site.Database.Dir, storage.FileName) + "?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=busy_timeout(60000)&_pragma=cache_size(-200000)"
	}
	db := testkit.Must(sql.Open(driver, source))(b)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	b.Cleanup(func() { _ = db.Close() })
	return db
}

// repeat has each worker run work until stop is closed, and counts the runs.
func repeat(b *testing.B, workers int, stop <-chan struct{}, work func(worker int) error) int {
	counts := make([]int, workers)
	var all sync.WaitGroup
	for worker := range workers {
		all.Go(func() {
			for {
				select {
				case <-stop:
					return
				default:
				}
				if err := work(worker); err != nil {
					b.Error(err)
					return
				}
				counts[worker]++
			}
		})
	}
	all.Wait()
	total := 0
	for _, count := range counts {
		total += count
	}
	return total
}

func quantile[T time.Duration | float64](samples []T, q float64) T {
	return slices.Sorted(slices.Values(samples))[int(float64(len(samples)-1)*q)]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
