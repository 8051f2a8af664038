package e2e_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func scrape(t *testing.T, node *harness.Node, token string) string {
	t.Helper()
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, node.URL+"/metrics", nil))(t)
	request.Header.Set("Authorization", "Bearer "+token)
	response := testkit.Must(http.DefaultClient.Do(request))(t)
	defer func() { _ = response.Body.Close() }()
	return string(testkit.Must(io.ReadAll(response.Body))(t))
}

// waitOn starts a long poll, and returns once the node holds it.
func waitOn(t *testing.T, node *harness.Node, key string) <-chan error {
	t.Helper()
	agent, ended := node.Client(key), make(chan error, 1)
	id := testkit.Must(agent.Ask(t.Context(), client.ReviewRequest{Question: "Ship it?"}))(t).ID
	go func() {
		_, err := agent.Get(harness.Context(t), id, 5*time.Minute)
		ended <- err
	}()
	harness.Eventually(t, "the wait", func() bool { return strings.Contains(scrape(t, node, ""), "countersign_waits 1") })
	return ended
}

func TestTheFirstStartLogsNoCredentialAndItsCommandsWork(t *testing.T) {
	site := harness.New(t, "COUNTERSIGN_DATA_DIR=")
	node := site.Serve()
	testkit.Must(node.Log.Await(harness.Context(t), "countersign key create instance --replace"))(t)
	if log := node.Log.String(); strings.Contains(log, "csk_") || strings.Contains(log, "csp_") || strings.Contains(log, "/signin/") {
		t.Fatalf("the log holds a credential:\n%s", log)
	}
	token, key := site.Person("ada"), site.Key("instance", "--replace")
	if people := site.Run("person", "list"); strings.Count(people, "\n") != 1 || !strings.Contains(people, "ada   yes") {
		t.Fatalf("want ada as the only admin:\n%s", people)
	}
	asked := testkit.Must(node.Client(key).Ask(t.Context(), client.ReviewRequest{Question: "Ship it?"}))(t)
	node.As(token).Run("answer", asked.ID, "yes")
	cliHas(t, scrape(t, node, ""), `countersign_time_to_decision_seconds_count{kind="question"} 1`, "countersign_open_reviews 0")

	dataDir := testkit.Must(node.Log.Await(harness.Context(t), `SQLite in (.*?)"`))(t)[1]
	if mode := testkit.Must(os.Stat(filepath.Join(dataDir, "secret")))(t).Mode().Perm(); mode != 0o600 || !strings.HasPrefix(dataDir, site.Home) {
		t.Errorf("the secret in %s has mode %o", dataDir, mode)
	}
}

func TestRevokingAKeyEndsItsWait(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		key := site.Key("hermes")
		ended := waitOn(t, site.Serve(), key)
		site.Run("key", "revoke", "hermes")
		if err := <-ended; client.CodeOf(err) != "UNAUTHORIZED" {
			t.Fatalf("got %v", err)
		}
		if listed := site.Run("key", "list"); strings.Contains(listed, key) || !strings.Contains(listed, key[:8]) {
			t.Fatalf("want the key's hint alone:\n%s", listed)
		}
	})
}

func TestAShutdownAnswersTheWaitsAndExitsCleanly(t *testing.T) {
	site := harness.New(t)
	node := site.Serve()
	ended := waitOn(t, node, site.Key("hermes"))
	if code, err := node.Stop(), <-ended; code != 0 || err != nil {
		t.Fatalf("exit %d, and the wait got %v", code, err)
	}
}

func TestMetricsCanAskForAToken(t *testing.T) {
	node := harness.New(t, "COUNTERSIGN_METRICS_TOKEN=scraper").Serve()
	cliHas(t, scrape(t, node, "wrong"), "COUNTERSIGN_METRICS_TOKEN")
	cliHas(t, scrape(t, node, "scraper"), "countersign_database_up 1", "countersign_oldest_wait_seconds 0")
}

