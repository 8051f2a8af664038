package review

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// PolicyVersion is one stored version of the policy. The highest is in force.
type PolicyVersion struct {
	Version int    `json:"version"`
	Source  string `json:"source"`
	By      string `json:"by"`
	// ApprovedBy is the second admin, if one was needed.
	ApprovedBy string    `json:"approved_by,omitempty"`
	At         time.Time `json:"at"`
}

func (c *commit) installStarterPolicy() error {
	source := string(policy.Starter(c.engine.config.DataDir))
	c.record(ledger.Event{Type: ledger.EventPolicyApplied, Summary: "Put the starter policy in force", Version: 1, Shown: ledger.Digest(source)})
	return c.Policies().Insert(&PolicyVersion{Version: 1, Source: source, By: "starter", At: c.now})
}

// enact stores a new version and ends the grants of sessions, unless only its layout or its tests are new. Standing grants and waiting actions meet it once that has committed.
func (c *commit) enact(wanted *AdminChange, by string) (*PolicyVersion, error) {
	newest, err := c.Policies().Newest()
	if err != nil {
		return nil, err
	}
	if wanted.Diff == "" {
		return c.Policies().Get(newest)
	}
	v := &PolicyVersion{Version: newest + 1, Source: wanted.Policy, By: by, At: c.now}
	if c.actor.Name() != by {
		v.ApprovedBy = c.actor.Name()
	}
	if err := c.Policies().Insert(v); err != nil {
		return nil, err
	}
	c.record(ledger.Event{Type: ledger.EventPolicyApplied, Summary: fmt.Sprintf("Put policy version %d in force", v.Version), Detail: wanted.Impact, Version: v.Version, Shown: ledger.Digest(v.Source)})
	c.afterwards(func(ctx context.Context) error { return c.engine.sweepGrants(ctx, c.actor) })
	c.afterwards(func(ctx context.Context) error { return c.engine.putNewestToPolicy(ctx, c.actor, v.Version) })
	if wanted.Grants != nil && wanted.Grants.LayoutOnly {
		return v, c.keepGrants(newest)
	}
	return v, c.endGrants("", "", (*Grant).endsWithThePolicy, "The policy changed.")
}

// PreviewPolicy is the dry run of ApplyPolicy: it checks a policy, runs its tests, and gives its diff, impact and warnings.
func (e *Engine) PreviewPolicy(ctx context.Context, actor identity.Actor, source []byte) (*AdminChange, error) {
	if err := actor.MustBeAdmin(); err != nil {
		return nil, err
	}
	parsed, err := policy.ParseNew(source, e.config.Platforms)
	if err != nil {
		return nil, errBadPolicy(err)
	}
	if misses := parsed.Misses(); misses != nil {
		return nil, errBadPolicy(misses)
	}
	tx := e.store.Reader(ctx)
	people, err := tx.People().All()
	if err != nil {
		return nil, err
	}
	present, err := e.rulebook.inForce(tx)
	if err != nil {
		return nil, err
	}
	if problems := parsed.CheckTeams(people.Teams(), present.Policy); len(problems) > 0 {
		return nil, errBadPolicy(problems)
	}
	warnings := append(mapped(parsed.Gaps(people.Teams()), policy.Gap.String), parsed.LateSteps(e.config.ActionTTL)...)
	impact, err := e.impact(ctx, present.Policy, parsed)
	if err != nil {
		return nil, err
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(source), "\uFEFF"), "\r\n", "\n")
	change := newChange(AdminChange{Summary: "Change the policy", Policy: text, Impact: impact, Warnings: warnings}, "policy.yaml", present.source, text)
	if change.Diff != "" {
		change.Grants, err = policyGrantImpact(tx, e.Now(), present, &policyInForce{Policy: parsed, source: text})
	}
	return change, err
}

func errBadPolicy(err error) error {
	refusal := refuse.Invalid("The policy has errors, so the one in force stays.\n%s", mask.Text(err.Error()))
	refusal.Cause = err
	return refusal
}

// ApplyPolicy puts a policy in force, as an admin change.
func (e *Engine) ApplyPolicy(ctx context.Context, actor identity.Actor, source []byte) (Applied, error) {
	return e.ReplacePolicy(ctx, actor, source, 0)
}

// ReplacePolicy is ApplyPolicy for a text that was edited from the version base. It is stale once
// another is in force. With 0, it replaces any.
func (e *Engine) ReplacePolicy(ctx context.Context, actor identity.Actor, source []byte, base int) (Applied, error) {
	wanted, err := e.PreviewPolicy(ctx, actor, source)
	if err != nil {
		return Applied{}, err
	}
	return e.administer(ctx, actor, func(c *commit, _ identity.Roster) (*AdminChange, error) {
		inForce, err := e.rulebook.inForce(c.Reader())
		switch {
		case err != nil:
			return nil, err
		case base != 0 && base != inForce.version:
			return nil, refuse.With(refuse.CodeStale, "Version %d was put in force while you were editing, so yours was not applied.", inForce.version)
		case ledger.Digest(inForce.source) != wanted.Base:
			return nil, refuse.With(refuse.CodeStale, "The policy changed a moment ago.").WithFix(refuse.Fix{
				Terminal: "Read it with `countersign policy show`, and apply yours again.",
				Page:     "Check the dry run, and press “Apply” again.",
			})
		}
		return wanted, nil
	})
}
