package joining_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/joining"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestListsAreReadAsPeopleSaveThem(t *testing.T) {
	const want = `"Ben Okafor" · teams: ops, sre · ben@example.com` + "\n" + `"Wu, Dana"` + "\n"
	for name, list := range map[string]string{
		"csv":         "name,email,teams\nBen Okafor,ben@example.com,\"sre, ops\"\n\"Wu, Dana\",,\n",
		"excel":       "\uFEFFsep=;\r\nOur staff;;\r\n;;\r\nE-Mail; Full Name ;Team;\r\nBEN@example.com;Ben Okafor;sre,ops;\r\n;Wu, Dana;;\r\n;;\r\n",
		"spreadsheet": "Name\tAdmin\tEmail\tTeams\nBen Okafor\tno\tben@example.com\tsre; ops\nWu, Dana\t\t\t",
		"lines":       "# new\n\n Ben Okafor , ben@example.com, SRE, ops\r\"Wu, Dana\"",
		"copied":      "```csv\nname,Office,email,teams\nBen\u00A0Okafor,Lagos,ben@example.com,sre|ops\n\"Wu, Dana\",Oslo\n```",
		"mail":        "Ben Okafor <ben@example.com>\tsre|ops\nWu, Dana",
	} {
		var got string
		for _, entry := range testkit.Must(joining.ReadList(list, testkit.Platforms()))(t).Entries {
			got += new(identity.Person{Name: entry.Name}.Edited(entry.Details, testkit.Platforms())).Line(testkit.Platforms()) + "\n"
		}
		testkit.Equal(t, name, got, want)
	}
}

func TestAListWithAFaultAddsNobody(t *testing.T) {
	r := newRig(t, testkit.New(t))
	for list, words := range map[string]string{
		"ben\n\nAna":                               "line 3: ana is registered already",
		"ben, b@example.com\ncy, B@example.com":    "line 2: The list gives the email b@example.com twice",
		"ben\ncy, Customer Success":                "line 2: \"customer success\" can't name a team, since it has a space. Write one team as customer-success",
		"name,slack\nben,U0BEN\ncy,@cy":            "line 3: \"@CY\" is no Slack member ID",
		"name,teams\nben,sre,ops":                  "line 2: \"ops\" is under no heading",
		"name,admin\nben,maybe":                    "line 2: admin is \"maybe\"",
		"ben@example.com":                          "line 1: \"ben@example.com\" is no name",
		"Wu, Dana, dana@example.com":               "stands between",
		"name,email\n":                             "names nobody",
		"b\xe9n":                                   "UTF-8",
		strings.Repeat("x\n", joining.MaxPeople+1): "more than 200",
	} {
		testkit.Refused(t, testkit.ErrOf(r.ImportPeople(t.Context(), r.ana, list)), invalid, words)
	}
	testkit.Refused(t, testkit.ErrOf(r.ImportPeople(t.Context(), r.agent, "ben")), notEligible, "admin")
	testkit.Equal(t, "people", len(r.roster()), 1)
}

func TestAColumnThatIsPassedOverIsNamed(t *testing.T) {
	r := newRig(t, testkit.New(t))
	applied := testkit.Must(r.ImportPeople(t.Context(), r.ana, "name,tems\nben,sre"))(t)
	testkit.Equal(t, "the warning", fmt.Sprint(applied.Warnings), `[Nothing was read from "tems". The headings that count are name, email, teams, admin, slack_id and discord_id.]`)
}

func TestSeveralPeopleTakeOneSecondApproval(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		zoe := r.admin("zoe", "U0ZOE")
		list := "name,admin,slack_id,teams\nboss,yes\n"
		for i := range joining.MaxPeople - 1 {
			list += fmt.Sprintf("Person %d,,u%d,ops\n", i, i)
		}
		all, outdated := testkit.Must(r.ImportPeople(t.Context(), r.ana, list))(t).Pending, testkit.Must(r.ImportPeople(t.Context(), r.ana, "ben\nboss"))(t).Pending
		r.shows(all.ID, "Add 200 people, with 1 admin among them", `+"boss" · ADMIN`, `+"Person 198" · teams: ops · Slack U198`)
		testkit.Equal(t, "people meanwhile", len(r.roster()), 2)
		r.Approve(all.ID, zoe)
		testkit.Refused(t, r.Try(zoe, outdated.ID, "approve"), refuse.CodeStale, "")
		testkit.Equal(t, "people", len(r.roster()), 2+joining.MaxPeople)
		testkit.Equal(t, "the admin among them", r.named("boss").Admin, true)
	})
}

func TestATeamWithASpaceGetsItsSpelling(t *testing.T) {
	r := newRig(t, testkit.New(t))
	for _, policy := range []string{
		"teams: {Customer Success: {slack_channel: C1}}",
		"rules: [{name: a, match: {}, effect: ask, approvers: {team: Customer Success}}]",
		"rules: [{name: a, match: {}, effect: ask, escalate: [{after: 1m, team: Customer Success}]}]",
	} {
		testkit.Refused(t, testkit.ErrOf(r.PreviewPolicy(t.Context(), r.ana, []byte(policy))), invalid, "as customer-success")
	}
	testkit.Refused(t, testkit.ErrOf(r.Ask(t.Context(), r.agent, review.Request{Question: "q", Team: "Customer Success"})), invalid, "as customer-success")
}
