package faults_test

import (
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/plural"
)

// checkThreads wants one head for each session that chat shows, with the right count and no other session's card under it.
// A card may stand in the channel, since it goes there while its head fails.
func (r *run) checkThreads(reviews []client.Review) {
	waiting, cards := map[string]int{}, r.chat.cards()
	for _, review := range reviews {
		if review.Open() {
			waiting[review.Session.ID]++
		}
	}
	for _, platform := range platforms {
		heads := r.checkHeads(platform, waiting)
		for _, review := range reviews {
			head, headed := heads[review.Session.ID]
			if !headed && review.Session.ID != "" && review.Open() {
				r.breach(promiseThreads, "%s waits, and %s has no head of %s", review.ID, platform, review.Session.ID)
			}
			for _, card := range cards[place{platform, review.ID}] {
				if card.thread == "" {
					continue
				}
				if r.count(inThreads); card.thread != head.id {
					r.breach(promiseThreads, "the card of %s in %s is not in the thread of %q", review.ID, platform, review.Session.ID)
				}
			}
		}
	}
	if r.counted(inThreads) == 0 {
		r.breach(promiseWork, "no card went in a thread")
	}
}

// checkHeads returns one platform's heads by session.
func (r *run) checkHeads(platform string, waiting map[string]int) map[string]message {
	heads := map[string]message{}
	for _, m := range r.chat.messages() {
		found := headOf.FindStringSubmatch(m.text)
		if found == nil || m.platform != platform {
			continue
		}
		r.count(headsChecked)
		says, session, want := found[1], found[2], "nothing waits"
		if waiting[session] > 0 {
			want = plural.Phrase(waiting[session], "ask waits", "asks wait")
		}
		if says != want {
			r.breach(promiseThreads, "the head of %s in %s should say %q, and says %q", session, platform, want, says)
		}
		if _, second := heads[session]; second {
			r.breach(promiseThreads, "%s has a second head in %s", session, platform)
		}
		heads[session] = m
	}
	return heads
}
