package web

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/sheet"
)

// eventView is one line of a timeline. Its mark's Label is what Who did.
type eventView struct {
	review.Event
	mark
	Who, Link string
	// Exact says that the summary is a command or the like, for a fixed font.
	Exact bool
	// Badge is a call's outcome, and Aside says where that or a permission came from.
	Badge *mark
	Aside string
}

func (s *site) describeEvent(e review.Event) eventView {
	view := eventView{Event: e, mark: eventMark(e), Who: e.Actor}
	switch e.Type {
	case review.EventUpdated, review.EventEscalated, review.EventExpired, review.EventSuperseded:
		view.Who = "Review"
	case review.EventGrantEnded:
		view.Who = "Grant"
	case review.EventAutoApproved:
		view.Who = review.AutoReviewer
	case review.EventVoted, review.EventAnswered:
		view.Aside = sheet.Channel(review.Via(e.Via), s.platforms())
	case review.EventCallReturned:
		view.Who, view.Exact = e.Agent, true
	case review.EventActionHeld:
		view.Exact = true
	case review.EventCallAllowed, review.EventCallDenied, review.EventCallFinished:
		view.Who, view.Exact = e.Agent, true
		view.describeCall()
	default:
	}
	switch {
	case e.ReviewID != "":
		view.Link = reviewPath(e.ReviewID)
	case e.Type.Kind() == review.EventsArtifact:
		artifactType, id, _ := strings.Cut(e.Subject, "/")
		view.Link = artifactPath(artifactType, id)
	case e.Type.Kind() == review.EventsNotification:
		view.Link = "/notifications#" + e.Subject
	}
	return view
}

func (e *eventView) describeCall() {
	call := cmp.Or(e.Call, &review.Call{})
	if e.Type == review.EventCallFinished {
		e.Badge, e.Aside = &mark{Label: e.Outcome, Tone: toneBad}, "seen by the gate"
		if review.CallOutcome(e.Outcome) == review.CallOK {
			e.Badge.Tone = toneGood
		}
		if review.CallOutcome(e.Outcome) == review.CallUnapproved {
			e.mark = mark{"ran a call without an approval", "alert", toneBad}
		}
		if call.HostReported {
			e.Aside = "host-reported"
		}
		return
	}
	if e.Type == review.EventCallDenied {
		e.Badge = &mark{Label: string(review.CallDenied), Tone: toneBad}
	}
	e.Aside = map[review.SettledBy]string{
		review.ByRule:     "by the rule " + call.Rule,
		review.ByMode:     "by investigate mode",
		review.ByPlanning: "for want of an approved plan",
		review.ByLevel:    "by its permission level",
		review.ByGrant:    "under a grant",
		review.ByModel:    "approved automatically",
		review.ByPerson:   "decided by a person",
		review.ByExpiry:   "nobody decided in time",
	}[call.SettledBy]
	if call.SettledBy == review.ByRule {
		if call.Rule == "" {
			e.Aside = "by the policy's default"
		}
		if e.Type == review.EventCallAllowed {
			e.Detail = "" // It would only name the rule again.
		}
	}
}

func eventMark(e review.Event) mark {
	if e.Type != review.EventVoted && e.Type != review.EventAnswered {
		return cmp.Or(eventMarks[e.Type], mark{"made a change", "shield", toneNeutral})
	}
	m := outcomeMark(review.Outcome(e.Outcome))
	m.Label = strings.ToLower(m.Label)
	switch {
	case e.Type == review.EventVoted:
		m.Label = "gave one of the approvals"
	case e.Outcome == "" && e.Choice != "":
		m.Label = "answered “" + clip.Runes(e.Choice, 40) + "”"
	}
	return m
}

var eventMarks = map[review.EventType]mark{
	review.EventAsked:           {"asked", "question", toneAccent},
	review.EventPlanSubmitted:   {"submitted a plan", "plan", toneAccent},
	review.EventActionHeld:      {"asked for approval", "clock", toneWarn},
	review.EventChangeProposed:  {"proposed a change", "shield", toneNeutral},
	review.EventRuleTested:      {"tested a rule", "shield", toneNeutral},
	review.EventUpdated:         {"updated", "info", toneNeutral},
	review.EventEscalated:       {"still waiting", "alert", toneWarn},
	review.EventRefused:         {"could not answer", "shield", toneNeutral},
	review.EventAutoApproved:    {"approved automatically", "spark", toneGood},
	review.EventWithdrawn:       {"withdrew", "dot", toneNeutral},
	review.EventExpired:         {"expired", "clock", toneNeutral},
	review.EventSuperseded:      {"superseded", "dot", toneNeutral},
	ledger.EventKept:            {"kept the review", "info", toneNeutral},
	ledger.EventCarried:         {"kept the review", "info", toneNeutral},
	review.EventCallAllowed:     {"was allowed", "shell", toneNeutral},
	review.EventCallDenied:      {"was stopped", "cross", toneBad},
	review.EventCallFinished:    {"finished a call", "shell", toneNeutral},
	review.EventCallReturned:    {"gave an unused approval back", "info", toneNeutral},
	review.EventNotified:        {"sent a notification", "bell", toneNeutral},
	review.EventDigest:          {"sent a digest", "bell", toneNeutral},
	review.EventArtifactWritten: {"wrote a document", "file", toneNeutral},
	review.EventNoteWritten:     {"wrote a note", "file", toneNeutral},
	review.EventArtifactEdited:  {"edited", "edit", toneNeutral},
	review.EventSessionChanged:  {"reported its session", "activity", toneNeutral},
	review.EventSessionEnded:    {"ended the session", "activity", toneNeutral},
	review.EventGranted:         {"gave a grant", "key", toneGood},
	review.EventGrantEnded:      {"ended", "key", toneNeutral},
}
