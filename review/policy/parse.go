package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const maxNameLength = 100

var errIsURL = errors.New("it is a URL, whose host belongs under host")

// Parse reads a policy file, whose teams and agents may name the given platforms. Its error is always Problems.
func Parse(source []byte, platforms platform.List) (*Policy, error) {
	p, problems := new(reader).policy(source, platforms)
	if problems != nil {
		return nil, problems
	}
	return p, nil
}

func parseUnstored(source []byte, platforms platform.List) (*Policy, Problems) {
	return (&reader{unstored: true}).policy(source, platforms)
}

func (r *reader) policy(source []byte, platforms platform.List) (*Policy, Problems) {
	p := &Policy{fallback: Ask, agents: map[string]settings{}}
	if root := r.document(source); root != nil {
		known := r.settingsFields(&p.settings)
		known["default"] = func(n *yaml.Node) { p.fallback = r.effect(n, "default") }
		known["agents"] = func(n *yaml.Node) { r.agents(n, p.agents, platforms) }
		known["teams"] = func(n *yaml.Node) { p.teams = r.teams(n, platforms) }
		known["join"] = func(n *yaml.Node) { p.join = r.join(n, platforms) }
		known["rules"] = func(n *yaml.Node) { p.rules = r.rules(n) }
		known["tests"] = func(n *yaml.Node) { p.tests = r.tests(n) }
		r.fields(root, "the policy", known)
		p.limited = r.limited(p.rules)
		if r.unstored {
			r.foldedItems(root)
		}
	}
	if len(r.problems) > 0 {
		slices.SortStableFunc(r.problems, func(a, b Problem) int { return a.Line - b.Line })
		return nil, r.problems
	}
	p.index = newIndex(p.rules)
	return p, nil
}

// ParseNew is Parse for a file that is yet to be stored, which may hold no token. Parse leaves that
// out, so that a newer list of token shapes never refuses the policy in force. It also traces a problem to the line that is indented wrongly.
func ParseNew(source []byte, platforms platform.List) (*Policy, error) {
	p, problems := parseUnstored(source, platforms)
	if problems != nil {
		return nil, blameIndentation(source, problems, func(moved []byte) Problems {
			_, left := parseUnstored(moved, platforms)
			return left
		})
	}
	if line := slices.IndexFunc(strings.Split(string(source), "\n"), mask.HoldsToken); line >= 0 {
		fix := "Match on its prefix, or leave it out"
		if p.tests != nil {
			fix += ". In a test, cut it short, or send a made-up field such as password=example"
		}
		return nil, Problems{{Line: line + 1, Cause: "this looks like a secret, and a policy is stored and shown as written", Fix: fix}}
	}
	return p, nil
}

func (r *reader) effect(n *yaml.Node, key string) Effect {
	return Effect(r.choice(n, key, string(Allow), string(Ask), string(Deny)))
}

func (r *reader) settingsFields(s *settings) fields {
	level := func(n *yaml.Node, key string) string { return r.choice(n, key, restricted, autoReview, fullAccess) }
	s.capabilities = map[string]string{}
	capabilities := fields{}
	for _, name := range []string{"shell", "http", "tool", "edit", needHost, needNetwork} {
		capabilities[name] = func(n *yaml.Node) { s.capabilities[name] = level(n, name) }
	}
	return fields{
		"permission":      func(n *yaml.Node) { s.permission = level(n, "permission") },
		"planning":        func(n *yaml.Node) { s.planning = r.choice(n, "planning", "standard", reviewRequired) },
		"capabilities":    func(n *yaml.Node) { r.fields(n, "capabilities", capabilities) },
		"standing_grants": func(n *yaml.Node) { s.standingGrants = r.flag(n, "standing_grants") },
	}
}

func (r *reader) agents(n *yaml.Node, agents map[string]settings, platforms platform.List) {
	r.entries(n, "agents", func(name string, line int, value *yaml.Node) {
		if name == "" || strings.Contains(name, "*") {
			r.problem(line, "Name one agent, and put what holds for all at the top of the file", "%q is not an agent's name", name)
		}
		var s settings
		known := r.settingsFields(&s)
		maps.Copy(known, r.channelFields(&s.channels, platforms))
		r.fields(value, fmt.Sprintf("agent %q", name), known)
		agents[name] = s
	})
}

