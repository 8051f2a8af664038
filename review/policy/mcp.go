package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

const (
	passesAsMCP      = "No rule holds this, and it is an MCP message that runs no tool."
	requestUnmatched = "No rule allows the HTTP request that carries this call."
	nameTheServer    = "If %s is an MCP server, name it as the server in a rule."
	mayHideCall      = "Its effect is uncertain: its JSON is in an encoding that can't be read here, and may be an MCP call that rule %q is about. Send it plain or in gzip."
)

// recognizeMCP believes that a request goes to an MCP server where a rule names that server. At a usual path, it is enough
// that the agent can get there anyway. Else an MCP message would be a way to POST or DELETE anywhere unasked.
func (e *evaluation) recognizeMCP() {
	endpoint, ok := e.facts.MCPEndpoint()
	if !ok {
		return
	}
	e.knownServer = endpoint.Usual && endpoint.Private || e.policy.namesServer(e.agent, endpoint.Server)
	get := action.Action{Kind: action.HTTP, Method: "GET", URL: e.action.URL, Credentials: e.action.Credentials}
	read := Input{Agent: e.agent, Workspace: e.facts.Workspace, Action: get}
	if e.toMCPServer = e.knownServer || endpoint.Usual && e.policy.Decide(read).Effect == Allow; e.toMCPServer {
		e.facts.TakeAsMCP()
	} else if endpoint.Usual && e.policy.fallback == Ask && facts.IsPlainName(endpoint.Server) {
		e.unnamedServer = endpoint.Server
	}
}

// doubtHiddenJSON puts JSON that can't be read on the boundary, where a rule on tools might hold or count a call in it.
func (e *evaluation) doubtHiddenJSON() {
	server, hides := e.facts.HidesJSON()
	if !hides {
		return
	}
	for i := range e.policy.rules {
		rule, m := &e.policy.rules[i], &e.policy.rules[i].match
		switch {
		case m.agents != nil && !anyGlob(m.agents, e.agent):
		case anyGlob(m.servers, server),
			m.servers == nil && (rule.Effect != Allow || rule.Limit != nil) && mayNameToolOf(m.tools, server) && !e.facts.WantsOnlyEvents():
			e.facts.Parts[0].Boundary = fmt.Sprintf(mayHideCall, rule.Name)
			return
		}
	}
}

// mayNameToolOf is false if each pattern is for another server, as "mcp__github__*" is.
func mayNameToolOf(tools []glob, server string) bool {
	own := "mcp__" + server + "__"
	return slices.ContainsFunc(tools, func(g glob) bool {
		return !strings.HasPrefix(g[0], "mcp__") || strings.HasPrefix(g[0], own) || strings.HasPrefix(own, g[0])
	})
}

// serverAdvice tells how to stop the questions about a server's requests, where only the default asks them.
func (e *evaluation) serverAdvice() string {
	r := cmp.Or(e.request, e)
	if r.unnamedServer == "" || !r.unmatched || len(e.asks)+len(e.denies) > 0 {
		return ""
	}
	return fmt.Sprintf(nameTheServer, r.unnamedServer)
}

// namesServer takes a name or "*.domain". Anyone can register a host that "git*" matches.
func (p *Policy) namesServer(agent, server string) bool {
	names := func(g glob) bool {
		return (g.literal() || len(g) == 2 && g[0] == "" && strings.HasPrefix(g[1], ".")) && g.matches(server)
	}
	for i := range p.rules {
		if m := &p.rules[i].match; p.rules[i].Effect != Deny && slices.ContainsFunc(m.servers, names) && (m.agents == nil || anyGlob(m.agents, agent)) {
			return true
		}
	}
	return false
}

// judgeMCP spares a request to an MCP server the default's question, and nothing else.
func (e *evaluation) judgeMCP(part *facts.Part, v *verdict) {
	if e.toMCPServer && e.policy.fallback == Ask && part.Boundary == "" {
		v.allowed, v.usual = true, true
	}
}

// judgeRequest puts the request that carries a tool call to the rules too. Whatever holds or denies it does so to the call.
func (e *evaluation) judgeRequest(request action.Action) error {
	r := &evaluation{policy: e.policy, agent: e.agent, action: request}
	for _, i := range e.allows {
		r.excepted = append(r.excepted, e.policy.rules[i].insteadOf...)
	}
	if err := r.run(e.facts.Workspace); err != nil {
		return err
	}
	// A rule for a tool's name alone does not say who may be sent private data, since the agent picks the host.
	if r.boundary == "" && !r.knownServer && r.mayPassUnseen() {
		r.boundary = r.facts.SendsPrivateData()
	}
	r.unmatched = r.unmatched && e.policy.fallback != Allow
	e.request, e.boundary = r, cmp.Or(e.boundary, r.boundary)
	e.unmatched, e.readOnly = e.unmatched || r.unmatched, e.readOnly && r.toMCPServer
	e.allows, e.asks, e.denies = append(e.allows, r.allows...), append(e.asks, r.asks...), append(e.denies, r.denies...)
	e.failedAllows, e.vagueAllows = append(e.failedAllows, r.failedAllows...), append(e.vagueAllows, r.vagueAllows...)
	if !r.leftOpen() {
		return nil
	}
	call := e.facts.Parts[0]
	e.operations = append(e.operations, call.Operations...)
	e.noteOpen(call, verdict{}, r.asks, call.Operations)
	// A rule on the request speaks for the whole call, so it may give the title.
	if e.askedOf == nil {
		e.askedOf = [][]int{nil}
	}
	for i := range e.askedOf {
		e.askedOf[i] = append(e.askedOf[i], slices.Concat(r.askedOf...)...)
	}
	return nil
}

// leftOpen reports whether a rule or the default holds a tool call's request.
func (e *evaluation) leftOpen() bool { return e != nil && (e.unmatched || len(e.asks) > 0) }

// failure says why a rule's condition gave no answer, on the action or else on its request.
func (e *evaluation) failure(i int) string {
	if found := e.conditions[i]; found.holds || found.failure != "" || e.request == nil {
		return found.failure
	}
	return e.request.failure(i)
}
