package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const mayBeDenied = "Its effect is uncertain: it may reach something that rule %q denies."

// Decide applies the policy to a valid action. Each part of the action meets the rules by itself,
// and the strictest outcome is that of the whole.
func (p *Policy) Decide(in Input) Decision {
	e, err := p.evaluate(in)
	if err != nil {
		return Decision{Effect: Deny, Reason: sentence("This cannot be checked against the rules: " + err.Error()), PlanRequired: p.planRequired(e.agent)}
	}
	d := Decision{ReadOnly: e.readOnly, Needs: e.facts.Needs, PlanRequired: p.planRequired(e.agent)}
	// The body of a read is searched for tokens under any rule, so it can't pass unread.
	if e.boundary == "" && (e.mayPassUnseen() || e.readOnly && in.Action.LargeBody.Unread()) {
		e.boundary = e.facts.SendsPrivateData()
	}
	d.StaysInside, d.StatusRead = e.staysInside(), e.readsStatus()
	d.Private = e.private()
	d.ConfinedWork = e.confinedWork && len(e.denies) == 0
	switch {
	case len(e.denies) > 0:
		d.Effect = Deny
		d.Rules, d.Reason = e.explain(e.denies, "denies", "deny")
	case e.unnamedSocket():
		d.Effect, d.Reason = Deny, e.socketRefusal()
	case e.unmatched && p.fallback == Deny:
		d.Effect, d.Reason = Deny, "No rule allows this, and the policy denies by default."
	case len(e.asks) > 0 || e.boundary != "" || e.unmatched && p.fallback == Ask:
		e.ask(&d)
	case e.unmatched:
		d.Effect, d.Reason = Allow, "No rule holds this, and the policy allows by default."
	case e.toMCPServer && e.allows == nil:
		d.Effect, d.Reason = Allow, passesAsMCP
	default:
		d.Effect = Allow
		d.Rules, d.Reason = e.explain(e.allows, "allows", "allow")
		if d.ConfinedWork {
			d.Reason += " " + passesConfined
		}
		return e.charge(d)
	}
	d.Reason = strings.Join(append([]string{d.Reason}, e.remarks(d.Effect)...), " ")
	return e.charge(d)
}

// mayPassUnseen reports whether the default, a level, a grant, approve-all or a rule for any
// recipient could let the action through.
func (e *evaluation) mayPassUnseen() bool {
	return len(e.denies) == 0 && (e.unmatched || len(e.asks) > 0 || e.sendsAnywhere || e.confinedWork)
}

// VolatileHeaders returns the lower-case names that the rules matching an HTTP request declare
// under ignore_headers.
func (p *Policy) VolatileHeaders(in Input) []string {
	if !slices.ContainsFunc(p.rules, func(r Rule) bool { return r.ignoreHeaders != nil }) {
		return nil
	}
	e, err := p.evaluate(in)
	if err != nil {
		return nil
	}
	var names []string
	for _, i := range slices.Concat(e.asks, e.allows) {
		names = append(names, p.rules[i].ignoreHeaders...)
	}
	return sortedSet(names)
}

// evaluation gathers what the rules say of each part of one action.
type evaluation struct {
	policy *Policy
	agent  string
	action action.Action
	facts  *facts.Facts
	// sandboxed is the vouch, and confinedWork says that some part is allowed only on it.
	sandboxed, confinedWork bool

	// toMCPServer says that a request is believed to go to one, and knownServer that the operator chose that server.
	toMCPServer, knownServer bool
	// unnamedServer is one that would be believed, if a rule named it.
	unnamedServer string
	// request is what the rules say of the HTTP request that carries a tool call.
	request *evaluation
	// excepted names the ask rules that give way to a rule which allows that call.
	excepted []string

	variables  map[string]any
	conditions map[int]finding
	// withoutHost tells which conditions turn on the need for the host.
	withoutHost *evaluation

	allows, asks, denies []int
	askedOf              [][]int // for each part that people are asked about, the ask rules that surely match it
	failedAllows         []int   // would have allowed a part, had their conditions held
	vagueAllows          []int   // would have, had they spelled what puts it on the boundary
	sendsAnywhere        bool    // some part is allowed by no rule that names its recipient
	unmatched            bool    // some part is left to the default
	readOnly             bool
	boundary             string
	operations           []string
	open                 map[*facts.Part]openPart
}

