package facts

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// The coding hosts' own tools, in lower case: Claude Code, Codex, Gemini CLI and Cursor.
const (
	readTools   wordSet = "read notebookread read_file view_image readlints read_lints lsp"
	searchTools wordSet = "grep grep_files grep_search search_file_content read_many_files codebase_search semanticsearch"
	listTools   wordSet = "glob ls list list_dir list_directory file_search glob_file_search"
	// What a sub-agent does comes through the hook call by call, so starting one changes nothing.
	bookkeepingTools wordSet = `todowrite todoread todo_write write_todos update_plan task agent taskcreate taskupdate
		tasklist taskget taskoutput taskstop bashoutput killshell toolsearch enterplanmode enter_plan_mode exitplanmode askuserquestion
		ask_user request_user_input skill activate_skill exit_plan_mode update_topic get_internal_docs invoke_agent
		complete_task listmcpresourcestool list_mcp_resources`
	fetchTools     wordSet = "webfetch web_fetch"
	webSearchTools wordSet = "websearch web_search google_web_search"
	editTools      wordSet = "write edit multiedit notebookedit write_file replace edit_file search_replace strreplace"

	// Our own MCP tools only talk to people. Holding them would leave an agent unable to submit its plan.
	ownTools wordSet = `request_review get_review withdraw_review notify create_digest put_artifact submit_plan
		ask_clarification request_action permission_prompt`

	pathKeys wordSet = `path paths file files filename filepath dir directory directories folder source destination
		src dest dst target cwd workdir root include glob`
	destructiveVerbs wordSet = "delete destroy drop purge wipe truncate terminate teardown erase rmdir"
	privateNouns     wordSet = "secret secrets credential credentials password passwords"
)

func splitToolName(a action.Action) (server, name string) {
	if rest, ok := strings.CutPrefix(a.Tool, "mcp__"); ok {
		if a.Server != "" {
			return a.Server, strings.TrimPrefix(rest, a.Server+"__")
		}
		if server, name, ok := strings.Cut(rest, "__"); ok && server != "" {
			return server, name
		}
	}
	return a.Server, a.Tool
}

func (f *Facts) readTool() error {
	server, name := splitToolName(f.action)
	t := &Tool{Name: strings.ToLower(name), Server: strings.ToLower(server), ReadOnlyHint: f.action.ReadOnlyHint}
	t.FullName = t.Name
	operation := name
	if server != "" {
		t.FullName, operation = "mcp__"+t.Server+"__"+t.Name, "mcp__"+server+"__"+name
	}
	p := &Part{Kind: string(action.Tool), Tool: t, Literal: true, Operations: []string{operation}}
	f.Parts = append(f.Parts, p)

	input := cmp.Or(string(f.action.Input), "{}")
	if f.document = readDocument(input); !f.document.valid {
		p.Literal, p.Vague = false, true
		p.flag(twoReadings)
		return nil
	}
	switch own := server == ""; {
	case own && (bookkeepingTools.has(t.Name) || strings.HasPrefix(t.Name, "tracker_")), t.Server == "countersign" && ownTools.has(t.Name),
		own && ownTools.has(strings.TrimPrefix(t.Name, "mcp_countersign_")) && strings.HasPrefix(t.Name, "mcp_"):
		p.ReadOnly, p.InWorkspace = true, true
	case own && (readTools.has(t.Name) || searchTools.has(t.Name) || listTools.has(t.Name)):
		f.readingTool(p)
	case own && (fetchTools.has(t.Name) || webSearchTools.has(t.Name)):
		f.webTool(p)
	case own && (editTools.has(t.Name) || t.Name == "apply_patch"):
		f.editingTool(p)
	default:
		return f.otherTool(p, nameWords(name))
	}
	return nil
}

func isPathKey(key string) bool {
	words := nameWords(key)
	return len(words) > 0 && pathKeys.has(words[len(words)-1])
}

func (f *Facts) readingTool(p *Part) {
	name := p.Tool.Name
	deep := searchTools.has(name)
	var filters []string
	eachString("", f.document.value, func(key, text string) {
		switch {
		case text == "":
		case key == "glob" || key == "include" || key == "glob_pattern" || key == "pattern" && listTools.has(name):
			filters = append(filters, text)
		case isPathKey(key):
			f.name(p, f.startDir(), text, deep && strings.ContainsAny(text, "*?["), deep)
		}
	})
	if p.Paths == nil {
		f.name(p, f.startDir(), ".", false, deep)
	}
	for _, folder := range p.Paths[:min(len(p.Paths), 16)] {
		for _, filter := range filters {
			f.name(p, folder.Text, filter, deep && strings.ContainsAny(filter, "*?["), false)
		}
	}
	p.ReadOnly, p.PathsKnown, p.InWorkspace = true, true, allInside(p.Paths)
	if !listTools.has(name) && anyPrivate(p.Paths) {
		p.flag(privateFiles)
	}
}

