package policy

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
)

// offered is all that a review stores of the grants on offer.
func offered(t *testing.T, p *Policy, a action.Action) string {
	t.Helper()
	d := decide(p, a)
	stored, err := json.Marshal(struct {
		Granted
		Asked []AskedPart
	}{Granted{Exact: d.ExactScope("keyed", ""), Wide: d.Wide}, d.Asked})
	if err != nil || !d.Settleable() {
		t.Errorf("%q: no grant is on offer: %s %v", describe(a), d.Reason, err)
	}
	return string(stored)
}

func TestNoScopeDependsOnASecret(t *testing.T) {
	p := starterPolicy(t)
	online := func(line string) action.Action { return needing(sh(line), "network:x.test") }
	for _, with := range []func(secret string) action.Action{
		func(s string) action.Action { return sh("tix login --password " + s) },
		func(s string) action.Action { return online("tix login --password " + s) },
		func(s string) action.Action { return sh("tix import https://x.test --password=" + s) },
		func(s string) action.Action { return online("DB_PASSWORD=" + s + " tix a") },
		func(s string) action.Action { return online("echo password=" + s + " | tix a") },
		func(s string) action.Action { return online("tix a <<'EOF'\npassword=" + s + "\nEOF") },
		func(s string) action.Action { return sh("git config db.password " + s + " && gen") },
		func(s string) action.Action { return sh("make serve DB_PASSWORD=" + s + " && gen") },
		func(s string) action.Action {
			return needing(tool("run", `{"command":"tix login --password `+s+`"}`), "network:x.test")
		},
		func(s string) action.Action {
			return needing(sh("go test"), "network:ghp_"+strings.Repeat(s, 4)+".x.test")
		},
		func(s string) action.Action {
			return needing(sh("go test"), "network:AKIA"+strings.ToUpper(s[:6])+"Q3ZT7XWPLM.x.test")
		},
	} {
		a := with("summer19x")
		got := offered(t, p, a)
		if other, masked := offered(t, p, with("winter20y")), offered(t, p, mask.Action(a)); got != other || got != masked || !strings.Contains(got, `"digest":"keyed"`) {
			t.Errorf("%q stores %s\nwith another secret %s\nand once masked %s", describe(a), got, other, masked)
		}
	}
}

func TestASecretLeavesTheScopesThatDoNotDependOnIt(t *testing.T) {
	p := starterPolicy(t)
	checkWide(t, p, []wideCase{{sh("tix login --password summer19x"), "any `tix` command", commands("tix login --password winter20y"), commands("other --password summer19x")}})
	if got := decide(p, sh("curl -u ada:summer19x https://x.test")).ExactScope("keyed", "").String(); got != "network:x.test" {
		t.Errorf("the exact scope of a request with a password is %q", got)
	}
}