func (p *Policy) evaluate(in Input) (*evaluation, error) {
	e := &evaluation{policy: p, agent: strings.ToLower(in.Agent), action: in.Action, sandboxed: in.Sandboxed, readOnly: true}
	err := e.run(in.Workspace)
	if request, ok := in.Action.Request(); ok && err == nil {
		err = e.judgeRequest(request)
	}
	return e, err
}

func (e *evaluation) run(workspace string) (err error) {
	if e.facts, err = facts.Of(e.action, workspace); err != nil {
		return err
	}
	e.recognizeMCP()
	e.doubtHiddenJSON()
	for _, part := range e.facts.Parts {
		e.judge(part)
	}
	return nil
}

// verdict is what the rules say of one part.
type verdict struct {
	allowed bool // by a rule that settles it entirely
	usual   bool // by a rule that would, but for a need or the boundary
	hinted  bool // by a rule that believes the server's read-only hint
	asked   bool
	doubted bool // an ask rule might match

	askedBy   []int    // the ask rules that surely match
	addressed bool     // a rule that allows it names its recipient
	excepted  []string // the ask rules that give way to a rule that allows it
}

func (e *evaluation) judge(part *facts.Part) {
	v := verdict{excepted: e.excepted}
	earlierAsks := len(e.asks)
	candidates := e.policy.index.candidates(e.agent, part)
	for _, i := range candidates {
		if e.policy.rules[i].Effect == Allow {
			e.tryAllow(i, part, &v)
		}
	}
	for _, i := range candidates {
		rule := &e.policy.rules[i]
		if rule.Effect != Allow && !slices.ContainsFunc(v.excepted, func(name string) bool { return strings.ToLower(rule.Name) == name }) {
			e.tryHold(i, part, &v)
		}
	}
	e.judgeConfined(part, &v)
	e.judgeMCP(part, &v)
	unsettled := !v.allowed && !part.Carried && (part.Boundary != "" || !v.usual && !part.Routine() && e.policy.fallback != Allow)
	if v.asked || v.doubted || unsettled {
		e.askedOf = append(e.askedOf, v.askedBy)
	}
	held := v.asked || v.doubted
	var operations []string
	if (held || !v.allowed && !v.usual) && !part.Routine() && !part.Carried {
		operations = part.Operations
	}
	e.noteOpen(part, v, e.asks[earlierAsks:], operations)
	if part.Carried {
		return
	}
	e.readOnly = e.readOnly && (part.ReadOnly || v.hinted)
	e.unmatched = e.unmatched || !v.allowed && !v.asked
	e.sendsAnywhere = e.sendsAnywhere || !v.addressed && (part.Hosts != nil || part.Tool != nil)
	if !v.allowed || held {
		e.boundary = cmp.Or(e.boundary, part.Boundary)
	}
	e.operations = append(e.operations, operations...)
}

func (e *evaluation) tryAllow(i int, part *facts.Part, v *verdict) {
	rule := &e.policy.rules[i]
	m := &rule.match
	if part.Carried || !m.covers(e.agent, part) {
		return
	}
	if found := e.condition(i); !found.holds {
		if found.failure != "" {
			e.failedAllows = append(e.failedAllows, i)
		}
		return
	}
	v.usual = true
	if m.broad() && (part.Boundary != "" || m.leavesNeeds(e.facts, part)) {
		return
	}
	if part.Boundary != "" && !rule.pastBoundary && !m.spells(part, e.action) {
		e.vagueAllows = append(e.vagueAllows, i)
		return
	}
	v.allowed, v.excepted = true, append(v.excepted, rule.insteadOf...)
	v.addressed = v.addressed || rule.pastBoundary || m.namesRecipient(part)
	v.hinted = v.hinted || m.readOnlyHint != nil && *m.readOnlyHint
	e.allows = append(e.allows, i)
}

