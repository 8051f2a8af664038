package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// The coding hosts' tools that only keep their own books, tell the time or talk to the user, in lower case.
// What a sub-agent does comes through the hook call by call, so starting or steering one changes nothing.
const (
	claudeBookkeeping wordSet = `todowrite todoread task agent taskcreate taskupdate tasklist taskget taskoutput taskstop bashoutput
		killshell toolsearch enterplanmode exitplanmode askuserquestion skill listmcpresourcestool refreshmcptools structuredoutput
		listagents cronlist reportfindings readnotifications teamcreate teamdelete`
	codexBookkeeping wordSet = `update_plan request_user_input request_user_input_async send_message_to_user_async list_mcp_resources
		list_mcp_resource_templates list_agent_models list_available_plugins_to_install tool_search get_context_remaining new_context
		wait_for_environment create_goal get_goal update_goal curr_time sleep spawn_agent wait_agent close_agent resume_agent interrupt_agent
		list_agents followup_task`
	geminiBookkeeping wordSet = `write_todos enter_plan_mode exit_plan_mode ask_user activate_skill update_topic get_internal_docs
		invoke_agent complete_task list_background_processes read_background_output
		tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize`
	cursorBookkeeping wordSet = "todo_write"
)

// codexNamespaces stand before a tool's name, with no separator.
var codexNamespaces = [...]string{"clock", "collaboration", "multi_agent_v1", "goals__"}

// keepsHostsBooks believes a name only in a call that has a cwd, as the hook's calls do.
// Another program's update_plan may well change what a customer pays.
func (f *Facts) keepsHostsBooks(tool string) bool {
	return f.action.Cwd != "" && (isBookkeeping(tool) || f.writesToTeammate())
}

func isBookkeeping(tool string) bool {
	for _, namespace := range codexNamespaces {
		// With no namespace, these two could be any agent's way to write to the world, or to a terminal.
		if name, ok := strings.CutPrefix(tool, namespace); ok {
			return codexBookkeeping.has(name) || name == "send_message" || name == "send_input"
		}
	}
	return claudeBookkeeping.has(tool) || codexBookkeeping.has(tool) || geminiBookkeeping.has(tool) || cursorBookkeeping.has(tool)
}

var teammateName = lazyPattern(`^(\*|[a-z][a-z0-9-]{0,31})$`)

// writesToTeammate recognises Claude Code's SendMessage to an agent by its plain name. An address, a
// session's ID or a title can lead to another machine, where no hook of ours may run.
func (f *Facts) writesToTeammate() bool {
	input, _ := f.document.value.(map[string]any)
	addressed := input["type"] == "broadcast"
	for key, value := range input {
		if name, _ := value.(string); wordSet("to recipient").has(key) && teammateName().MatchString(name) {
			addressed = true
		} else if !wordSet("message content summary type request_id approve").has(key) {
			return false
		}
	}
	return f.action.Tool == "SendMessage" && addressed
}

// switchesWorktree recognises Claude Code making a worktree in the project, or leaving one as it is.
func (f *Facts) switchesWorktree(tool string) bool {
	input, _ := f.document.value.(map[string]any)
	return f.Workspace != "" && (tool == "enterworktree" && input["path"] == nil || tool == "exitworktree" && input["action"] == "keep")
}

// areMemories reports whether the files are all among the notes that Claude Code keeps on this project.
// They steer it no more than the project's own CLAUDE.md does.
func (f *Facts) areMemories(files []place.Path) bool {
	if f.Workspace == "" || len(files) == 0 {
		return false
	}
	project, _, _ := strings.Cut(f.Workspace, claudeWorktrees)
	folder := "/.claude/projects/" + strings.Map(func(r rune) rune {
		if isAlphanumeric(r) {
			return r
		}
		return '-'
	}, project) + "/memory"
	ownHome := place.File(project, "", false).Home()
	return !slices.ContainsFunc(files, func(file place.Path) bool {
		home := file.Home()
		return home == "" || ownHome != "" && home != ownHome || file.Ambiguous || path.Ext(file.Text) != ".md" || !place.Within(home+folder, file.Text)
	})
}
