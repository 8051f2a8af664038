package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestPeopleAreImportedAndInvitedFromTheCommandLine(t *testing.T) {
	site := harness.New(t)
	ada, zoe := site.Person("ada", "--admin"), site.Person("zoe", "--admin")
	node := site.Serve()
	cliHas(t, site.Run("person", "import", site.File("first.txt", "Ben, sre\n")), `"Ben" · teams: sre`, "registered")

	list := site.File("staff.csv", "\xff\xfe"+strings.Join(strings.Split("Name\tTeams\r\nCy\tsre, ops\r\nDi\r\n", ""), "\x00")+"\x00")
	proposed := node.As(ada).Run("person", "import", list)
	cliHas(t, proposed, `"Cy" · teams: ops, sre`, "waits for a second admin")
	node.As(zoe).Run("answer", proposed[strings.LastIndex(proposed, "/")+1:], "approve")

	cliHas(t, node.As(ada).Run("person", "invite", "Cy"), node.URL+"/invitation/")
	cliHas(t, node.As(zoe).Try("person", "confirm", "Cy").Stderr, "has not signed in yet")
	node.As(ada).Run("person", "uninvite", "Cy")
	cliHas(t, site.Try("person", "uninvite", "Cy").Stderr, "has no invitation")
	cliHas(t, site.Try("person", "add", "Eve", "--team", "Customer Success").Stderr, "customer-success")
}

func TestTheFirstAdminBringsInPeopleThroughTheAPI(t *testing.T) {
	site := harness.New(t)
	node := site.Serve()
	token := site.Run("person", "token", "admin")
	send := func(method, path, body string, status int, words ...string) {
		t.Helper()
		request := testkit.Must(http.NewRequestWithContext(t.Context(), method, node.URL+"/api/v1"+path, strings.NewReader(body)))(t)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		reply := testkit.Must(http.DefaultClient.Do(request))(t)
		defer func() { _ = reply.Body.Close() }()
		cliHas(t, string(testkit.Must(io.ReadAll(reply.Body))(t)), words...)
		testkit.Equal(t, method+" "+path, reply.StatusCode, status)
	}
	send("POST", "/people/batch", `{"people": [{"name": "Ben"}, {"name": "Cy", "slack_id": "@cy"}]}`, 422, "people[1]", "no Slack member ID")
	send("POST", "/people/batch", `{"people": [{"name": "Ben"}, {"name": "Cy", "slack_id": "U0CY"}]}`, 200, `"applied"`, `"slack_id":"U0CY"`)
	send("GET", "/me", "", 200, `"name":"admin"`)
	send("PUT", "/me", `{"name": "Ada"}`, 200)
	send("GET", "/me", "", 200, `"name":"Ada"`)
	send("POST", "/invitations", `{"name": "Cy"}`, 422, "account in chat")
	send("POST", "/invitations", `{"name": "Ben"}`, 201, "/invitation/")
	send("GET", "/invitations", "", 200, `{"name":"Ben","expires_at"`)
}
