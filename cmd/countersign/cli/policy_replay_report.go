package cli

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/countersign-bot/countersign/adapters/hook/history"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/replay"
	"github.com/countersign-bot/countersign/review/visible"
)

func (c *policyReplayCmd) print(r replayResult) error {
	under := cmp.Or(c.Policy, "the starter policy")
	if c.Sandboxed {
		under += ", in the sandbox"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Replayed %s in %s, from %s, under %s.\n\n",
		plural.Count(r.Calls, "call"), plural.Count(r.Threads, "thread"), plural.Count(r.Files, "file"), visible.Line(under))
	for _, row := range []struct {
		label string
		replay.Share
	}{
		{"Would ask or be denied", r.Stopped}, {"  risky (on the boundary)", r.OnBoundary}, {"  denied", r.Denied},
		{"With the exact grant for each thread", r.WithExactGrants}, {"With the widest grant for each thread", r.WithWidestGrants},
	} {
		fmt.Fprintf(&text, "%-38s %6s %*d\n", row.label, percent(row.Calls, r.Calls), len(strconv.Itoa(r.Calls))+1, row.Calls)
	}
	if r.Stopped.Calls > 0 {
		text.WriteString("\nA grant is an approval that also covers later calls. None covers a risky one.\n")
		if !c.Sandboxed {
			text.WriteString("In the host's sandbox, fewer scripts ask. To measure that, add --sandboxed.\n")
		}
		text.WriteString(causesText(r.Causes, c.Top) + rulesText(r.Report, c.Policy))
	}
	if len(r.LeftOut) > 0 {
		text.WriteString("\n" + leftOutText(r.LeftOut))
	}
	return printText(text.String())
}

func percent(part, whole int) string { return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole)) }

// causesText gives each example a line of its own, so that a narrow terminal cuts no cause short.
func causesText(causes []replay.Cause, most int) string {
	const indent, narrowest, inPipes = "         ", 40, 160
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		width = inPipes
	}
	labels := map[replay.CauseKind]string{replay.Denied: "Denied: ", replay.AskRule: "Rule asks: ", replay.NoRule: "No rule: ", replay.Budget: "Over budget: "}
	// A boundary's sentence starts with its kind.
	shorter := strings.NewReplacer("This is destructive", "Destructive", "This involves private data", "Private", "Its effect is uncertain", "Uncertain")
	var text strings.Builder
	text.WriteString("\nCALLS  CAUSE, AND AN EXAMPLE\n")
	rest := 0
	for i, cause := range causes {
		if i >= most {
			rest += cause.Calls
			continue
		}
		name := labels[cause.Kind] + strings.TrimSuffix(shorter.Replace(cause.Name), ".")
		example := clip.Runes(visible.Line(cause.Example), max(width, narrowest)-len(indent))
		fmt.Fprintf(&text, "%5d  %s\n%s%s\n", cause.Calls, visible.Line(name), indent, example)
	}
	if rest > 0 {
		fmt.Fprintf(&text, "%5d  %s. Raise --top to see them.\n", rest, plural.Count(len(causes)-most, "other cause"))
	}
	return text.String()
}

func rulesText(r replay.Report, file string) string {
	if len(r.Rules) == 0 {
		return "\nNo safe rule would remove more than one prompt.\n"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\nThese rules would remove %s, and leave %s:\n\n",
		plural.Count(r.Stopped.Calls-r.WithRules.Calls, "prompt"), percent(r.WithRules.Calls, r.Calls))
	for _, rule := range r.Rules {
		fmt.Fprintf(&text, "  # removes %d\n  %s\n", rule.Removes, visible.Line(rule.YAML))
	}
	if r.Untried > 0 {
		fmt.Fprintf(&text, "\nThere was no room to try them on %s, so they may remove more.\n", plural.Count(r.Untried, "later prompt"))
	}
	text.WriteString("\nRead them first: Countersign knows your own tools only by their names.\nThen paste them under `rules:` in your policy, and apply it:\n\n")
	if file == "" || file == history.Stdin {
		file = "policy.yaml"
		text.WriteString("  countersign policy show > policy.yaml   # then paste them\n")
	}
	text.WriteString("  countersign policy apply " + visible.Line(file) + "\n")
	return text.String()
}

func leftOutText(omissions replay.Omissions) string {
	kinds := []struct {
		why       replay.Omission
		one, many string
		faulty    bool
	}{
		{replay.Repeat, "call that is recorded twice", "calls that are recorded twice", false},
		{replay.QuestionOrPlan, "question or plan", "questions and plans", false},
		{replay.NotForHooks, "call that Codex shows to no hook", "calls that Codex shows to no hook", false},
		{replay.ComputedCall, "call that a script works out as it runs", "calls that scripts work out as they run", true},
		{replay.InvalidCall, "call that is no valid action", "calls that are no valid actions", true},
		{replay.BrokenLine, "line that is not one whole JSON value", "lines that are not one whole JSON value", true},
		{replay.ForeignLine, "line of another format", "lines of another format", true},
		{replay.LongLine, "line of more than 16 MiB", "lines of more than 16 MiB", true},
		{replay.UnreadableFile, "file that can't be read whole", "files that can't be read whole", true},
	}
	var text strings.Builder
	for _, kind := range kinds {
		for _, omitted := range omissions {
			if omitted.Why != kind.why {
				continue
			}
			text.WriteString("Left out: " + plural.Phrase(omitted.Count, kind.one, kind.many))
			if kind.faulty {
				text.WriteString(" (first: " + visible.Line(omitted.First) + ")")
			}
			text.WriteString("\n")
		}
	}
	return text.String()
}