func (f *Facts) webTool(p *Part) {
	p.ReadOnly, p.Methods = true, []string{"GET"}
	if webSearchTools.has(p.Tool.Name) {
		p.Needs = append(p.Needs, needNetwork+"web-search")
		return
	}
	// Gemini CLI takes its URLs from within a prompt.
	p.Fetch = true
	eachString("", f.document.value, func(key, text string) {
		if key != "url" && p.Tool.Name == "webfetch" {
			return
		}
		for _, word := range strings.Fields(text) {
			if strings.Contains(word, "://") && !p.request(strings.Trim(word, `"'<>(),`)) {
				p.Fetch = false
			}
		}
	})
	if p.Fetch = p.Fetch && p.Hosts != nil; p.Fetch {
		p.Operations = nil
		p.finishRequest()
		return
	}
	p.Literal, p.Vague = false, true
	p.flag(unknownWords)
}

func (f *Facts) editingTool(p *Part) {
	dir := f.startDir()
	eachString("", f.document.value, func(key, text string) {
		if key == "cwd" {
			dir = place.Resolve(f.startDir(), text)
		}
	})
	eachString("", f.document.value, func(key, text string) {
		if isPathKey(key) && key != "cwd" && text != "" {
			f.name(p, dir, text, false, false)
		} else if p.Tool.Name == "apply_patch" {
			for _, file := range patchFiles(text) {
				f.name(p, dir, file, false, false)
			}
		}
	})
	p.Edits = true
	f.edits(p)
	if p.Paths == nil {
		p.Literal, p.Vague = false, true
		p.flag(unknownWords)
	}
}

// patchFiles returns the files that a patch in Codex's format adds, changes, moves or deletes.
// Codex trims its header lines, so an indented one counts.
func patchFiles(patch string) []string {
	var files []string
	for line := range strings.Lines(patch) {
		header, ok := strings.CutPrefix(strings.TrimSpace(line), "***")
		verb, file, _ := strings.Cut(header, ":")
		if ok && slices.Contains([]string{"add file", "update file", "delete file", "move to"}, strings.ToLower(strings.TrimSpace(verb))) {
			files = append(files, strings.TrimSpace(file))
		}
	}
	return files
}

// otherTool looks through the input of a tool that we do not know, for what deny and ask rules and
// the boundary should see.
func (f *Facts) otherTool(p *Part, name []string) error {
	var commands []string
	eachString("", f.document.value, func(key, text string) {
		p.query(key, text)
		key = strings.ToLower(strings.Join(nameWords(key), "_"))
		switch {
		case text == "":
		case key == "command" || key == "cmd":
			commands = append(commands, text)
		case strings.HasPrefix(text, "file://"):
			if u, err := url.Parse(text); err == nil {
				f.name(p, "", u.Path, false, false)
			}
		case strings.HasSuffix(key, "url") || strings.HasSuffix(key, "uri") || key == "urls":
			p.request(text)
		case isPathKey(key) || strings.ContainsAny(text[:1], "/~") && !strings.ContainsAny(text, " \n"):
			f.name(p, f.startDir(), text, false, false)
		}
	})
	p.InWorkspace = p.Paths != nil && p.Needs == nil && commands == nil && allInside(p.Paths)
	switch {
	case destructiveVerbs.hasAny(name):
		p.flag(deletesData)
	case privateNouns.hasAny(name):
		p.flag(privateOutput)
	case anyPrivate(p.Paths):
		p.flag(privateFiles)
	}
	if commands == nil {
		return nil
	}
	// Several strings are one command's words, or else several commands.
	if len(commands) > 1 {
		commands = append(commands, quoteWords(commands))
	}
	script := strings.Join(commands, "\n")
	p.Operations = []string{exactly(p.Operations[0], script)}
	first := len(f.Parts)
	err := f.readShell(script, f.startDir())
	p.carry(f.Parts[first:])
	return err
}

func quoteWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
