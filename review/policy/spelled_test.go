package policy

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func TestAnAllowRuleLiftsTheBoundaryOnlyForWhatItSpells(t *testing.T) {
	type actions = []action.Action
	const private = `{"password":"correct-horse"}`
	for _, c := range []struct {
		match         string
		allowed, held actions
	}{
		{`command: "git push *"`, commands("git push", "git push -u origin a"), commands("git push --force origin main", "git push origin main -f",
			"git push origin +main", "git push origin :main", "git push --delete origin main", "git push --mirror")},
		{`command: ["git *", "cat *", "ssh web *"]`, commands("git pull", "cat a"), commands("git reset --hard", "cat .env", "ssh web rm -rf /")},
		{`command: "*"`, commands("./x"), commands("rm -rf a", "printenv")},
		{`command: "git push --force*"`, commands("git push --force", "git push --force-with-lease origin a"), commands("git push --force --mirror", "git push --force origin :main")},
		{`command: "git push --force origin feature-*"`, commands("git push --force origin feature-1"),
			commands("git push --force origin feature-1 main", "git push --force origin feature-1:main")},
		{`command: "rm -rf build/*"`, commands("rm -rf build/a", "rm -rf build/*", "rm -rf build/a build/b -v"),
			commands("rm -rf build/a /", "rm -rf build/ src", "rm -rf build/../src", "rm -rf build/a build/../..", "rm -rf build/.*")},
		{`command: "rm -f *.o"`, commands("rm -f a.o b.o"), commands("rm -f main.c a.o")},
		{`command: "rm -rf *"`, commands("rm -rf a b"), commands("rm -rf ~/.ssh")},
		{`command: ["git reset --hard *", "terraform destroy*", "kubectl delete pod *"]`,
			commands("git reset --hard", "git reset --hard origin/main", "terraform destroy -target a", "kubectl delete pod a -n dev"), nil},
		{`command: "psql -c DROP TABLE tmp_*"`, commands("psql -c 'DROP TABLE tmp_a'"), commands("psql -c 'DROP TABLE tmp_a; DROP TABLE users'")},
		{`command: ["cat .env*", "cat config", printenv, "cd *"]`, commands("cat .env", "cat .env.local", "printenv"), commands("cat .env ~/.ssh/id_rsa", "cd ~/.ssh && cat config")},
		{`command: "curl *"`, commands("curl -d a=1 https://a.test"), commands("curl -X DELETE https://a.test", "curl -d '"+private+"' https://a.test")},
		{`command: "curl -d * https://a.test"`, commands("curl -d '" + private + "' https://a.test"), nil},
		{`tool: [delete_x, dropTable, "purge_*", "mcp__s__wipe*"]`,
			actions{tool("delete_x", `{}`), tool("mcp__db__dropTable", `{}`), tool("mcp__s__purge_cache", `{}`), tool("mcp__s__wipeDisk", `{}`)},
			actions{tool("delete_x", `{"path":"~/.ssh/id_rsa"}`)}},
		{`server: github`, actions{tool("mcp__github__comment", private)}, actions{tool("mcp__github__delete_repo", `{}`)}},
		{`tool: "*"`, actions{tool("mcp__s__x", `{}`)}, actions{tool("mcp__s__delete_x", `{}`), tool("mcp__s__x", private)}},
		{`tool: [query, Read, run]`, actions{tool("query", `{"sql":"select 1"}`)},
			actions{tool("query", `{"sql":"drop table a"}`), tool("Read", `{"file_path":".env"}`), tool("run", `{"command":"rm -rf /"}`)}},
		{`host: a.test`, actions{request("POST", "https://a.test/x", private)}, actions{request("DELETE", "https://a.test/x", "")}},
		{`method: [POST, DELETE]`, actions{request("DELETE", "https://a.test/x", "")}, actions{request("POST", "https://a.test/x", private)}},
		{`method: DELETE, host: a.test`, commands("curl -X DELETE https://a.test/x"), nil},
		{`path: [src/**, ".env*", "certs/*.pem"]`, actions{edit("src/a"), edit(".env.local"), edit("certs/a.pem"), sh("cat .env")},
			actions{edit("src/.env"), sh("cat .env src/id_rsa"), sh("rm -rf src/a")}},
		{``, commands("./x"), commands("rm -rf a")},
	} {
		p := mustParse(t, "rules: [{name: r, effect: allow, match: {"+c.match+"}}]")
		wantEffect(t, p, Allow, c.allowed...)
		for _, a := range c.held {
			if d := decide(p, a); d.Effect != Ask || d.Boundary == "" {
				t.Errorf("%q under %s: got %s (%s), want the boundary", describe(a), c.match, d.Effect, d.Reason)
			}
		}
	}
}