func (r *reader) chatID(n *yaml.Node, key string, shape platform.Shape) string {
	id := r.text(n, key)
	if id != "" && !shape.Fits(id) {
		r.problem(n.Line, shape.Hint, "%s is %q, which is no ID", key, id)
	}
	return id
}

func (r *reader) channelFields(channels *platform.IDs, platforms platform.List) fields {
	known := fields{}
	for _, p := range platforms {
		known[p.ChannelKey()] = func(n *yaml.Node) { *channels = channels.With(p.Name, r.chatID(n, p.ChannelKey(), p.Channel)) }
	}
	return known
}

func (r *reader) teams(n *yaml.Node, platforms platform.List) []Team {
	var teams []Team
	r.entries(n, "teams", func(name string, line int, value *yaml.Node) {
		t := Team{Name: name, line: line}
		known := r.channelFields(&t.Channels, platforms)
		for _, p := range withGroups(platforms) {
			known[p.GroupKey()] = func(n *yaml.Node) { t.Groups = t.Groups.With(p.Name, r.chatID(n, p.GroupKey(), p.Group)) }
		}
		r.fields(value, fmt.Sprintf("team %q", name), known)
		teams = append(teams, t)
	})
	return teams
}

func (r *reader) rules(n *yaml.Node) []Rule {
	if n.Kind != yaml.SequenceNode {
		if !isNull(n) {
			r.problem(n.Line, "Start each rule with `- `", "rules must be a list")
		}
		return nil
	}
	rules := make([]Rule, 0, len(n.Content))
	lines := map[string]int{}
	for _, item := range n.Content {
		rule := r.rule(item)
		name := strings.ToLower(rule.Name)
		if first, ok := lines[name]; ok && name != "" {
			r.problem(rule.Line, "Give each rule a name of its own", "the rule on line %d is also named %q", first, rule.Name)
		}
		lines[name] = rule.Line
		rules = append(rules, rule)
	}
	r.checkExceptions(rules)
	return rules
}

func (r *reader) checkExceptions(rules []Rule) {
	named := map[string]*Rule{}
	for i := range rules {
		named[strings.ToLower(rules[i].Name)] = &rules[i]
	}
	for _, rule := range rules {
		for _, name := range rule.insteadOf {
			switch other := named[name]; {
			case other == nil || other.Effect != Ask:
				r.problem(rule.Line, "Name an ask rule of this policy, or remove instead_of", "rule %q is an exception to %q, which is no ask rule", rule.Name, name)
			case other.Private && !rule.Private:
				r.problem(rule.Line, "Add `private: true` to it too", "rule %q is an exception to the private rule %q, and would show its calls to everyone", rule.Name, other.Name)
			case other.Approvers != nil || other.WebOnly:
				r.problem(rule.Line, "Narrow that rule instead", "rule %q is an exception to %q, which says who must approve or where", rule.Name, other.Name)
			}
		}
	}
}

func (r *reader) rule(n *yaml.Node) Rule {
	rule := Rule{Line: n.Line, approversLine: n.Line}
	var selfApproval *bool
	var hasMatch bool
	before := len(r.problems)
	r.fields(n, "a rule", fields{
		"name":            func(n *yaml.Node) { rule.Name = r.text(n, "name") },
		"match":           func(n *yaml.Node) { rule.match, hasMatch = r.match(n), true },
		"when":            func(n *yaml.Node) { rule.when = r.condition(n) },
		"effect":          func(n *yaml.Node) { rule.Effect = r.effect(n, "effect") },
		"reason":          func(n *yaml.Node) { rule.reason = sentence(r.text(n, "reason")) },
		"title":           func(n *yaml.Node) { rule.title = r.title(n) },
		"approvers":       func(n *yaml.Node) { rule.Approvers, rule.approversLine = r.approvers(n), n.Line },
		"escalate":        func(n *yaml.Node) { rule.Escalate, rule.escalateLine = r.steps(n), n.Line },
		"self_approval":   func(n *yaml.Node) { selfApproval = r.flag(n, "self_approval") },
		"expires":         func(n *yaml.Node) { rule.Expires = r.duration(n, "expires") },
		"limit":           func(n *yaml.Node) { rule.Limit = r.limit(n) },
		"web_only":        func(n *yaml.Node) { rule.WebOnly = *r.flag(n, "web_only") },
		"private":         func(n *yaml.Node) { rule.Private = *r.flag(n, "private") },
		"standing_grants": func(n *yaml.Node) { rule.noStandingGrants = !*r.flag(n, "standing_grants") },
		"past_boundary":   func(n *yaml.Node) { rule.pastBoundary = *r.flag(n, "past_boundary") },
		"instead_of": func(n *yaml.Node) {
			r.list(n, "instead_of", func(name string, _ *yaml.Node) { rule.insteadOf = append(rule.insteadOf, strings.ToLower(name)) })
		},
		"ignore_headers": func(n *yaml.Node) { rule.ignoreHeaders = r.headers(n) },
	})
	if rule.Approvers == nil && selfApproval != nil && !*selfApproval {
		rule.Approvers = &Approvers{Count: 1}
	}
	if rule.Approvers != nil {
		rule.Approvers.Rule = rule.Name
		rule.Approvers.SelfApproval = selfApproval != nil && *selfApproval
	}
	for i := range rule.Escalate {
		rule.Escalate[i].Rule = rule.Name
	}
	// A misspelt key already explains why something is missing.
	if len(r.problems) == before {
		r.checkRule(rule, hasMatch)
		r.checkSteps(rule)
		r.checkPrivate(rule)
	}
	return rule
}

