package bench_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// atEachSize runs an experiment on the baseline and on this checkout, and then on this checkout at ten times the size,
// at which the baseline would exhaust the machine.
func atEachSize(b *testing.B, experiment func(r *rig, times int)) {
	for _, c := range []struct {
		name    string
		program func(testing.TB) string
		times   int
		// sweep is short for this checkout, so that the work which it leaves to the sweep is measured too.
		sweep string
	}{{"baseline", harness.Baseline, 1, "1m"}, {"usual", harness.Binary, 1, "1s"}, {"ten-times", harness.Binary, 10, "1s"}} {
		b.Run(c.name, func(b *testing.B) {
			program := c.program(b)
			onEach(b, func(b *testing.B, site *harness.Site) {
				site.Program = program
				r := start(b, site.With("COUNTERSIGN_MAX_OPEN_REVIEWS=100000", "COUNTERSIGN_SWEEP_INTERVAL="+c.sweep))
				r.Person("bo", "--team", "ops")
				r.Person("cy", "--team", "ops")
				experiment(r, c.times)
				b.ReportMetric(r.peakMegabytes(), "peak-MB")
			})
		})
	}
}

// holdsEdits is a policy under which edits wait for some of the team ops, and reads pass.
func holdsEdits(approvers int) string {
	return fmt.Sprintf("default: ask\nrules:\n  - {name: reads, match: {read_only: true}, effect: allow}\n"+
		"  - {name: edits, match: {kind: edit}, effect: ask, approvers: {team: ops, count: %d}, self_approval: true}\n", approvers)
}

var allowedCall = client.ActionRequest{Action: client.Action{Kind: "shell", Command: "ls"}}

// BenchmarkLargeEdits holds 200 edits of a 1 MB file. It opens the inbox, lists a page through the API,
// and changes every edit's approvers while another agent makes allowed calls.
func BenchmarkLargeEdits(b *testing.B) {
	atEachSize(b, func(r *rig, times int) {
		b, ctx, all := r.b, r.b.Context(), r.agents(2)
		testkit.Must(r.person.ApplyPolicy(ctx, holdsEdits(1)))(b)
		file := strings.Repeat("a plain line of a file of one megabyte, to edit\n", 1_000_000/48)
		edit := client.Action{Kind: "edit", Path: "/srv/app/large.txt", Current: file, Proposed: file + "one more line\n"}
		r.copyReview(testkit.Must(all[0].Act(ctx, client.ActionRequest{Action: edit}, 0))(b).ReviewID, 200*times-1)

		browser := r.signIn("bo")
		// The baseline may run out of time on any of these.
		failed := 0
		note := func(err error) {
			if err != nil {
				failed++
				b.Log(err)
			}
		}
		var page string
		r.measure("inbox", 3, func() { note(testkit.ErrOf(r.fetch(ctx, browser, "/"))) })
		r.measure("api-page", 1, func() {
			var err error
			page, err = r.fetch(ctx, r.http, "/api/v1/reviews", "Authorization", "Bearer "+r.token)
			note(err)
		})
		b.ReportMetric(float64(len(page))/1e6, "api-page-MB")

		defer r.bystander(all[1])()
		r.measure("policy", 1, func() { note(testkit.ErrOf(r.person.ApplyPolicy(ctx, holdsEdits(2)))) })
		time.Sleep(5 * time.Second) // The sweep goes on with the edits that are left.
		b.ReportMetric(float64(failed), "steps-failed")
	})
}

// BenchmarkOpenTabs has 30 inboxes open for ten seconds, while 500 reviews wait for others and 3 calls a second are allowed.
func BenchmarkOpenTabs(b *testing.B) {
	atEachSize(b, func(r *rig, times int) {
		const window = 10 * time.Second
		b, agent, browser := r.b, r.agents(1)[0], r.signIn("ada")
		testkit.Must(r.person.ApplyPolicy(b.Context(), holdsEdits(1)))(b)
		forOthers := question
		forOthers.Team = "ops"
		asked := testkit.Must(agent.Ask(b.Context(), forOthers))(b)
		r.measure("inbox-at-one", 100, func() { r.inbox(browser) })
		r.copyReview(asked.ID, 500*times-1)
		r.measure("inbox", 100, func() { r.inbox(browser) })

		ctx, cancel := context.WithCancel(b.Context())
		var tabs sync.WaitGroup
		defer tabs.Wait()
		defer cancel()
		var refreshes atomic.Int64
		for range 30 * times {
			stream := r.openTab(ctx, browser)
			tabs.Go(func() { r.stayLive(ctx, browser, stream, &refreshes) })
		}
		harness.Eventually(b, "each tab's first refresh", func() bool { return refreshes.Load() >= int64(30*times) })
		cpu, before, began := r.metric("process_cpu_seconds_total"), refreshes.Load(), time.Now()
		for calls := time.Tick(time.Second / time.Duration(3*times)); time.Since(began) < window; <-calls {
			testkit.Must(agent.Act(ctx, allowedCall, 0))(b)
		}
		seconds := time.Since(began).Seconds()
		b.ReportMetric((r.metric("process_cpu_seconds_total")-cpu)/seconds, "server-cores")
		b.ReportMetric(float64(refreshes.Load()-before)/seconds, "refreshes/s")
	})
}

