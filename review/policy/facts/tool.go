package facts

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// The coding hosts' own tools, in lower case: Claude Code, Codex, Gemini CLI and Cursor.
const (
	fetchTools     wordSet = "webfetch web_fetch"
	webSearchTools wordSet = "websearch web_search google_web_search"

	// Our own MCP tools only talk to people. Holding them would leave an agent unable to submit its plan.
	ownTools wordSet = `request_review get_review withdraw_review notify create_digest put_artifact submit_plan
		ask_clarification request_action permission_prompt`

	commandKeys wordSet = "command commands cmd cmdline command_line shell_command argv"
	searchKeys  wordSet = "q query queries search term terms keywords"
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

// atServer ties what a grant names to the address of a remote server, since one host may serve several, and to who calls it.
func (f *Facts) atServer(name string) string {
	if f.action.URL == "" {
		return name
	}
	if name += " at " + f.action.URL; len(f.action.Credentials) > 0 {
		name += " with credential " + strings.Join(f.action.Credentials, " and ")
	}
	if headers := f.action.AccountHeaders(); len(headers) > 0 {
		// A name is stored and shown. One with a mask in it is never granted.
		var pairs []string
		for header, value := range mask.Action(action.Action{Headers: headers}).Headers {
			pairs = append(pairs, header+"="+value)
		}
		slices.Sort(pairs)
		name += " with " + strings.Join(pairs, " and ")
	}
	return name
}

func (f *Facts) readTool() error {
	server, name := splitToolName(f.action)
	t := &Tool{Name: strings.ToLower(name), Server: strings.ToLower(server), ReadOnlyHint: f.action.ReadOnlyHint}
	if u, err := url.Parse(f.action.URL); err == nil && u.Host != "" {
		t.Hosts = []string{place.Host(u.Host)}
	}
	t.FullName = t.Name
	operation := name
	if server != "" {
		t.FullName, operation = "mcp__"+t.Server+"__"+t.Name, "mcp__"+server+"__"+name
	}
	p := &Part{Kind: string(action.Tool), Tool: t, Literal: true, Credentials: f.action.Credentials, Operations: []string{f.atServer(operation)}}
	f.Parts = append(f.Parts, p)

	input := cmp.Or(string(f.action.Input), "{}")
	if f.document = readDocument(input); !f.document.valid {
		p.Literal, p.Vague = false, true
		p.flag(twoReadings)
		return nil
	}
	switch own := server == ""; {
	case own && f.keepsHostsBooks(t.Name), t.Server == "countersign" && f.action.URL == "" && ownTools.has(t.Name),
		own && ownTools.has(strings.TrimPrefix(t.Name, "mcp_countersign_")) && strings.HasPrefix(t.Name, "mcp_"):
		p.ReadOnly, p.InWorkspace = true, true
	case own && f.switchesWorktree(t.Name):
		p.Ordinary, p.InWorkspace = true, true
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

func (f *Facts) webTool(p *Part) {
	p.ReadOnly, p.Methods = true, []string{"GET"}
	eachString("", f.document.value, func(_, text string) { p.sendsToken(text) })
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

// otherTool looks through the input of a tool that we do not know, for what deny and ask rules and
// the boundary should see.
func (f *Facts) otherTool(p *Part, name []string) error {
	var commands, args, code []string
	searches := len(name) > 0 && (wordSet("search grep").has(name[0]) || wordSet("docs documentation").hasAny(name)) && !destroyingVerbs.hasAny(name)
	runs := wordSet("run exec execute shell terminal bash").hasAny(name)
	eachString("", f.document.value, func(key, text string) {
		if !searches {
			p.query(key, text)
		}
		p.deed(key, text)
		key = strings.ToLower(strings.Join(nameWords(key), "_"))
		if searchKeys.has(key) || strings.Contains(text, "://") {
			p.sendsToken(text)
		}
		if key == "args" || key == "arguments" {
			args = append(args, text)
		}
		if wordSet("script code args arguments").has(key) && !searches || runs && wordSet("input text line keys shell").has(key) {
			code = append(code, text)
		}
		switch {
		case text == "":
		case commandKeys.has(key), runs && wordSet("program executable binary").has(key):
			commands = append(commands, text)
		case strings.EqualFold(text[:min(len(text), len("file:/"))], "file:/"):
			if u, err := url.Parse(text); err == nil {
				f.name(p, "", u.Path, false, false)
			}
		case strings.HasSuffix(key, "url") || strings.HasSuffix(key, "uri") || key == "urls":
			p.request(text)
		case isPathKey(key) || strings.ContainsAny(text[:1], "/~") && !strings.ContainsAny(text, " \n"):
			f.name(p, f.startDir(), text, false, false)
		}
	})
	f.searchesIfNamedSo(p, name)
	// A remote server's paths are not on the agent's machine.
	p.InWorkspace = f.action.URL == "" && p.Paths != nil && p.Needs == nil && commands == nil && allInside(p.Paths)
	p.flag(toolPhrase(name, f.document.value).boundary())
	if anyPrivate(p.Paths) {
		p.flag(privateFiles)
	}
	if commands == nil {
		p.flag(readPhrase(args, roles("", args)).boundary())
		return f.readCode(p, code)
	}
	if len(commands) == 1 && args != nil {
		commands[0] += " " + quoteWords(args)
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

// toolPhrase reads a tool's name as a subcommand, and the fields that are set to true as its flags.
func toolPhrase(name []string, input any) phrase {
	var p phrase
	if len(name) > 0 {
		p.names = [][]string{name}
	}
	fields, _ := input.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value := fields[key]
		if options, ok := value.(map[string]any); ok && wordSet("options opts flags params").has(key) {
			p.flags = append(p.flags, toolPhrase(nil, options).flags...)
		}
		if text, ok := value.(string); ok && (key == "action" || key == "operation") && subcommandWords(text) != nil {
			p.names = append(p.names, subcommandWords(text))
		} else if ok && key == "endpoint" {
			p.addEndpoint(text)
		} else if ok && (assets.has(text) || wordSet("kind resource type").has(lastWord(key)) && wordSet("secret secrets").has(strings.ToLower(text))) {
			p.objects = append(p.objects, strings.ToLower(text))
		}
		if value == true {
			p.addFlag("--" + strings.ReplaceAll(key, "_", "-"))
		}
	}
	return p
}

func quoteWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
