package policy

import "testing"

const sandboxRules = `
rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: work, match: {ordinary: true, in_workspace: true}, effect: allow}
  - {name: named, match: {command: ["git push *", "curl *", "go test *", "./deploy *"]}, effect: allow}
  - {name: browser-tests, match: {command: make e2e}, when: '"host" in action.needs', effect: allow}
`

func TestOnlyWhatReachesOutLeavesTheSandboxUnasked(t *testing.T) {
	p := mustParse(t, "default: ask"+sandboxRules)
	for line, confined := range map[string]bool{
		"git push origin main":                           false,
		"cd sub && git push origin main 2>&1 | tail -3":  false,
		"wget https://a.test/x":                          false,
		"timeout 5 curl https://a.test | grep ok":        false,
		"curl https://a.test && go test ./...":           true,
		"go test ./...; git push origin main":            true,
		"./x https://a.test":                             true,
		"./deploy https://a.test":                        false,
		"curl https://a.test && ./x":                     true,
		"curl https://a.test && cat link":                true,
		"curl https://a.test && git -C sub status":       true,
		"curl https://a.test/$(go test ./...)":           true,
		"sh -c 'curl https://a.test; go test ./...'":     true,
		"go test ./... > /etc/out":                       true,
		"go test ./... | curl -d @- https://a.test/post": true,
	} {
		if d := decide(p, sh(line)); d.StaysInside != confined {
			t.Errorf("%s: confined is %v", line, d.StaysInside)
		}
	}
	if d := decide(mustParse(t, "default: allow"), sh("npm install")); d.Effect != Allow || !d.StaysInside {
		t.Errorf("the default let a command out: %+v", d)
	}
}

func TestACommandThatAsksForTheHostGoesToPeople(t *testing.T) {
	for _, top := range []string{"default: allow", "default: ask\npermission: full_access"} {
		p := mustParse(t, top+sandboxRules)
		for _, line := range []string{"go test ./...", "make test", "ls", "echo", "./x", "make e2e && go test ./...", "git push origin main && go test ./..."} {
			if d := decide(p, needing(sh(line), "host")); d.Effect != Ask || d.Boundary == "" || !d.StaysInside {
				t.Errorf("%s, under %q: %+v", line, top, d)
			}
		}
		for _, line := range []string{"git push origin main", "make e2e"} {
			if d := decide(p, needing(sh(line), "host")); d.Effect != Allow || d.StaysInside {
				t.Errorf("%s, under %q: %+v", line, top, d)
			}
		}
	}
}
