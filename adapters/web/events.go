package web

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/sheet"
)

// eventView is one line of a timeline. Its mark's Label is what Who did.
type eventView struct {
	ledger.Event
	mark
	Who, Link string
	// Exact says that the summary is a command or the like, for a fixed font.
	Exact bool
	// Badge is a call's outcome, and Aside says where that or a permission came from.
	Badge *mark
	Aside string
}

func (s *site) describeEvent(e ledger.Event) eventView {
	view := eventView{Event: e, mark: eventMark(e), Who: e.Actor}
	switch e.Type {
	case ledger.EventUpdated, ledger.EventReviewPaused, ledger.EventReviewResumed, ledger.EventEscalated, ledger.EventTeamAdded, ledger.EventExpired, ledger.EventSuperseded:
		view.Who = "Review"
	case ledger.EventPaused, ledger.EventResumed:
		view.Link = pausesPath
	case ledger.EventGrantEnded:
		view.Who = "Grant"
	case ledger.EventReleased:
		view.Who, view.Exact = "A grant from "+e.Actor, true
	case ledger.EventWaiterReleased:
		view.Who, view.Exact = "A grant", true
	case ledger.EventAutoApproved:
		view.Who = identity.AutoReviewer
	case ledger.EventVoted, ledger.EventAnswered:
		view.Aside = sheet.Channel(identity.Via(e.Via), s.platforms())
	case ledger.EventCallReturned:
		view.Who, view.Exact = e.Agent, true
	case ledger.EventMessageSent:
		if view.Summary == view.Detail {
			view.Detail = ""
		}
	case ledger.EventActionHeld, ledger.EventEdited:
		view.Exact = true
	case ledger.EventCallAllowed, ledger.EventCallDenied, ledger.EventCallFinished:
		view.Who, view.Exact = e.Agent, true
		view.describeCall()
	default:
	}
	view.Summary, view.Exact = sheet.EventGist(e), view.Exact || e.HeldAction != nil
	switch {
	case e.ReviewID != "":
		view.Link = reviewPath(e.ReviewID)
	case e.Type.Kind() == ledger.EventsArtifact:
		artifactType, id, _ := strings.Cut(e.Subject, "/")
		view.Link = artifactPath(artifactType, id)
	case e.Type.Kind() == ledger.EventsNotification:
		view.Link = "/notifications#" + e.Subject
	}
	return view
}

func (e *eventView) describeCall() {
	call := cmp.Or(e.Call, &ledger.Call{})
	if e.Type == ledger.EventCallFinished {
		e.Badge, e.Aside = &mark{Label: e.Outcome, Tone: toneBad}, "seen by the gate"
		if ledger.CallOutcome(e.Outcome) == ledger.CallOK {
			e.Badge.Tone = toneGood
		}
		if ledger.CallOutcome(e.Outcome) == ledger.CallUnapproved {
			e.mark = mark{"ran a call without an approval", "alert", toneBad}
		}
		if call.HostReported {
			e.Aside = "host-reported"
		}
		return
	}
	if e.Type == ledger.EventCallDenied {
		e.Badge = &mark{Label: string(ledger.CallDenied), Tone: toneBad}
	}
	e.Aside = map[ledger.SettledBy]string{
		ledger.ByRule:     "by the rule " + call.Rule,
		ledger.ByPause:    "by a pause",
		ledger.ByMode:     "by investigate mode",
		ledger.ByPlanning: "for want of an approved plan",
		ledger.ByLevel:    "by its permission level",
		ledger.ByGrant:    "under a grant",
		ledger.ByModel:    "approved automatically",
		ledger.ByPerson:   "decided by a person",
		ledger.ByExpiry:   "nobody decided in time",
	}[call.SettledBy]
	if call.SettledBy == ledger.ByRule {
		if call.Rule == "" {
			e.Aside = "by the policy's default"
		}
		if call.Confined {
			e.Aside += ", as confined work"
		}
		if e.Type == ledger.EventCallAllowed {
			e.Detail = "" // It would only name the rule again.
		}
	}
}

func eventMark(e ledger.Event) mark {
	if e.Type != ledger.EventVoted && e.Type != ledger.EventAnswered {
		return cmp.Or(eventMarks[e.Type], mark{"made a change", "shield", toneNeutral})
	}
	m := outcomeMark(review.Outcome(e.Outcome))
	m.Label = strings.ToLower(m.Label)
	switch {
	case e.Type == ledger.EventVoted:
		m.Label = "gave one of the approvals"
	case e.Outcome == "" && e.Choice != "":
		m.Label = "answered “" + clip.Runes(e.Choice, 40) + "”"
	}
	return m
}

var eventMarks = map[ledger.EventType]mark{
	ledger.EventAsked:           {"asked", "question", toneAccent},
	ledger.EventPlanSubmitted:   {"submitted a plan", "plan", toneAccent},
	ledger.EventActionHeld:      {"asked for approval", "clock", toneWarn},
	ledger.EventChangeProposed:  {"proposed a change", "shield", toneNeutral},
	ledger.EventRuleTested:      {"tested a rule", "shield", toneNeutral},
	ledger.EventUpdated:         {"updated", "info", toneNeutral},
	ledger.EventEscalated:       {"still waiting", "alert", toneWarn},
	ledger.EventTeamAdded:       {"went to a further team", "alert", toneWarn},
	ledger.EventEdited:          {"edited the action", "edit", toneWarn},
	ledger.EventRefused:         {"could not answer", "shield", toneNeutral},
	ledger.EventAutoApproved:    {"approved automatically", "spark", toneGood},
	ledger.EventReleased:        {"released", "key", toneGood},
	ledger.EventWaiterReleased:  {"let one session go on", "key", toneGood},
	ledger.EventWithdrawn:       {"withdrew", "dot", toneNeutral},
	ledger.EventExpired:         {"expired", "clock", toneNeutral},
	ledger.EventSuperseded:      {"superseded", "dot", toneNeutral},
	ledger.EventKept:            {"kept the review", "info", toneNeutral},
	ledger.EventCarried:         {"kept the review", "info", toneNeutral},
	ledger.EventCallAllowed:     {"was allowed", "shell", toneNeutral},
	ledger.EventCallDenied:      {"was stopped", "cross", toneBad},
	ledger.EventCallFinished:    {"finished a call", "shell", toneNeutral},
	ledger.EventCallReturned:    {"gave an unused approval back", "info", toneNeutral},
	ledger.EventNotified:        {"sent a notification", "bell", toneNeutral},
	ledger.EventDigest:          {"sent a digest", "bell", toneNeutral},
	ledger.EventArtifactWritten: {"wrote a document", "file", toneNeutral},
	ledger.EventNoteWritten:     {"wrote a note", "file", toneNeutral},
	ledger.EventArtifactEdited:  {"edited", "edit", toneNeutral},
	ledger.EventSessionChanged:  {"reported its session", "activity", toneNeutral},
	ledger.EventSessionEnded:    {"ended the session", "activity", toneNeutral},
	ledger.EventMessageSent:     {"wrote to the agent", "comment", toneAccent},
	ledger.EventMessageRead:     {"got what people wrote", "comment", toneNeutral},
	ledger.EventPaused:          {"set a pause", "pause", toneBad},
	ledger.EventResumed:         {"lifted a pause", "pause", toneGood},
	ledger.EventReviewPaused:    {"held by a pause", "pause", toneWarn},
	ledger.EventReviewResumed:   {"no longer held by a pause", "pause", toneNeutral},
	ledger.EventGranted:         {"gave a grant", "key", toneGood},
	ledger.EventGrantEnded:      {"ended", "key", toneNeutral},
}
