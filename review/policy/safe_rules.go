package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/visible"
)

// SafeRulesFor returns entries for a policy's rules that together should allow an action which only the default holds.
// Unlike an Allowance, nobody has approved it, so they cover only looking, checking and the starter policy's work. It returns
// nil if some part has no such rule. An ask rule is somebody's decision, and gets no exception.
func (p *Policy) SafeRulesFor(in Input) []string {
	d := p.Decide(in)
	if !d.Settleable() || len(d.Rules) > 0 || len(in.Action.Needs)+len(in.Action.Credentials) > 0 {
		return nil
	}
	e, err := p.evaluate(in)
	if err != nil {
		return nil
	}
	var entries []string
	for _, part := range e.askingParts() {
		rule := e.safeRule(part)
		if rule.match == "" || len(rule.match+rule.when) > maxExactBytes {
			return nil
		}
		entries = append(entries, rule.entry())
	}
	text := strings.Join(entries, " ")
	if mask.Marked(text) || visible.Code(text) != text || mask.Beside(in.Action, text) != text {
		return nil
	}
	return sortedSet(entries)
}

type safeRule struct{ about, match, when string }

func (e *evaluation) safeRule(part *facts.Part) safeRule {
	// A rule that names its action would also let it have whatever the agent says that it needs.
	needs := "action.needs == " + quotedList(sortedSet(slices.Clone(part.Needs)))
	switch {
	case !part.Literal:
	case part.StatusRead:
		return safeRule{"status reads", "status_read: true", ""}
	case part.ReadOnly && part.Needs == nil:
		return safeRule{"reads", "read_only: true", ""}
	case part.Ordinary && part.InWorkspace:
		return safeRule{"workspace work", "ordinary: true, in_workspace: true", ""}
	case part.Fetch && part.ReadOnly && len(part.Hosts) == 1 && len(part.Needs) == 1 && isOrdinaryHost(part.Hosts[0]):
		return safeRule{"read " + part.Hosts[0], fmt.Sprintf("host: %+q, method: GET, read_only: true", part.Hosts[0]), needs}
	case part.Tool != nil:
		return e.safeToolRule(part, needs)
	case part.Command != nil:
		return e.safeCommandRule(part)
	}
	return safeRule{}
}

// innerHost matches the endings of a private network's names, and names that spell an address, as 10.0.0.1.nip.io does.
var innerHost = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\.(internal|local|localdomain|lan|home|corp|intranet|svc|arpa)$|(\d+[.-]){3}\d+`)
})

// isOrdinaryHost leaves out other machines of a private network, where a router or a cloud's metadata service may answer.
func isOrdinaryHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	return host == "localhost" || last != host && last >= "a" && !innerHost().MatchString(host) && facts.IsPlainName(host)
}

func (e *evaluation) safeToolRule(part *facts.Part, needs string) safeRule {
	if tool := part.Tool; tool.Server == "" && part.ReadOnly && !part.Fetch {
		return safeRule{tool.Name, fmt.Sprintf("tool: %+q, read_only: true", tool.Name), needs}
	}
	if !e.facts.Inquires(part) {
		return safeRule{}
	}
	// Named under match, the tool could be sent private data. Named in the condition, it can't.
	fields := e.facts.Fields()
	return safeRule{part.Tool.Name, "kind: tool", fmt.Sprintf("action.server == %+q && action.tool == %+q && %s", fields["server"], fields["tool"], needs)}
}

// safeCommandRule needs no condition: in_workspace leaves out a command with needs, and it would stay in its sandbox.
func (e *evaluation) safeCommandRule(part *facts.Part) safeRule {
	words := e.facts.Inquiry(part)
	// Any word but a plain one could turn into a pattern.
	if words == nil || !asksByItself(words) || slices.ContainsFunc(words, func(word string) bool { return !facts.IsPlainName(word) }) {
		return safeRule{}
	}
	command := strings.Join(words, " ")
	return safeRule{command, "command: " + strconv.QuoteToASCII(command+" *") + ", in_workspace: true", ""}
}

// asksByItself reports whether a command's first words are neither risky nor known to be harmless. Where they
// are known, as in `git diff`, it was a later word that made the command ask, and a wildcard would cover that.
func asksByItself(start []string) bool {
	f, err := facts.Of(action.Action{Kind: action.Shell, Command: strings.Join(start, " ")}, SampleWorkspace)
	return err == nil && !slices.ContainsFunc(f.Parts, func(p *facts.Part) bool {
		return !p.IsTail() && (p.Boundary != "" || p.ReadOnly || p.Ordinary || p.StatusRead)
	})
}

// entry ends the name with a hash of the rule, so that it is unlike those that the policy has.
func (r safeRule) entry() string {
	rest := "match: {" + r.match + "}"
	if r.when != "" {
		rest += ", when: '" + strings.ReplaceAll(r.when, "'", "''") + "'"
	}
	words := strings.FieldsFunc(strings.ToLower(r.about), func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') })
	name, sum := cmp.Or(strings.Join(words, "-"), "safe"), sha256.Sum256([]byte(rest))
	return fmt.Sprintf("- {name: %.40s-%x, %s, effect: allow}", name, sum[:2], rest)
}
