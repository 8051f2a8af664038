package web

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
)

const policyPath = "/settings/policy"

type policyTab struct {
	InForce *review.PolicyVersion
	// Source is the text in the editor.
	Source  string
	Rules   []policy.Rule
	History []*review.PolicyVersion
	// DryRun and Diff are set after a dry run.
	DryRun *review.Change
	Diff   *diffView
}

func showPolicy(v *visit) error { return v.drawPolicy(nil) }

func (v *visit) drawPolicy(dryRun *review.Change) error {
	history, historyErr := v.engine.PolicyHistory(v.ctx, v.actor)
	rules, rulesErr := v.engine.Rules(v.ctx, v.actor)
	if err := cmp.Or(historyErr, rulesErr); err != nil {
		return err
	}
	t := policyTab{InForce: history[0], Source: history[0].Source, Rules: rules, History: history, DryRun: dryRun}
	if v.r.PostForm.Has("source") {
		t.Source = v.posted("source")
	}
	if dryRun != nil {
		t.Diff = newDiffView(dryRun.Diff)
		t.Diff.Title = "policy.yaml"
	}
	return showSettings(v, "policy", "Policy", policyPath, t)
}

func submitPolicy(v *visit) error {
	inForce, err := v.engine.Policy(v.ctx, v.actor, 0)
	if err != nil {
		return err
	}
	source := []byte(v.posted("source"))
	if v.r.PostForm.Has("apply") {
		if v.posted("base") == strconv.Itoa(inForce.Version) {
			return v.applyPolicy(source)
		}
		v.refused = &review.Error{Code: review.CodeStale, Detail: fmt.Sprintf(
			"%s put version %d in force while you were editing, so yours was not applied. Check below that it undoes nothing, and apply it again.", inForce.By, inForce.Version)}
	}
	dryRun, err := v.engine.PreviewPolicy(v.ctx, v.actor, source)
	if err != nil {
		return v.retry(err, showPolicy)
	}
	return v.drawPolicy(dryRun)
}

func (v *visit) applyPolicy(source []byte) error {
	a, err := v.engine.ApplyPolicy(v.ctx, v.actor, source)
	if err != nil {
		return v.retry(err, showPolicy)
	}
	return v.applied(a, policyPath, "The new policy is in force.")
}

func testRule(v *visit) error {
	r, err := v.engine.TestRule(v.ctx, v.actor, v.posted("rule"))
	if err != nil {
		return v.retry(err, showPolicy)
	}
	return v.done(reviewPath(r.ID), "The test went to the rule's approvers.")
}

type policyVersionTab struct {
	*review.PolicyVersion
	// Diff is against the version before, if there is one.
	Diff *diffView
}

func showPolicyVersion(v *visit) error {
	number, err := strconv.Atoi(v.r.PathValue("version"))
	if err != nil || number < 1 {
		return notFound(v)
	}
	var t policyVersionTab
	if t.PolicyVersion, err = v.engine.Policy(v.ctx, v.actor, number); err != nil {
		return err
	}
	if number > 1 {
		before, err := v.engine.Policy(v.ctx, v.actor, number-1)
		if err != nil {
			return err
		}
		t.Diff = newDiffView(action.Diff("policy.yaml", before.Source, t.Source))
		t.Diff.Title = fmt.Sprintf("Changes since version %d", before.Version)
	}
	return showSettings(v, "policy-version", fmt.Sprintf("Policy version %d", number), policyPath, t)
}