func (e *evaluation) tryHold(i int, part *facts.Part, v *verdict) {
	rule := &e.policy.rules[i]
	match := rule.match.touches(e.agent, part)
	if match == place.No {
		return
	}
	// A condition that looks at the text of an unreadable command proves nothing by being false.
	if found := e.condition(i); !found.holds && found.failure == "" {
		if !part.Unreadable {
			return
		}
		match = place.Maybe
	} else if rule.Effect == Ask && e.policy.fallback == Deny && found.bodyUnseen() {
		// Else padding would bring before people, a grant or a level what the default denies.
		match = place.Maybe
	}
	switch {
	case rule.Effect == Ask:
		e.asks = append(e.asks, i)
		v.asked = v.asked || match == place.Yes
		v.doubted = v.doubted || match == place.Maybe
		if match == place.Yes && e.conditions[i].failure == "" {
			v.askedBy = append(v.askedBy, i)
		}
	case match == place.Yes:
		e.denies = append(e.denies, i)
	case e.boundary == "":
		e.boundary = cmp.Or(part.Boundary, fmt.Sprintf(mayBeDenied, rule.Name))
	}
}

// condition evaluates a rule's condition, once for each action. A failure counts against the action.
func (e *evaluation) condition(i int) finding {
	when := e.policy.rules[i].when
	if when == nil {
		return finding{holds: true}
	}
	if found, ok := e.conditions[i]; ok {
		return found
	}
	if e.variables == nil {
		e.variables = map[string]any{"action": e.facts.Fields(), "agent": e.agent, "workspace": e.facts.Workspace}
		e.conditions = map[int]finding{}
	}
	e.conditions[i] = when.evaluate(e.variables, e.action)
	return e.conditions[i]
}

func (e *evaluation) ask(d *Decision) {
	if e.action.WebSocket {
		e.boundary = cmp.Or(e.boundary, socketBoundary)
	}
	d.Effect, d.Boundary, d.Title = Ask, e.boundary, e.title()
	if len(e.asks) > 0 {
		d.Rules, d.Reason = e.explain(e.asks, "asks for approval of", "ask for approval of")
	} else {
		d.Reason = cmp.Or(e.boundary, "No rule allows this, and the policy asks by default.")
	}
	for _, i := range e.byName(e.asks) {
		rule := &e.policy.rules[i]
		if rule.Approvers != nil {
			d.Approvers = append(d.Approvers, *rule.Approvers)
		}
		if rule.Expires > 0 && (d.Expires == 0 || rule.Expires < d.Expires) {
			d.Expires = rule.Expires
		}
		d.WebOnly = d.WebOnly || rule.WebOnly
	}
	d.Escalate = e.stepsOf(d)
	d.Scope = Scope{Needs: slices.Clone(d.Needs), Operations: sortedSet(e.operations), Rules: slices.Clone(d.Rules)}
	secrets := secretsOf(e.action, e.facts.Workspace)
	// With no scope, an exact grant is for the action's digest, and so for what its bound files hold now.
	if e.action.BindsFiles() || secrets.givenAwayBy(slices.Concat(d.Scope.Needs, d.Scope.Operations)) {
		d.Scope = Scope{}
	}
	if !d.Settleable() {
		return
	}
	d.Settle = e.policy.settle(e.agent, e.facts.Kinds(), d.Needs)
	if r := e.request; r.leftOpen() {
		d.Settle = min(d.Settle, e.policy.settle(e.agent, r.facts.Kinds(), r.facts.Needs))
	}
	d.MayStand = e.policy.mayStand(e.agent) && !slices.ContainsFunc(e.asks, func(i int) bool { return e.policy.rules[i].noStandingGrants })
	e.offer(d, secrets)
}