// copyReview multiplies a review in SQL, which is quicker than sending it, and gives the copies a fresh node.
func (r *rig) copyReview(id string, copies int) {
	r.node.Stop()
	db := bare(r.b, r.Site)
	exec := func(statement string) { testkit.Must(db.ExecContext(r.b.Context(), statement))(r.b) }
	for _, table := range []string{"reviews", "review_documents"} {
		var columns []string
		for _, name := range columnsOf(r.b, db, table) {
			switch name {
			case "id", "doc", "brief":
				// IDs keep their length, and so documents their size.
				name = `replace(` + name + `, id, 'rev_' || n || substr(id, 11))`
			case "idempotency_key":
				name = `''`
			}
			columns = append(columns, name)
		}
		for first := 0; first < copies && columns != nil; first += 100 {
			exec(fmt.Sprintf(`WITH RECURSIVE numbers (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM numbers WHERE n < %d) INSERT INTO %s SELECT %s FROM %[3]s, numbers WHERE id = '%[5]s'`,
				100_000+first, 100_000+min(first+100, copies)-1, table, strings.Join(columns, ", "), id))
		}
	}
	if err := db.Close(); err != nil {
		r.b.Fatal(err)
	}
	r.node.Start()
}

// columnsOf is empty for a table that the baseline lacks.
func columnsOf(b *testing.B, db *sql.DB, table string) []string {
	rows, err := db.QueryContext(b.Context(), `SELECT * FROM `+table+` LIMIT 0`)
	if err != nil {
		return nil
	}
	defer func() { _ = rows.Close() }()
	return testkit.Must(rows.Columns())(b)
}

// measure reports the mean time and server CPU of some runs of work.
func (r *rig) measure(name string, runs int, work func()) {
	cpu, began := r.metric("process_cpu_seconds_total"), time.Now()
	for range runs {
		work()
	}
	r.b.ReportMetric(milliseconds(time.Since(began))/float64(runs), name+"-ms")
	r.b.ReportMetric(1000*(r.metric("process_cpu_seconds_total")-cpu)/float64(runs), name+"-cpu-ms")
}

// peakMegabytes is the most memory that the node has held. It takes Linux.
func (r *rig) peakMegabytes() float64 {
	status := testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", r.node.PID())))(r.b)
	return testkit.Must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64))(r.b) / 1000
}

func (r *rig) signIn(name string) *http.Client {
	browser := &http.Client{Transport: r.http.Transport, Jar: testkit.Must(cookiejar.New(nil))(r.b)}
	link := regexp.MustCompile(`/signin/\S+`).FindString(r.Run("person", "link", name))
	request := testkit.Must(http.NewRequestWithContext(r.b.Context(), http.MethodPost, r.node.URL+link, nil))(r.b)
	response := testkit.Must(browser.Do(request))(r.b)
	if _ = response.Body.Close(); response.Request.URL.Path != "/" {
		r.b.Fatalf("signing in gave %s", response.Status)
	}
	return browser
}

func (r *rig) open(ctx context.Context, c *http.Client, path string, header ...string) (io.ReadCloser, error) {
	request := testkit.Must(http.NewRequestWithContext(ctx, http.MethodGet, r.node.URL+path, nil))(r.b)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return response.Body, nil
}

func (r *rig) fetch(ctx context.Context, c *http.Client, path string, header ...string) (string, error) {
	body, err := r.open(ctx, c, path, header...)
	if err != nil {
		return "", err
	}
	defer func() { _ = body.Close() }()
	page, err := io.ReadAll(body)
	return string(page), err
}

func (r *rig) inbox(browser *http.Client) string {
	return testkit.Must(r.fetch(r.b.Context(), browser, "/"))(r.b)
}

// openTab loads the inbox, and opens the stream that it names.
func (r *rig) openTab(ctx context.Context, browser *http.Client) io.ReadCloser {
	address := "/events"
	if named := regexp.MustCompile(`data-events="([^"]*)"`).FindStringSubmatch(r.inbox(browser)); named != nil {
		address = html.UnescapeString(named[1])
	}
	return testkit.Must(r.open(ctx, browser, address))(r.b)
}

// stayLive does what the page's script does: it reads the page again after each event, and then rests.
func (r *rig) stayLive(ctx context.Context, browser *http.Client, stream io.ReadCloser, refreshes *atomic.Int64) {
	const refreshGap = 400 * time.Millisecond
	changed := make(chan struct{}, 1)
	go func() {
		defer close(changed)
		defer func() { _ = stream.Close() }()
		for lines := bufio.NewScanner(stream); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "data:") && len(changed) == 0 {
				changed <- struct{}{}
			}
		}
	}()
	for range changed {
		if _, err := r.fetch(ctx, browser, "/", "Countersign-Live", "1"); err != nil && ctx.Err() == nil {
			r.b.Error(err)
		}
		refreshes.Add(1)
		time.Sleep(refreshGap)
	}
}
