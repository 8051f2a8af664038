package faults_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// cluster is three nodes on one PostgreSQL, all connected to both chat platforms.
type cluster struct {
	site  *harness.Site
	nodes []*harness.Node
	chat  *chat
	ada   *person
	key   string
}

func TestThreeNodes(t *testing.T) {
	for name, site := range map[string]func(*testing.T) *harness.Site{
		"direct": func(t *testing.T) *harness.Site { return harness.On(t, storagetest.Postgres(t)) },
		"behind PgBouncer": func(t *testing.T) *harness.Site {
			return harness.On(t, storagetest.BehindPgBouncer(t, storagetest.Postgres(t)), "COUNTERSIGN_POLL_ONLY=true")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, site(t))
			t.Run("ask on one, answer on another, wake on a third", c.wakesAcrossNodes)
			t.Run("one run per permit", c.spendsOnce)
			t.Run("one card, and one warning per threshold", c.warnsOnce)
			t.Run("ten notifications a minute in all", c.sharesTheNotificationLimit)
			t.Run("a click counts once, whichever nodes get it", c.takesEachClickOnce)
			t.Run("a node with another secret refuses to start", c.refusesAnotherSecret)
			for _, node := range c.nodes {
				if log := node.Log.String(); strings.Contains(log, "level=ERROR") || strings.Contains(log, "level=WARN") {
					t.Errorf("nothing was wrong, yet %s complains", node.URL)
				}
			}
		})
	}
}

func newCluster(t *testing.T, site *harness.Site) *cluster {
	c := &cluster{}
	c.site, c.chat = withChat(t, site.With("COUNTERSIGN_ESCALATE_AFTER=2s,3s", "COUNTERSIGN_SWEEP_INTERVAL=100ms"))
	for range 3 {
		c.nodes = append(c.nodes, c.site.Serve())
	}
	c.ada = c.chat.register(c.site, "ada")
	c.key = c.site.Key("hermes", "--owner", "ada")
	harness.Eventually(t, "every node to connect", func() bool { return c.chat.slack.Sockets() == 2*3 && c.chat.discord.Identifies() == 3 })
	return c
}

func (c *cluster) agent(node int) *client.Client { return c.nodes[node%len(c.nodes)].Client(c.key) }

func (c *cluster) person(node int) *client.Client {
	return c.nodes[node%len(c.nodes)].Client(c.ada.token)
}

// reply is what a request that ran in the background came to.
type reply[T any] struct {
	value *T
	err   error
}

func inBackground[T any](request func() (*T, error)) <-chan reply[T] {
	replied := make(chan reply[T], 1)
	go func() {
		value, err := request()
		replied <- reply[T]{value, err}
	}()
	return replied
}

// atOnce makes n requests at the same time.
func atOnce[T any](n int, request func(i int) (*T, error)) []reply[T] {
	replies := make([]reply[T], n)
	var requests sync.WaitGroup
	for i := range replies {
		requests.Go(func() { replies[i].value, replies[i].err = request(i) })
	}
	requests.Wait()
	return replies
}

// awaitWaits returns once a node holds that many waiting requests.
func awaitWaits(t *testing.T, node *harness.Node, n int) {
	t.Helper()
	gauge := regexp.MustCompile(`(?m)^countersign_waits ` + strconv.Itoa(n) + `$`)
	harness.Eventually(t, fmt.Sprint(n, " waits"), func() bool {
		_, metrics := fetch(t, node, "/metrics")
		return gauge.MatchString(metrics)
	})
}

func (c *cluster) wakesAcrossNodes(t *testing.T) {
	ctx := harness.Context(t)
	for first := range c.nodes {
		id := testkit.Must(c.agent(first).Ask(ctx, client.ReviewRequest{Question: "Ship it?"}))(t).ID
		// The wait outlasts the test's patience, so only a wake-up ends it.
		woken := inBackground(func() (*client.Review, error) { return c.agent(first+2).Get(ctx, id, 5*time.Minute) })
		awaitWaits(t, c.nodes[(first+2)%3], 1)
		testkit.Must(c.person(first+1).Answer(ctx, id, client.Answer{Choice: "yes"}))(t)
		if got := <-woken; got.err != nil || !got.value.Approved() || got.value.AnsweredBy != "ada" {
			t.Fatalf("the agent got %+v, %v", got.value, got.err)
		}
	}
}

