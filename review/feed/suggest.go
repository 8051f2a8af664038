package feed

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// approvalsToSuggest is how often people must have approved, and never refused, before a rule is suggested.
	approvalsToSuggest = 5
	// mostListed bounds the actions that one suggestion lists, and mostSuggestions those that are tried.
	mostListed      = 10
	mostSuggestions = 50
)

// likeActions are those that one rule could list. askedBy is the rule that held them, or empty for the default.
type likeActions struct {
	askedBy string
	policy.Allowance
	source source
}

// source is the agent and the kind of action that a suggested rule names.
type source struct {
	agent string
	kind  action.Kind
}

// mayCover reports whether a rule for this source could match an action. A command or a tool call can have parts of any kind.
func (s source) mayCover(other source) bool {
	return s.agent == other.agent && (s.kind == other.kind || other.kind == action.Shell || other.kind == action.Tool)
}

func sourceOf(r *review.Review) source { return source{r.Agent, r.Held.Action.Kind} }

// answers counts how people answered one exact action.
type answers struct {
	approved int
	refused  bool
}

// suggester works out allow rules that list what people always approved.
type suggester struct {
	inForce *policy.Policy
	seen    map[likeActions]map[string]answers
}

// suggestion is a rule on trial.
type suggestion struct {
	askedBy, entry string
	source         source
	// approvals is how many it should cover, and covered how many it did.
	approvals, covered int
	unsafe             bool
}

// decidedByPeople reports whether votes closed the review. A grant's release has none, and nor has what a host reports from its terminal.
func decidedByPeople(r *review.Review) bool {
	return r.Answer != nil && !r.Answer.Automatic && !r.Released() && !r.HostReported()
}

// wasRefused also holds for a refusal at the terminal: it is no vote, but reason enough to suggest nothing.
func wasRefused(r *review.Review) bool { return r.Answer != nil && r.Outcome() != review.Approved }

// asSent is the action that the agent sent, before any edit.
func asSent(r *review.Review) policy.Input {
	in := r.PolicyInput()
	if r.Held.Edit != nil {
		in.Action = r.Held.Edit.Original
	}
	return in
}

// mustStayWithPeople reports whether no suggested rule may allow the action. One that people edited was not good enough as it was sent.
func mustStayWithPeople(r *review.Review) bool {
	h := r.Held
	return wasRefused(r) || r.Edited() || h.Contested || h.Boundary != "" || len(h.Approvers) > 0 || h.WebOnly || r.PastBudget()
}

func (s *suggester) add(r *review.Review) {
	// No rule is suggested from a large action, of which only the Brief was read. suggestions checks those that people refused.
	if r.Held == nil || r.Omitted > 0 || !decidedByPeople(r) && !wasRefused(r) {
		return
	}
	allowance, value, ok := s.inForce.AllowanceFor(asSent(r))
	if !ok {
		return
	}
	like := likeActions{Allowance: allowance, source: sourceOf(r)}
	if len(r.Held.Rules) > 0 {
		like.askedBy = r.Held.Rules[0]
	}
	if s.seen[like] == nil {
		s.seen[like] = map[string]answers{}
	}
	count := s.seen[like][value]
	if mustStayWithPeople(r) {
		count.refused = true
	} else {
		count.approved++
	}
	s.seen[like][value] = count
}

// drafts has a rule for each action that was approved often enough, and one for each group of like
// actions whose approvals add up to that.
func (s *suggester) drafts() []*suggestion {
	var drafts []*suggestion
	for like, values := range s.seen {
		var rest []string
		approvals, refused := 0, false
		for _, value := range slices.Sorted(maps.Keys(values)) {
			switch count := values[value]; {
			case count.refused:
				refused = true
			case count.approved >= approvalsToSuggest:
				drafts = append(drafts, &suggestion{askedBy: like.askedBy, source: like.source, entry: like.Rule([]string{value}), approvals: count.approved})
			default:
				rest, approvals = append(rest, value), approvals+count.approved
			}
		}
		if !refused && approvals >= approvalsToSuggest && len(rest) <= mostListed && like.Related() {
			drafts = append(drafts, &suggestion{askedBy: like.askedBy, source: like.source, entry: like.Rule(rest), approvals: approvals})
		}
	}
	slices.SortFunc(drafts, func(a, b *suggestion) int {
		return cmp.Or(b.approvals-a.approvals, cmp.Compare(a.entry, b.entry), cmp.Compare(a.askedBy, b.askedBy))
	})
	return drafts[:min(len(drafts), mostSuggestions)]
}

// suggestions adds the drafts to the policy in force and replays the history. It returns, by the
// rule that asked, those that allow what was approved and nothing that must stay with people.
func (s *suggester) suggestions(store review.Lister, history iter.Seq2[*review.Review, error]) (map[string][]string, error) {
	drafts, onTrial, extended := s.drafts(), map[string]*suggestion{}, s.inForce
	for _, draft := range drafts {
		if next, name, err := extended.With(draft.entry); err == nil {
			extended, onTrial[name] = next, draft
		}
	}
	if len(onTrial) == 0 {
		return nil, nil
	}
	for r, err := range history {
		if err != nil {
			return nil, err
		}
		if r.Held == nil || r.Held.Test() {
			continue
		}
		if r.Omitted > 0 {
			if !mustStayWithPeople(r) || !slices.ContainsFunc(drafts, func(d *suggestion) bool { return d.source.mayCover(sourceOf(r)) }) {
				continue
			}
			// A draft might wrongly allow this action, so it is read whole, however large.
			if r, err = review.Whole(store, r); refuse.CodeOf(err) == refuse.CodeNotFound {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		d := extended.Decide(asSent(r))
		for _, name := range d.Rules {
			if draft := onTrial[name]; draft != nil && d.Effect == policy.Allow {
				draft.unsafe = draft.unsafe || mustStayWithPeople(r)
				if decidedByPeople(r) {
					draft.covered++
				}
			}
		}
	}
	offered := map[string][]string{}
	for _, draft := range drafts {
		if !draft.unsafe && draft.covered >= draft.approvals {
			offered[draft.askedBy] = append(offered[draft.askedBy], draft.entry)
		}
	}
	return offered, nil
}