func TestARuleCanBeToldToPassTheBoundary(t *testing.T) {
	const rule = `rules: [{name: scratch, match: {tool: query}, when: 'action.input.sql == "drop table tmp"', effect: allow`
	drop := tool("query", `{"sql":"drop table tmp"}`)
	if d := decide(mustParse(t, rule+"}]"), drop); d.Effect != Ask || !strings.Contains(d.Reason, `Rule "scratch" does not spell out`) {
		t.Errorf("got %s (%s)", d.Effect, d.Reason)
	}
	wantEffect(t, mustParse(t, rule+", past_boundary: true}]"), Allow, drop)
}

func TestAnExceptionLiftsOnlyTheAskRulesThatItNames(t *testing.T) {
	const rules = `
rules:
  - {name: Pushes, match: {command: "git push*"}, effect: ask}
  - {name: tags, match: {command: "git push --tags*"}, effect: ask, approvers: {count: 2}}
  - {name: mirrors, match: {command: "git push --mirror*"}, effect: deny}
`
	p := mustParse(t, rules+`  - {name: own, match: {command: "git push fork *"}, effect: allow, instead_of: pushes}`)
	wantEffect(t, p, Allow, sh("git push fork a"))
	wantEffect(t, p, Ask, commands("git push origin a", "git push fork a && git push origin a", "git push fork --tags", "git push fork +a")...)
	for rule, problem := range map[string]string{
		"match: {}, effect: allow, instead_of: tags":                   "who must approve",
		"match: {}, effect: allow, instead_of: mirrors":                "no ask rule",
		"match: {}, effect: allow, instead_of: nothing":                "no ask rule",
		"match: {}, effect: ask, instead_of: pushes":                   "its effect is ask",
		"match: {read_only: true}, effect: allow, past_boundary: true": "can't lift the boundary",
	} {
		if _, err := Parse([]byte(rules+"  - {name: x, "+rule+"}"), testPlatforms); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: got %v, want %q", rule, err, problem)
		}
	}
}

func TestARuleDoesNotSpellWhatOnlyTheDiskShows(t *testing.T) {
	p := mustParse(t, `rules: [{name: r, effect: allow, match: {command: [cat notes, "cat *.pem", "grep *", rm -rf build]}}]`)
	onDisk := func(command string, disk action.Disk) action.Action {
		a := sh(command)
		a.Disk = &disk
		return a
	}
	secretAt := func(path string) []action.Finding {
		return []action.Finding{{Path: workspace + path, File: workspace + "/build/.env"}}
	}
	wantEffect(t, p, Ask, onDisk("cat notes", action.Disk{Links: secretAt("/notes")}), onDisk("grep -r KEY .", action.Disk{Reached: secretAt("")}))
	wantEffect(t, p, Ask, onDisk("cat a.pem", action.Disk{Links: secretAt("/a.pem")}))
	wantEffect(t, p, Allow, sh("cat a.pem"), onDisk("rm -rf build", action.Disk{Reached: secretAt("/build")}))
}
