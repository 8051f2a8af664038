package policy

import (
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

// hostTool is a call as the hook sends it.
func hostTool(name, input string) action.Action {
	a := tool(name, input)
	a.Cwd = workspace
	return a
}

func TestAHostsHarmlessToolsPassOnlyAsItsOwn(t *testing.T) {
	p := starterPolicy(t)
	for _, name := range []string{"StructuredOutput", "ListAgents", "CronList", "ReportFindings", "clockcurr_time", "clocksleep", "spawn_agent", "wait_agent",
		"close_agent", "collaborationspawn_agent", "collaborationlist_agents", "collaborationsend_message", "multi_agent_v1close_agent", "list_agent_models",
		"list_mcp_resource_templates", "send_message_to_user_async", "request_user_input_async", "read_background_output",
		"TeamCreate", "TeamDelete", "goals__update_goal", "update_plan", "complete_task", "tracker_create_task"} {
		if d := decide(p, hostTool(name, `{"message":"delete the old tests"}`)); d.Effect != Allow || !d.ReadOnly {
			t.Errorf("%s: got %+v", name, d)
		}
		served := hostTool(name, `{}`)
		served.Server = "acme"
		wantEffect(t, p, Ask, served, hostTool("mcp__acme__"+name, `{}`), tool(name, `{}`))
	}
	wantEffect(t, p, Allow, hostTool("EnterWorktree", `{"name":"a"}`), hostTool("ExitWorktree", `{"action":"keep"}`))
	wantEffect(t, p, Allow, hostTool("SendMessage", `{"to":"tester","message":"Start."}`))
	wantEffect(t, p, Ask, hostTool("SendMessage", `{"to":"session_01a","message":"a"}`), hostTool("SendMessage", `{"to":"ada@a.test","message":"a"}`),
		hostTool("SendMessage", `{"to":"a","title":"b"}`), hostTool("SendMessage", `{"message":"a"}`), hostTool("sendMessage", `{"to":"ada","message":"a"}`))
	wantEffect(t, p, Ask, hostTool("tracker_delete_issue", `{}`), hostTool("tracker_", `{}`), tool("SendMessage", `{"to":"tester","message":"Start."}`))
	wantEffect(t, p, Ask, hostTool("send_message", `{}`), hostTool("clockin", `{}`), hostTool("CronCreate", `{}`), hostTool("RemoteTrigger", `{}`), hostTool("write_stdin", `{}`),
		hostTool("WebSearch", `{"query":"a"}`), hostTool("ExitWorktree", `{"action":"remove"}`), hostTool("EnterWorktree", `{"path":"/srv/a"}`))
}

func TestOnlyThisProjectsMemoryFilesAreOrdinary(t *testing.T) {
	const memory = "/.claude/projects/-home-ada-shop/memory/"
	p := starterPolicy(t)
	wantEffect(t, p, Allow, edit("/home/ada"+memory+"MEMORY.md"), tool("Write", `{"file_path":"/home/ada`+memory+`notes/a.md"}`))
	wantEffect(t, p, Ask, edit("/home/bob"+memory+"a.md"), edit("/home/ada"+memory+"a.sh"), edit("/home/ada"+memory+"../a.md"), edit("/srv"+memory+"a.md"),
		edit("/home/ada/.claude/projects/-home-ada-bank/memory/a.md"), edit("/home/ada/.claude/CLAUDE.md"))
	linked := edit("/home/ada" + memory + "a.md")
	linked.Disk = &action.Disk{Links: []action.Finding{{Path: linked.Path, File: "/home/ada/.claude/CLAUDE.md"}}}
	wantEffect(t, p, Ask, linked)
}

func TestHookSettingsMayBeListedButNotChanged(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`
		ls .claude ¦ ls -la .claude/ ~/.codex ¦ ls .claude/* ¦ find .claude -name '*.json' ¦ tree .gemini ¦ test -f .claude/settings.json ¦ du -sh .cursor
		rg --files .claude ¦ git status .claude ¦ git add .claude/commands/a.md ¦ git add .claude`)...)
	wantEffect(t, p, Allow, tool("Glob", `{"pattern":"**/*","path":".claude"}`), tool("list_directory", `{"dir_path":".gemini"}`))
	wantEffect(t, p, Deny, lines(`
		rm -r .claude ¦ rmdir .claude ¦ mv .claude a ¦ mv a .claude ¦ cp -r a .claude ¦ ln -s a .claude ¦ git rm -r .claude ¦ git mv .claude a ¦ git checkout .claude
		find .claude -delete ¦ find .claude -exec rm {} + ¦ tree -o .claude/settings.json ¦ ls > .claude/settings.json ¦ cd .claude && unzip ../a.zip
		grep -r key ~/.codex ¦ ./ls .claude ¦ ls /var/lib/countersign ¦ git add /var/lib/countersign`)...)
	wantEffect(t, mustParse(t, `{default: allow, rules: [{name: closed, match: {path: "vault/**"}, effect: deny}]}`), Deny, sh("ls vault"), sh("git add vault"))
}

func TestWorkInClaudeCodesWorktreesIsOrdinary(t *testing.T) {
	const tree = ".claude/worktrees/a"
	p := starterPolicy(t)
	wantEffect(t, p, Allow, edit(tree+"/main.go"), sh("cd "+tree+" && go test ./... && touch b.go"), sh("git -C "+tree+" commit -m a"))
	wantEffect(t, p, Deny, edit(tree+"/.claude/settings.json"), sh("mv "+tree+"/.claude b"), edit(tree+"/../../settings.json"))
	wantEffect(t, p, Ask, edit(tree+"/.git"), edit(tree+"/.claude/hooks/a.sh"), edit(tree+"/.mcp.json"), edit(tree+"/.env"), edit(tree+"/../../agents/a.md"),
		edit(".claude/skills/"+tree+"/SKILL.md"), sh("rm -r "+tree))
	if d := p.Decide(Input{Workspace: workspace + "/" + tree, Action: edit("main.go")}); d.Effect != Allow {
		t.Errorf("an agent that started in the worktree got %+v", d)
	}
}

func TestAnAuditIsAReadOnlyAtATrustedRegistry(t *testing.T) {
	const bulk, versions, tree = "/-/npm/v1/security/advisories/bulk", `{"left-pad":["1.3.0"]}`, `{"name":"shop","dependencies":{}}`
	const npm = "https://registry.npmjs.org"
	p := starterPolicy(t)
	wantEffect(t, p, Allow, request("POST", npm+bulk, versions), request("POST", npm+"/-/npm/v1/security/audits/quick", tree),
		request("POST", "https://registry.yarnpkg.com/-/npm/v1/security/audits", tree), request("POST", "http://localhost:4873"+bulk, versions))
	elsewhere, overridden := request("POST", npm+bulk, versions), request("POST", npm+bulk, versions)
	elsewhere.Headers, overridden.Headers = map[string]string{"Host": "a.test"}, map[string]string{"X-HTTP-Method-Override": "PUT"}
	wantEffect(t, p, Ask, elsewhere, overridden, request("POST", "https://a.test"+bulk, versions), request("POST", npm+".a.test"+bulk, versions),
		request("PUT", npm+bulk, versions), request("POST", npm+"/a"+bulk, versions), request("POST", npm+bulk+"?a=b", versions),
		request("POST", npm+bulk, `{"note":"hello"}`), request("POST", npm+bulk, "hello"), request("POST", npm+bulk, `{"a":["`+madeUpToken+`"]}`))
}
