package hook

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const planTool = "ExitPlanMode"

// reviewPlan has people review the plan with which the model wants to leave plan mode.
func (c *carrier) reviewPlan(ctx context.Context, tool call) (answer, error) {
	var in struct {
		Plan string `json:"plan"`
	}
	if err := tool.decode(&in); err != nil {
		return answer{}, err
	}
	if strings.TrimSpace(in.Plan) == "" {
		return answer{}, errors.New(planTool + " came with no plan. Write the plan file first")
	}
	title, plan := parsePlan(in.Plan)
	reviews, refusal, err := c.consult(ctx, client.ReviewRequest{Kind: client.KindPlan, Question: title, Plan: &plan})
	if reviews == nil {
		return refusal, err
	}
	review := reviews[0]
	switch review.Outcome {
	case client.OutcomeApproved:
		a := allow(review.AnsweredBy + " approved this plan through Countersign.")
		a.input = tool.input
		if review.AnswerComment != "" {
			a.note = a.reason + " Comment: " + review.AnswerComment
		}
		return a, nil
	case client.OutcomeChangesRequested:
		return deny("%s sent this plan back through Countersign. Revise it, then call %s again. Feedback: %s",
			review.AnsweredBy, planTool, review.AnswerComment), nil
	}
	return deny("%s rejected this plan through Countersign. Do not carry it out or submit it again. %s", review.AnsweredBy, review.AnswerComment), nil
}

var (
	headingLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(#{1,6})\s+(\S.*)$`) })
	itemMarker  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[-*+]|\d{1,3}[.)])\s+`) })
)

// planBlock is a heading, a paragraph, or a list item with all that is nested in it.
type planBlock struct {
	// text is as written, and item the same without a list's marker.
	text, item string
	// level is that of a heading, or 0.
	level int
}

func splitBlocks(markdown string) []planBlock {
	var blocks [][]string
	fenced, open := false, false
	for line := range strings.Lines(markdown) {
		line = strings.TrimRight(line, " \t\r\n")
		fence := strings.HasPrefix(strings.TrimSpace(line), "```")
		heading := !fenced && headingLine().MatchString(line)
		switch {
		case line == "" && !fenced:
			open = false
			continue
		case len(blocks) == 0, heading, !fenced && itemMarker().MatchString(line),
			headingLine().MatchString(blocks[len(blocks)-1][0]),
			!fenced && !open && !fence && line[0] != ' ' && line[0] != '\t':
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], line)
		fenced, open = fenced != fence, true
	}
	parsed := make([]planBlock, len(blocks))
	for i, lines := range blocks {
		text := strings.Join(lines, "\n")
		parsed[i] = planBlock{text: text, item: itemMarker().ReplaceAllString(text, "")}
		if match := headingLine().FindStringSubmatch(text); match != nil {
			parsed[i].level, parsed[i].item = len(match[1]), match[2]
		}
	}
	return parsed
}

// planPart names the field of a plan that a heading stands for. Only a whole heading counts, so that
// "Test the backup, then drop the table" stays a step.
func planPart(heading string) string {
	switch strings.ToLower(strings.Trim(heading, " :*")) {
	case "targets", "files", "critical files", "files to modify", "files to change", "affected files":
		return "targets"
	case "steps", "plan", "implementation", "implementation steps":
		return "steps"
	case "validation", "verification", "testing", "tests", "test plan":
		return "validation"
	case "rollout", "deployment":
		return "rollout"
	case "rollback":
		return "rollback"
	}
	return ""
}

// parsePlan sorts a Markdown plan into its fields. What fits no other becomes a step, so that
// people see every word.
func parsePlan(markdown string) (title string, plan client.Plan) {
	prose := map[string][]string{}
	part, partLevel, label := "", 0, ""
	for i, b := range splitBlocks(markdown) {
		switch {
		case b.level > 0 && planPart(b.item) != "":
			part, partLevel = planPart(b.item), b.level
		case b.level > 0 && i == 0:
			title = b.item
		case b.level > 0 && (b.level <= partLevel || part == "" || part == "steps"):
			part, partLevel = "", 0
			label += b.item + "\n"
		case part == "targets":
			plan.Targets = append(plan.Targets, b.item)
		case part == "" || part == "steps":
			plan.Steps = append(plan.Steps, label+b.item)
			label = ""
		default:
			prose[part] = append(prose[part], b.text)
		}
	}
	if label != "" || len(plan.Steps) == 0 {
		plan.Steps = append(plan.Steps, cmp.Or(strings.TrimSpace(label), title, "(The plan names no steps.)"))
	}
	plan.Validation, plan.Rollout = strings.Join(prose["validation"], "\n"), strings.Join(prose["rollout"], "\n")
	plan.Rollback = strings.Join(prose["rollback"], "\n")
	return cmp.Or(title, "May I go ahead with this plan?"), plan
}