func (r *reader) checkRule(rule Rule, hasMatch bool) {
	switch {
	case rule.Name == "":
		r.problem(rule.Line, "Add `name:`; cards and the record show it", "this rule has no name")
	case len([]rune(rule.Name)) > maxNameLength || strings.ContainsAny(rule.Name, "\r\n"):
		r.problem(rule.Line, "Shorten it, and put the rest in `reason:`", "a rule's name must be one line of at most %d characters", maxNameLength)
	case rule.Effect == "":
		r.problem(rule.Line, "Add `effect:` with allow, ask or deny", "rule %q has no effect", rule.Name)
	case !hasMatch && rule.when == nil:
		r.problem(rule.Line, "Add `match:`, or `match: {}` if it is meant for every action", "rule %q does not say what it matches", rule.Name)
	case rule.Effect != Ask && (rule.Approvers != nil || rule.Expires != 0 || rule.WebOnly):
		r.problem(rule.Line, "Make it `effect: ask`, or remove approvers, self_approval, expires and web_only", "rule %q says how to ask, but its effect is %s", rule.Name, rule.Effect)
	case rule.Effect != Ask && rule.title != "":
		r.problem(rule.Line, "Make it `effect: ask`, or remove title", "rule %q has a title for its card, but its effect is %s", rule.Name, rule.Effect)
	case rule.Effect != Ask && rule.noStandingGrants:
		r.problem(rule.Line, "Make it `effect: ask`, or remove standing_grants", "rule %q forbids standing grants, but its effect is %s", rule.Name, rule.Effect)
	case rule.Effect != Allow && (rule.pastBoundary || rule.insteadOf != nil):
		r.problem(rule.Line, "Make it `effect: allow`, or remove past_boundary and instead_of", "rule %q says what to allow, but its effect is %s", rule.Name, rule.Effect)
	case rule.pastBoundary && rule.match.broad():
		r.problem(rule.Line, "Name a command, tool, host or path, or remove past_boundary", "rule %q picks actions by their class alone, so it can't lift the boundary", rule.Name)
	}
	if key, kinds := rule.match.foreignKey(); key != "" {
		r.problem(rule.Line, "Remove one of the two, or split the rule", "rule %q can never match: %s does not apply to kind %s", rule.Name, key, kinds)
	}
}

func (r *reader) duration(n *yaml.Node, key string) time.Duration {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(n.Value, " ", "")))
	if err != nil || d <= 0 {
		r.problem(n.Line, "Use a duration above zero, such as 90s, 30m or 48h", "%s cannot be %q", key, n.Value)
	}
	return d
}

func (r *reader) headers(n *yaml.Node) []string {
	var names []string
	r.list(n, "ignore_headers", func(name string, item *yaml.Node) {
		if !httpguts.ValidHeaderFieldName(name) {
			r.problem(item.Line, "List names alone, as in [X-Nonce, X-Sent-At]", "%q is not a header's name", name)
		}
		names = append(names, strings.ToLower(name))
	})
	return names
}

