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

func TestAStatusReadLeavesTheSandboxOnlyAlone(t *testing.T) {
	p := starterPolicy(t)
	for _, line := range []string{
		"git fetch", "cd web && git fetch -q origin main 2>&1 | tail -3", "git fetch origin && git log --oneline -20 HEAD..origin/main",
		"git ls-remote origin; git rev-parse HEAD", "gh pr view 12 --json title | jq .title", "sleep 30; gh run list", "docker ps | grep db",
		"timeout 5 kubectl get pods", "gh api repos/a/b/readme --jq .content | base64 -d",
	} {
		if d := decide(p, sh(line)); d.Effect != Allow || !d.StatusRead || d.StaysInside {
			t.Errorf("%s does not leave as a status read: %+v", line, d)
		}
	}
	for _, line := range []string{
		"git pull", "docker compose ps", "docker-compose ps", "npm view left-pad", "tmux ls", "supervisorctl status", "rtk git fetch",
		"git fetch && make", "git fetch && git status", "git fetch && git diff origin/main", "git fetch && git log -p", "git fetch && cat link",
		"git fetch && git push", "docker ps; curl https://a.test", "gh pr diff 12 > /tmp/a.patch", "gh pr list | tee list.txt",
		"echo x > note; docker ps", "docker ps; cat < link", "gh pr view 12 --json title | jq -f filter", "docker ps | sort -o out",
		"PATH=bin docker ps", "PATH=bin; docker ps", "export PATH=bin; docker ps", "printf -v PATH bin; docker ps", "printf -vPATH bin; docker ps",
		"for PATH in bin; do docker ps; done", "docker() { ./x; }; docker ps", "bin/docker ps", "echo $((PATH=1)); docker ps",
		"echo ${KUBECONFIG:=k}; kubectl get pods", "source .venv/bin/activate && docker ps", "docker ps; echo $COUNTERSIGN_TOKEN",
		"kubectl get pods --kubeconfig k", "kubectl get pods -o go-template-file=t", "docker --config c ps", "gh pr view 1 --json id --jq env",
		"gh api -X GET user -F q=@file", "git -c core.sshCommand=./x fetch", "git --git-dir=sub/.git fetch", "git fetch --recurse-submodules",
		"git fetch --upload-pack=./x origin", "git fetch origin refs/*", "git fetch; git log --output=out", "git fetch; git branch -D old",
	} {
		if d := decide(p, sh(line)); len(d.Needs) > 0 && !d.StaysInside && (d.Effect == Allow || d.StatusRead) {
			t.Errorf("%s leaves: %+v", line, d)
		}
	}
}

func TestAReadThatARuleNamesNeedsNoGuard(t *testing.T) {
	p := mustParse(t, "default: ask"+sandboxRules+"  - {name: status, match: {status_read: true}, effect: allow}\n  - {name: pulls, match: {command: git pull}, effect: allow}")
	if d := decide(p, sh("git pull")); d.Effect != Allow || d.StatusRead || d.StaysInside {
		t.Errorf("%+v", d)
	}
	if d := decide(p, sh("git -C sub fetch && curl https://a.test")); !d.StatusRead || !d.StaysInside {
		t.Errorf("a rule for curl let the read out: %+v", d)
	}
}