func (c *cluster) spendsOnce(t *testing.T) {
	ctx, request := harness.Context(t), client.ActionRequest{Action: client.Action{Kind: "shell", Command: "terraform apply"}}
	try := func(i int) (*client.Verdict, error) { return c.agent(i).Act(ctx, request, 0) }
	tally := func(replies []reply[client.Verdict]) map[string]int {
		counts := map[string]int{}
		for _, r := range replies {
			v := testkit.Must(r.value, r.err)(t)
			counts[v.Decision+" "+v.ReviewID]++
		}
		return counts
	}
	held := atOnce(30, try)
	if got := tally(held); len(got) != 1 || held[0].value.Decision != client.DecisionPending {
		t.Fatalf("30 tries at once got %v", got)
	}
	id := held[0].value.ReviewID
	testkit.Must(c.person(1).Answer(ctx, id, client.Answer{Choice: "approve"}))(t)
	got := tally(atOnce(30, try))
	next := testkit.Must(try(0))(t).ReviewID
	if got["allow "+id] != 1 || got["pending "+next] != 29 || next == id {
		t.Errorf("30 tries at one approval got %v", got)
	}
	testkit.Must(c.agent(2).Withdraw(ctx, next))(t)
}

func (c *cluster) warnsOnce(t *testing.T) {
	ctx := harness.Context(t)
	request := client.ReviewRequest{Question: "Is anyone there?", IdempotencyKey: "once"}
	var id string
	for _, r := range atOnce(9, func(i int) (*client.Review, error) { return c.agent(i).Ask(ctx, request) }) {
		id = testkit.Must(r.value, r.err)(t).ID
	}
	// On a slow machine both thresholds pass before the first is announced, and the last then stands for both.
	const first, last = "after 2s", "after 3s"
	warnings := func(title string) int {
		stored := testkit.Must(c.person(0).Notifications(ctx, client.Paging{}))(t).Items
		return len(slices.DeleteFunc(stored, func(n client.Notification) bool { return n.ReviewID != id || !strings.Contains(n.Title, title) }))
	}
	harness.Eventually(t, "the last warning", func() bool { return warnings(last) > 0 })
	awaitDeliveries(t, c.site)
	if warnings(first) > 1 || warnings(last) != 1 {
		t.Errorf("%d and %d warnings are stored", warnings(first), warnings(last))
	}
	for _, platform := range platforms {
		cards, early, late := len(c.chat.cards()[place{platform, id}]), c.chat.saying(platform, first), c.chat.saying(platform, last)
		if cards != 1 || early > 1 || late != 1 {
			t.Errorf("%s has %d cards, and %d and %d warnings", platform, cards, early, late)
		}
	}
	testkit.Must(c.agent(0).Withdraw(ctx, id))(t)
}

func (c *cluster) sharesTheNotificationLimit(t *testing.T) {
	ctx, sent := harness.Context(t), 0
	for _, r := range atOnce(30, func(i int) (*client.Notification, error) {
		return c.agent(i).Notify(ctx, client.NotificationRequest{Title: "Still going"})
	}) {
		if r.err == nil {
			sent++
		} else {
			wantRefusal(t, r.err, "10 notifications")
		}
	}
	awaitDeliveries(t, c.site)
	if inSlack, inDiscord := c.chat.saying(viaSlack, "Still going"), c.chat.saying(viaDiscord, "Still going"); sent != 10 || inSlack != 10 || inDiscord != 10 {
		t.Errorf("%d were taken; Slack shows %d and Discord %d", sent, inSlack, inDiscord)
	}
}

// Slack gives a click to any one connection, and Discord to all.
func (c *cluster) takesEachClickOnce(t *testing.T) {
	ctx := harness.Context(t)
	for i, platform := range slices.Repeat(platforms, 3) {
		id := testkit.Must(c.agent(i).Ask(ctx, client.ReviewRequest{Question: "Which way?", Choices: []string{"left", "right"}}))(t).ID
		card, found := c.chat.awaitCard(ctx, place{platform, id})
		if !found {
			t.Fatalf("no card in %s", platform)
		}
		if told := testkit.Must(card.click(ctx, c.ada, "left"))(t); resultIn(told) != decided {
			t.Errorf("%s replied: %s", platform, told)
		}
		events := testkit.Must(c.person(i).Activity(ctx, client.ActivityFilter{ReviewID: id, Kind: "answer"}))(t).Items
		if len(events) != 1 || events[0].Via != platform || events[0].Choice != "left" {
			t.Errorf("one click in %s is on record as %+v", platform, events)
		}
	}
}

func (c *cluster) refusesAnotherSecret(t *testing.T) {
	result := c.site.With("COUNTERSIGN_LISTEN=127.0.0.1:0", "COUNTERSIGN_SECRET="+strings.Repeat("another", 6)).Try("serve")
	if result.Code != 2 || !strings.Contains(result.Stderr, "COUNTERSIGN_SECRET: this database was set up with another secret") {
		t.Errorf("got %+v", result)
	}
}
