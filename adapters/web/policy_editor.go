package web

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

type policyTab struct {
	InForce *review.PolicyVersion
	// Source is the text in the editor, and Base the version that was in force when editing began.
	Source string
	Base   int
	// Faults are why the text was refused.
	Faults []policyFault
	// Missed is what others have changed since then.
	Missed  *diffView
	Rules   []policy.Rule
	History []*review.PolicyVersion
	// DryRun and Diff are set after a dry run.
	DryRun *review.AdminChange
	Diff   *diffView
}

func showPolicy(v *visit) error { return v.drawPolicy(nil) }

func (v *visit) drawPolicy(dryRun *review.AdminChange) error {
	history, historyErr := v.feed.PolicyHistory(v.ctx, v.actor)
	rules, rulesErr := v.engine.Rulebook().Rules(v.ctx, v.actor)
	if err := cmp.Or(historyErr, rulesErr); err != nil {
		return err
	}
	inForce := history[0]
	t := policyTab{InForce: inForce, Source: inForce.Source, Base: inForce.Version, Rules: rules, History: history, DryRun: dryRun}
	if v.r.PostForm.Has("source") {
		t.Source, t.Base = v.posted("source"), v.postedVersion("base")
		t.Faults = faultsOf(v.refused, t.Source)
	}
	if t.Base != inForce.Version {
		base, err := v.feed.Policy(v.ctx, v.actor, min(t.Base, inForce.Version))
		if err != nil {
			return err
		}
		t.Missed = newDiffView(action.Diff("policy.yaml", base.Source, inForce.Source))
		t.Missed.Title = fmt.Sprintf("What changed since version %d", base.Version)
	}
	if dryRun != nil {
		t.Diff = newDiffView(dryRun.Diff)
		t.Diff.Title = "policy.yaml"
	}
	return showSettings(v, "policy", "Policy", policyPath, t)
}

// postedVersion takes a form that names no version to have seen only the first.
func (v *visit) postedVersion(field string) int {
	version, _ := strconv.Atoi(v.posted(field))
	return max(version, 1)
}

// submitPolicy never moves the editor's base. Only the button that names the newer version replaces it.
func submitPolicy(v *visit) error {
	source := []byte(v.posted("source"))
	switch {
	case v.r.PostForm.Has("replace"):
		return v.applyPolicy(source, v.postedVersion("replace"))
	case v.r.PostForm.Has("apply"):
		return v.applyPolicy(source, v.postedVersion("base"))
	}
	return v.tryPolicy(source)
}

func (v *visit) tryPolicy(source []byte) error {
	dryRun, err := v.engine.PreviewPolicy(v.ctx, v.actor, source)
	if err != nil {
		return v.retry(err, showPolicy)
	}
	return v.drawPolicy(dryRun)
}

func (v *visit) applyPolicy(source []byte, base int) error {
	a, err := v.engine.ReplacePolicy(v.ctx, v.actor, source, base)
	if refuse.CodeOf(err) == refuse.CodeStale {
		return v.retry(err, func(v *visit) error { return v.tryPolicy(source) })
	} else if err != nil {
		return v.retry(err, showPolicy)
	}
	return v.applied(a, policyPath, "The new policy is in force.")
}
