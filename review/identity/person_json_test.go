package identity

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/countersign-bot/countersign/review/platform"
)

func TestAStoredPersonKeepsItsBytes(t *testing.T) {
	const created = `"created_at":"2026-12-25T12:00:00Z"}`
	for stored, want := range map[string]platform.IDs{
		`{"id":"per_1","name":"Ada",` + created:                  nil,
		`{"id":"per_1","name":"Ada","discord_id":"2",` + created: {"discord": "2"},
		`{"id":"per_1","name":"\u003c,\"created_at\",\"x_id\":\"1\"","admin":true,"teams":["a_id","sre"],"slack_id":"U0ADA","discord_id":"2",` +
			`"email":"ada@example.com","email_through_chat":true,"direct_messages":true,"read_until":"2026-12-26T12:00:00Z",` + created: {"slack": "U0ADA", "discord": "2"},
		`{"id":"per_1","name":"Ada","slack_id":"U0ADA","later_id":"@ada:\u0026",` + created: {"slack": "U0ADA", "later": "@ada:&"},
	} {
		var p Person
		if err := json.Unmarshal([]byte(stored), &p); err != nil || !maps.Equal(p.Accounts, want) {
			t.Errorf("%s: got %v, %v", stored, p.Accounts, err)
		}
		if again, err := json.Marshal(&p); err != nil || string(again) != stored {
			t.Errorf("got %s, %v\nwant %s", again, err, stored)
		}
	}
}

func TestANewPlatformLeavesDescriptionsAsTheyWereHashed(t *testing.T) {
	platforms := platform.List{{Name: "slack", AlwaysDescribed: true}, {Name: "discord", AlwaysDescribed: true}, {Name: "later"}}
	p := &Person{Name: "Ada", Teams: []string{"ops", "sre"}, Accounts: platform.IDs{"discord": "2"}}
	if got, want := p.Describe(platforms), "name: Ada\nadmin: false\nteams: ops, sre\nslack: \ndiscord: 2\nemail: \n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	edited := p.Edited(PersonEdit{Accounts: platform.IDs{"later": " ada "}}, platforms)
	if got, want := edited.Describe(platforms), "name: Ada\nadmin: false\nteams: ops, sre\nslack: \nlater: ada\ndiscord: 2\nemail: \n"; got != want || len(p.Accounts) != 1 {
		t.Errorf("got %q, want %q, and the original has %v", got, want, p.Accounts)
	}
}
