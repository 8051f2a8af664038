package e2e_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestMetricsCountPrivateReviewsOnlyBehindAToken(t *testing.T) {
	for metricsToken, counted := range map[string]bool{"": false, "only-for-prometheus": true} {
		site := harness.New(t, "COUNTERSIGN_METRICS_TOKEN="+metricsToken)
		token, key := site.Person("ada"), site.Key("hermes", "--owner", "ada")
		node := site.Serve()
		request := client.ReviewRequest{Question: "Hire?", Private: true}
		node.As(token).Run("answer", testkit.Must(node.Client(key).Ask(t.Context(), request))(t).ID, "yes")
		testkit.Must(node.Client(key).Ask(t.Context(), request))(t)
		scraped := scrape(t, node, metricsToken)
		for _, line := range []string{"countersign_open_reviews 1", "countersign_reviews_closed_total", "countersign_time_to_decision_seconds"} {
			testkit.Equal(t, "whether it has "+line, strings.Contains(scraped, line), counted)
		}
	}
}
