package review

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

// The number of choices that a question may offer.
const (
	MinChoices = 2
	MaxChoices = 10
)

// plainOutcome gives the outcome of a plain label, whatever its case, spaces, hyphens or underscores.
// The list is documented in docs/api.md.
func plainOutcome(label string) Outcome {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, label)
	switch letters {
	case "yes", "approve", "approved":
		return Approved
	case "no", "deny", "denied", "reject", "rejected":
		return Denied
	case "requestchanges", "changesrequested", "needschanges", "revise", "sendback", "rework", "feedback":
		return ChangesRequested
	}
	return ""
}

// choices builds what a question offers.
func (q Request) choices() ([]Choice, error) {
	labels := q.Choices
	if labels == nil {
		labels = []string{"yes", "no"}
	}
	if err := checkLabels(labels); err != nil {
		return nil, err
	}
	if err := onlyOffered(refuse.CodeInvalidChoiceNotes, "choice_notes", q.ChoiceNotes, labels); err != nil {
		return nil, err
	}
	if err := onlyOffered(refuse.CodeInvalidRequest, "choice_outcomes", q.ChoiceOutcomes, labels); err != nil {
		return nil, err
	}
	if err := onlyOffered(refuse.CodeInvalidRequest, "choice_previews", q.ChoicePreviews, labels); err != nil {
		return nil, err
	}
	choices := make([]Choice, len(labels))
	for i, label := range labels {
		note, preview := q.ChoiceNotes[label], q.ChoicePreviews[label]
		if err := input.Fit(input.Text(fmt.Sprintf("choice_notes[%q]", label), note, MaxNote), input.Text(fmt.Sprintf("choice_previews[%q]", label), preview, MaxPreview)); err != nil {
			return nil, err
		}
		outcome, err := q.outcomeOf(label)
		if err != nil {
			return nil, err
		}
		choices[i] = Choice{Label: label, Note: mask.Text(note), Outcome: outcome, Preview: mask.Text(preview)}
	}
	return choices, nil
}

func checkLabels(labels []string) error {
	if len(labels) < MinChoices || len(labels) > MaxChoices {
		return refuse.Invalid("choices has %s. Offer %d to %d, or leave it out for yes and no.", plural.Count(len(labels), "label"), MinChoices, MaxChoices)
	}
	for i, label := range labels {
		name := fmt.Sprintf("choices[%d]", i)
		if err := input.Required(input.Text(name, label, MaxLabel)); err != nil {
			return err
		}
		// A masked label would come back as an answer that the agent never offered.
		if mask.Text(label) != label {
			return refuse.Invalid("%s seems to hold a secret. Describe the choice without it.", name)
		}
		if slices.ContainsFunc(labels[:i], func(earlier string) bool { return strings.TrimSpace(earlier) == strings.TrimSpace(label) }) {
			return refuse.Invalid("choices offers %q twice. Make each label distinct.", label)
		}
	}
	return nil
}

func onlyOffered[V ~string](code refuse.Code, name string, byLabel map[string]V, offered []string) error {
	sent := slices.Sorted(maps.Keys(byLabel))
	if !slices.ContainsFunc(sent, func(label string) bool { return !slices.Contains(offered, label) }) {
		return nil
	}
	sent = sent[:min(len(sent), 5*MaxChoices)]
	refusal := refuse.With(code, "%s names a choice that is not offered. Sent: %s. Offered: %s. Use the labels exactly as offered.", name, quoted(sent), quoted(offered))
	refusal.Sent, refusal.Offered = sent, offered
	return refusal
}

func (q Request) outcomeOf(label string) (Outcome, error) {
	outcome, given := q.ChoiceOutcomes[label]
	switch {
	case !given:
		return plainOutcome(label), nil
	case outcome == "" || outcome == "none":
		return "", nil
	case outcome == Approved || outcome == Denied || outcome == ChangesRequested:
		return outcome, nil
	}
	return "", refuse.Invalid("choice_outcomes[%q] is %q. Use approved, denied, changes_requested or none.", label, clip.Line(string(outcome), 40))
}

// fixedChoices are those of the kinds that don't bring their own.
func fixedChoices(kind Kind) []Choice {
	switch kind {
	case KindPlan:
		return []Choice{
			{Label: ChoiceApprove, Note: "The agent starts on this plan. Each action still meets the rules.", Outcome: Approved},
			{Label: ChoiceFeedback, Note: "The plan is not activated. The agent revises it with your comment.", Outcome: ChangesRequested},
			{Label: ChoiceReject, Note: "This path ends, and the plan can't be revised.", Outcome: Denied},
		}
	case KindAction:
		return []Choice{
			{Label: ChoiceApprove, Note: "It runs once, exactly as shown, when everyone needed has approved.", Outcome: Approved},
			{Label: ChoiceDeny, Note: "It does not run. One deny ends it.", Outcome: Denied},
			{Label: ChoiceFeedback, Note: "It does not run. The agent gets your comment and can try another way.", Outcome: ChangesRequested},
		}
	case KindAdminChange:
		return []Choice{
			{Label: ChoiceApprove, Note: "The change takes effect at once.", Outcome: Approved},
			{Label: ChoiceDeny, Note: "Nothing changes.", Outcome: Denied},
		}
	default:
		return nil
	}
}

// choose finds the choice that a ballot names, and checks its comment.
func (r *Review) choose(b Ballot) (Choice, error) {
	if r.Kind == KindClarification {
		if b.Choice != "" {
			return Choice{}, refuse.With(refuse.CodeInvalidChoice, "A clarification offers no choices. Send your answer as the comment.")
		}
		if r.Form == nil && input.Blank(b.Comment) && len(b.Values) == 0 {
			return Choice{}, refuse.With(refuse.CodeCommentRequired, "A clarification requires a comment — type the answer that the agent asked for.")
		}
		return Choice{}, nil
	}
	i := slices.Index(r.Labels(), b.Choice)
	if i < 0 {
		refusal := refuse.With(refuse.CodeInvalidChoice, "The choice %q is not offered. Pick one of: %s.", clip.Line(b.Choice, MaxLabel), quoted(r.Labels()))
		refusal.Sent, refusal.Offered = []string{clip.Line(b.Choice, MaxLabel)}, r.Labels()
		return Choice{}, refusal
	}
	if r.Choices[i].NeedsComment() && input.Blank(b.Comment) {
		return Choice{}, refuse.With(refuse.CodeCommentRequired, "The %q answer requires a comment — say why, so the agent can act on it", b.Choice)
	}
	return r.Choices[i], nil
}

// filledIn checks a ballot's values against the review's form.
func (r *Review) filledIn(b Ballot) (form.Values, error) {
	switch {
	case r.Form == nil && len(b.Values) > 0:
		return nil, refuse.Invalid("This review has no form. Leave values out, and send your answer as the choice or the comment.")
	case r.Form == nil:
		return nil, nil
	case b.Values == nil:
		return nil, refuse.With(refuse.CodeCommentRequired, "This clarification asks for a form. Send what you fill in as values.")
	}
	return r.Form.Check(b.Values)
}

func quoted(items []string) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = strconv.Quote(clip.Line(item, MaxLabel))
	}
	return strings.Join(all, ", ")
}
