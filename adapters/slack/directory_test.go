package slack_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/review/identity"
)

func (r *rig) clicker(who *slacktest.Person) identity.ChatUser {
	r.Helper()
	r.press(who, r.post(question("Ship it?", "yes")).Screen, "yes")
	all := r.all()
	return all[len(all)-1].User
}

func TestOnlyFullMembersCountAndBringTheirEmail(t *testing.T) {
	for name, c := range map[string]struct {
		user        slacktest.User
		grid        string
		full, email bool
	}{
		"member":                   {slacktest.User{}, "", true, true},
		"unconfirmed address":      {slacktest.User{Unconfirmed: true}, "", true, false},
		"address of unknown state": {slacktest.User{Unstated: true}, "", true, false},
		"the app's installer":      {slacktest.User{Authorized: true}, "", true, true},
		"guest":                    {slacktest.User{Guest: true}, "", false, false},
		"bot":                      {slacktest.User{Bot: true}, "", false, false},
		"deactivated":              {slacktest.User{Deleted: true}, "", false, false},
		"outsider":                 {slacktest.User{Team: "T0THEM"}, "", false, false},
		"outsider of another grid": {slacktest.User{Team: "T0THEM", Enterprise: "E0THEM"}, "E0US", false, false},
		"sister workspace":         {slacktest.User{Team: "T0SISTER", Enterprise: "E0US"}, "E0US", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fake.SetEnterprise(c.grid)
			r.listen()
			r.must(r.fake.WaitSockets(r.ctx, 2))
			c.user.ID, c.user.Email = "U0BO", "bo@example.com"
			got := r.clicker(r.fake.AddUser(c.user))
			if got.ID != "U0BO" || got.FullMember != c.full || (got.Email != "") != c.email {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestGroups(t *testing.T) {
	r := socketRig(t)
	if r.clicker(r.ada); r.fake.Calls("usergroups.list") > 0 {
		t.Error("groups were read though the policy names none")
	}
	r.groups = []string{"S0SRE", "S0FINANCE"}
	r.fake.SetGroup("S0SRE", "U0ADA")
	r.fake.SetGroup("S0FINANCE", "U0BO")
	r.fake.SetGroup("S0LUNCH", "U0ADA")
	if got := r.clicker(r.ada).Groups; !slices.Equal(got, []string{"S0SRE"}) {
		t.Errorf("groups = %q", got)
	}
	heal := r.fake.Inject(slacktest.Fault{Method: "usergroups.list", Status: http.StatusTooManyRequests})
	if got := r.clicker(r.ada).Groups; !slices.Equal(got, []string{"S0SRE"}) {
		t.Errorf("under a rate limit, groups = %q", got)
	}
	heal()
	r.fake.SetGroup("S0SRE")
	if got := r.clicker(r.ada).Groups; len(got) > 0 {
		t.Errorf("after her removal, groups = %q", got)
	}
}

func TestPlanWithoutGroupsIsExplainedInTheLog(t *testing.T) {
	r := socketRig(t)
	r.groups = []string{"S0SRE"}
	r.fake.SetFreePlan()
	if got := r.clicker(r.ada); !got.FullMember || len(got.Groups) > 0 || !strings.Contains(r.log.String(), "slack_group") {
		t.Errorf("got %+v, log = %s", got, r.log.String())
	}
}

func TestSlowLookupsGrantNothingAndKeepTheDeadline(t *testing.T) {
	r := socketRig(t)
	r.groups = []string{"S0SRE"}
	r.fake.SetGroup("S0SRE", "U0ADA")
	r.fake.Inject(slacktest.Fault{Method: "users.info", Hold: true})
	r.fake.Inject(slacktest.Fault{Method: "usergroups.list", Hold: true})
	if got := r.clicker(r.ada); got.ID != "U0ADA" || got.FullMember || got.Email != "" || len(got.Groups) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestFiftyClicksAtOnceStayWithinTheRateLimits(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.groups = []string{"S0SRE"}
		card := r.post(question("Ship it?", "yes"))
		var clicks sync.WaitGroup
		for i := range 50 {
			who := r.fake.AddUser(slacktest.User{ID: fmt.Sprint("U", i%10)})
			clicks.Go(func() {
				if err := who.Click(card.Screen, "yes"); err != nil {
					r.Error(err)
				}
			})
		}
		clicks.Wait()
		if groups, users := r.fake.Calls("usergroups.list"), r.fake.Calls("users.info"); len(r.all()) != 50 || groups > 6 || users > 20 {
			r.Errorf("%d clicks took %d reads of groups and %d of users", len(r.all()), groups, users)
		}
	})
}