func (r *reader) match(n *yaml.Node) match {
	var m match
	if isNull(n) {
		r.problem(n.Line, "Indent its keys beneath it, or write `match: {}` for every action", "match is empty")
	}
	each := func(key string, add func(string, *yaml.Node)) func(*yaml.Node) {
		return func(n *yaml.Node) { r.list(n, key, add) }
	}
	names := func(key string, into *[]glob) func(*yaml.Node) {
		return each(key, func(s string, _ *yaml.Node) { *into = append(*into, newGlob(strings.ToLower(s))) })
	}
	r.fields(n, "match", fields{
		"kind": each("kind", func(_ string, n *yaml.Node) {
			m.kinds = append(m.kinds, r.choice(n, "kind", "shell", "http", "tool", "edit"))
		}),
		"agent":          names("agent", &m.agents),
		"tool":           names("tool", &m.tools),
		"server":         names("server", &m.servers),
		"credential":     each("credential", func(s string, n *yaml.Node) { m.credentials = append(m.credentials, r.credential(s, n)) }),
		"websocket":      func(n *yaml.Node) { m.websocket = r.flag(n, "websocket") },
		"method":         each("method", func(s string, n *yaml.Node) { m.methods = append(m.methods, r.method(s, n)) }),
		"command":        each("command", func(s string, n *yaml.Node) { m.commands = append(m.commands, r.command(s, n)) }),
		"host":           each("host", func(s string, n *yaml.Node) { m.hosts = append(m.hosts, r.host(s, n)) }),
		"path":           each("path", func(s string, n *yaml.Node) { m.paths = append(m.paths, r.path(s, n)) }),
		"read_only":      func(n *yaml.Node) { m.readOnly = r.flag(n, "read_only") },
		"read_only_hint": func(n *yaml.Node) { m.readOnlyHint = r.flag(n, "read_only_hint") },
		"in_workspace":   func(n *yaml.Node) { m.inWorkspace = r.flag(n, "in_workspace") },
		"ordinary":       func(n *yaml.Node) { m.ordinary = r.flag(n, "ordinary") },
		"status_read":    func(n *yaml.Node) { m.statusRead = r.flag(n, "status_read") },
	})
	return m
}

func (r *reader) method(text string, n *yaml.Node) glob {
	if !httpguts.ValidHeaderFieldName(text) || strings.Contains(text, "|") {
		r.problem(n.Line, "Write several as a list: [POST, PUT]", "%q is not an HTTP method", text)
	}
	return newGlob(strings.ToUpper(text))
}

func (r *reader) credential(text string, n *yaml.Node) glob {
	name := strings.ToLower(text)
	if !action.IsCredentialName(strings.ReplaceAll(name, "*", "x")) {
		r.problem(n.Line, "Give the name alone, such as github for COUNTERSIGN_GATE_CREDENTIAL_GITHUB", "credential takes names of letters, digits and _")
	}
	return newGlob(name)
}

func (r *reader) command(text string, n *yaml.Node) commandPattern {
	words := strings.Fields(text)
	for _, word := range words {
		if word == "&&" || word == "||" || word == "|" || word == ";" {
			r.problem(n.Line, "Give each command a pattern of its own, in a list", "a command pattern matches one command, so %q would never be seen", word)
		}
	}
	return newCommandPattern(words)
}

func (r *reader) host(text string, n *yaml.Node) string {
	if text == "*" {
		return text
	}
	name, beneath := strings.CutPrefix(text, "*.")
	hasPort := strings.Count(name, ":") == 1 || strings.Contains(name, "]:")
	host := place.Host(name)
	if host == "" || hasPort || strings.ContainsAny(name, "*/@?, ") {
		r.problem(n.Line, `Give the name alone, with no scheme, port or path: api.example.com, or "*.example.com" for all beneath it`, "%q is not a host pattern", text)
	}
	if beneath {
		return "*." + host
	}
	return host
}

func (r *reader) path(text string, n *yaml.Node) place.Pattern {
	pattern, err := place.Compile(text)
	if err != nil || strings.Contains(text, "://") {
		r.problem(n.Line, "Write a plain path, with `*` within a segment and `**` across segments", "%q is not a path pattern: %v", text, cmp.Or(err, errIsURL))
	}
	return pattern
}
