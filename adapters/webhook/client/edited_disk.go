package client

import (
	"context"
	"fmt"
	"slices"
)

// UnfitEditError says that people edited a call into one that can't run on their approval.
type UnfitEditError struct {
	Verdict *Verdict
	// Why is a clause about the edited call, and may tell how to go on.
	Why string
}

func (e *UnfitEditError) Error() string {
	return "the edited call " + e.Why + ". " + e.Verdict.EditNote()
}

// Advice tells a model that nothing ran, and what people wanted in its place.
func (e *UnfitEditError) Advice() string {
	return fmt.Sprintf("Countersign did not run this: the edited call %s. Nobody has refused it.\n%s", e.Why, e.Verdict.EditNote())
}

// CheckEditedDisk fails if found, the survey of a verdict's edited action, shows more than its approvers and
// the rules saw. They had the survey of the original, and an edit may name other files.
func (v *Verdict) CheckEditedDisk(found *Disk) error {
	if v.Action.Disk.covers(found) {
		return nil
	}
	return &UnfitEditError{v, "reaches links or files that nobody was shown, so it has to be sent as a new call"}
}

func (d *Disk) covers(found *Disk) bool {
	if d == nil || found == nil {
		return found == nil
	}
	return within(found.Links, d.Links) && within(found.Aliases, d.Aliases) && within(found.Reached, d.Reached) &&
		within(found.Checkouts, d.Checkouts) && (d.Unfinished || !found.Unfinished)
}

func within[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}

// surveyEdit passes an allow, unless it is for an edit that reaches further than the action that was sent.
func (c *Client) surveyEdit(ctx context.Context, v *Verdict, survey Surveyor, workspace string) error {
	if !v.Allowed() || v.Action == nil {
		return nil
	}
	edited := *v.Action
	edited.Disk = nil
	found, err := survey(ctx, c, edited, workspace)
	if err != nil {
		return err
	}
	return v.CheckEditedDisk(found)
}
