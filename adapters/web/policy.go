package web

import (
	"fmt"
	"strconv"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
)

const policyPath = "/settings/policy"

func testRule(v *visit) error {
	r, err := v.engine.TestRule(v.ctx, v.actor, v.posted("rule"))
	if err != nil {
		return v.retry(err, showPolicy)
	}
	return v.done(reviewPath(r.ID), testSent(r))
}

type policyVersionTab struct {
	*review.PolicyVersion
	// Diff is against the Earlier version, if there is one.
	Diff    *diffView
	Earlier int
	// InForce is the version that a return to this one would replace.
	InForce int
}

func showPolicyVersion(v *visit) error {
	number, err := strconv.Atoi(v.r.PathValue("version"))
	if err != nil || number < 1 {
		return notFound(v)
	}
	var t policyVersionTab
	if t.PolicyVersion, err = v.feed.Policy(v.ctx, v.actor, number); err != nil {
		return err
	}
	inForce, err := v.feed.Policy(v.ctx, v.actor, 0)
	if err != nil {
		return err
	}
	if t.InForce = inForce.Version; number > 1 {
		before, err := v.feed.Policy(v.ctx, v.actor, number-1)
		if err != nil {
			return err
		}
		t.Diff = newDiffView(action.Diff("policy.yaml", before.Source, t.Source))
		t.Earlier, t.Diff.Title = before.Version, fmt.Sprintf("Changes since version %d", before.Version)
	}
	return showSettings(v, "policy-version", fmt.Sprintf("Policy version %d", number), policyPath, t)
}