func TestABadSettingStopsTheStartWithItsName(t *testing.T) {
	for setting, words := range map[string]string{
		"LISTEN=8484":                            "COUNTERSIGN_LISTEN",
		"PUBLIC_URL=example.com":                 "COUNTERSIGN_PUBLIC_URL",
		"DATABASE_URL=postgres://u@127.0.0.1/db": "COUNTERSIGN_SECRET is required",
		"SECRET=short":                           "32 characters",
		"ESCALATE_AFTER=1d":                      "such as 24h,72h",
		"PERMIT_TTL=0s":                          "above zero",
		"AGENT_RATE=-1":                          "a whole number",
		"OPEN_QUESTIONS=maybe":                   "true or false",
		"LOG_LEVEL=loud":                         "debug, info",
		"DISABLE=review":                         "named-keys",
		"SLACK_CHANNEL=C012AB3CD":                "COUNTERSIGN_SLACK_BOT_TOKEN",
		"DISCORD_GUILD=118000000000000000":       "COUNTERSIGN_DISCORD_BOT_TOKEN",
		"MODEL_PROVIDER=openai":                  "COUNTERSIGN_MODEL_NAME",
		"OIDC_CLIENT_ID=x":                       "COUNTERSIGN_OIDC_ISSUER",
	} {
		site := harness.New(t, "COUNTERSIGN_LISTEN=127.0.0.1:0", "COUNTERSIGN_"+setting)
		cliEnded(t, site.Try("serve"), 2, "", words)
		if got := site.Try("doctor"); got.Code != 1 || !strings.Contains(got.Stdout, words) {
			t.Errorf("doctor with %s: %+v", setting, got)
		}
	}
}

func TestOperatorCommandsChangePeople(t *testing.T) {
	site := harness.New(t, "DATABASE_URL=postgres://another-program", "SECRET=of another program")
	site.Run("person", "add", "ada", "--admin", "--team", "SRE", "--team", "finance", "--email", "Ada@Example.com")
	site.Run("person", "edit", "ada", "--slack", "U0ADA", "--dm")
	row := func() string {
		return strings.Join(strings.Fields(strings.Split(site.Run("person", "list"), "\n")[1]), " ")
	}
	cliHas(t, row(), "ada yes finance,sre U0ADA - ada@example.com yes")
	site.Run("person", "edit", "ada", "--team=", "--no-admin", "--email=")
	cliHas(t, row(), "ada - - U0ADA - - yes")
	site.Key("hermes", "--service")
	site.Run("key", "edit", "hermes", "--owner", "ada")
	cliHas(t, site.Run("person", "remove", "ada"), "Revoked the key of hermes")
	cliEnded(t, site.Try("person", "token", "ada"), 2, "", "Nobody is named")
}

func TestDoctorFindsWhatKeepsCardsOutOfChat(t *testing.T) {
	site, chats := onBothChats(t, harness.New(t))
	site.Person("ada")
	if report := site.Run("doctor"); strings.Contains(report, "FAIL") || !strings.Contains(report, "Slack") || !strings.Contains(report, "Discord") {
		t.Fatalf("want both platforms well:\n%s", report)
	}
	chats.slack.AddChannel(slacktest.Conversation{ID: "C0PRIVATE", BotOutside: true})
	site = site.With("COUNTERSIGN_SLACK_CHANNEL=C0PRIVATE", "COUNTERSIGN_SLAK_CHANNEL=x")
	node := site.Serve()
	testkit.Must(node.Client(site.Key("hermes")).Ask(t.Context(), client.ReviewRequest{Question: "Ship it?"}))(t)
	harness.Eventually(t, "the failure", func() bool {
		return strings.Contains(scrape(t, node, ""), `countersign_deliveries_failing{surface="slack"} 1`)
	})
	report := site.Try("doctor")
	cliHas(t, report.Stdout, "FAIL Deliveries to slack", "invite", "warn COUNTERSIGN_SLAK_CHANNEL")
	cliHas(t, node.Log.String(), "invite")
}
