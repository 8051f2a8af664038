package web

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/ledger"
)

const (
	// heartbeat keeps proxies from closing a quiet stream, and finds browsers that have gone.
	heartbeat = 25 * time.Second
	// changeGap lets a burst of changes reach a browser as one.
	changeGap = 250 * time.Millisecond
	// pacedGap is the same for other people's work, which a busy server has without end.
	pacedGap = 5 * time.Second
	// changed carries nothing: a page reads itself again, under its own session.
	changed = "data: changed\n\n"
)

// topic names a sort of event that a page shows.
type topic string

const (
	// topicNotified covers all that adds a notification, and topicClosed all that ends a review.
	topicNotified topic = "notified"
	topicClosed   topic = "closed"
)

func topicReview(id string) topic   { return topic("review:" + id) }
func topicSession(id string) topic  { return topic("session:" + id) }
func topicArtifact(id string) topic { return topic("artifact:" + id) }

// topicKinds covers the events of some kinds: those of one agent, if it is named.
func topicKinds(agent string, kinds ...ledger.EventKind) (topics []topic) {
	for _, kind := range kinds {
		topics = append(topics, topic(string(kind)+"@"+agent))
	}
	return topics
}

// topicReviewsOf covers all that happens to an agent's reviews.
func topicReviewsOf(agent string) []topic {
	return topicKinds(agent, ledger.EventsQuestion, ledger.EventsAnswer)
}

// topicActivity covers a list of activity. Without a kind, that is all but administration.
func topicActivity(agent string, kind ledger.EventKind) []topic {
	if kind != "" {
		return topicKinds(agent, kind)
	}
	return topicKinds(agent, slices.DeleteFunc(ledger.EventKinds(), func(k ledger.EventKind) bool { return k == ledger.EventsAdmin })...)
}

func topicsOf(event ledger.Event) []topic {
	kind := event.Type.Kind()
	topics := slices.Concat(topicKinds("", kind), topicKinds(event.Agent, kind),
		[]topic{topicReview(event.ReviewID), topicSession(event.Session), topicArtifact(event.Subject)})
	switch {
	case kind == ledger.EventsNotification, event.Type == ledger.EventEscalated, event.Type == ledger.EventTeamAdded, event.Outcome == string(ledger.CallUnapproved):
		topics = append(topics, topicNotified)
	case event.Type.Closes(), event.Type == ledger.EventAutoApproved:
		topics = append(topics, topicClosed)
	}
	return topics
}

// interest is what a page shows, beside the counts that every page has.
type interest struct {
	// subject is the one thing that the page is about. A change to it shows at once, as does one to the reader's queue.
	subject []topic
	// paced is other people's work. Its first change shows at once, and the next ones after pacedGap.
	paced []topic
}

// Address is where the page hears of changes.
func (i interest) Address() string {
	query := url.Values{}
	for name, topics := range map[string][]topic{"subject": i.subject, "paced": i.paced} {
		for _, t := range topics {
			query.Add(name, string(t))
		}
	}
	return "/events?" + query.Encode()
}

// alarm turns events into signals for one page. Signals merge, so a slow browser holds up nobody.
type alarm struct {
	interest      url.Values
	urgent, paced chan struct{}
}

func newAlarm(query url.Values) *alarm {
	query.Add("paced", string(topicNotified))
	return &alarm{interest: query, urgent: make(chan struct{}, 1), paced: make(chan struct{}, 1)}
}

func (a *alarm) hear(event ledger.Event, mine bool) {
	topics := topicsOf(event)
	among := func(name string) bool {
		return slices.ContainsFunc(a.interest[name], func(wanted string) bool { return slices.Contains(topics, topic(wanted)) })
	}
	var signal chan struct{}
	if mine || changesPauses(event) || among("subject") {
		signal = a.urgent
	} else if among("paced") {
		signal = a.paced
	}
	select {
	case signal <- struct{}{}:
	default:
	}
}

// streamChanges tells a page when to look again, until the session or the server ends.
func streamChanges(v *visit) error {
	alarm := newAlarm(v.r.URL.Query())
	stop, err := v.engine.Watch(v.ctx, v.actor, alarm.hear)
	if err != nil {
		return err
	}
	defer stop()
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	paced := alarm.paced
	var rested <-chan time.Time
	// The first event covers whatever happened between drawing the page and connecting.
	for message := "retry: 2000\n" + changed; v.send(message) && backoff.Sleep(v.ctx, changeGap) == nil; {
		for message = ""; message == ""; {
			select {
			case <-alarm.urgent:
				message = changed
			case <-paced:
				message, paced, rested = changed, nil, time.After(pacedGap)
			case <-rested:
				paced = alarm.paced
			case <-time.After(heartbeat):
				message = ": still here\n\n"
			case <-v.engine.Ending():
				return nil
			case <-v.ctx.Done():
				return nil
			}
		}
		if !v.stillSignedIn() {
			break
		}
	}
	return nil
}

func (v *visit) stillSignedIn() bool {
	_, err := v.engine.Identity().AuthenticateSession(v.ctx, v.jar.get(v.r, sessionCookie))
	return err == nil
}

func (v *visit) send(message string) bool {
	controller := http.NewResponseController(v.w)
	_ = controller.SetWriteDeadline(time.Now().Add(2 * heartbeat))
	_, err := io.WriteString(v.w, message)
	return err == nil && controller.Flush() == nil
}
