package e2e_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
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
