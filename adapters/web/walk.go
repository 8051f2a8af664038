package web

import (
	"encoding/json"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/queue"
	"github.com/countersign-bot/countersign/review/sheet"
)

const (
	queuePath = "/queue"
	// clearedParameter marks an address as part of a walk, and counts what was answered on the way.
	clearedParameter = "queue"
	receiptCookie    = "receipt"
	// pageTop has to be named in a redirect. The browser would otherwise keep the form's #decision, and open the next review at its buttons.
	pageTop = "#top"
)

// walk is a person's way through the queue, from a row of the inbox. It lives in the address, so it needs no script, and
// each tab has its own. A review that was opened by its bare link is on no walk, and stays on the screen once it is answered.
type walk struct {
	On      bool
	cleared int
	// list holds the inbox's tab, filters and page.
	list url.Values
}

func (v *visit) walk() walk {
	cleared, err := strconv.ParseUint(v.query(clearedParameter), 10, 16)
	w := walk{On: err == nil, cleared: int(cleared), list: url.Values{}}
	for _, name := range []string{"tab", "q", "agent", "kind", "rule", "cursor"} {
		if value := v.query(name); value != "" {
			w.list.Set(name, value)
		}
	}
	return w
}

func (w walk) started() walk {
	w.On = true
	return w
}

// At is an address that goes on with the walk, if there is one.
func (w walk) At(address string) string {
	if !w.On {
		return address
	}
	query, joint := maps.Clone(w.list), "?"
	query.Set(clearedParameter, strconv.Itoa(w.cleared))
	if strings.Contains(address, "?") {
		joint = "&"
	}
	return address + joint + query.Encode()
}

// Inbox is the list that the walk came from.
func (w walk) Inbox() string { return strings.TrimSuffix("/?"+w.list.Encode(), "?") }

// Past leads on from a review without answering it. With no walk, it starts one from the top.
func (w walk) Past(id string) string {
	if !w.On {
		return w.started().At(queuePath)
	}
	return w.At(queuePath + "?after=" + url.QueryEscape(id))
}

// here is the address of a review's page on this walk.
func (v *visit) here(id string) string { return v.walk().At(reviewPath(id)) }

func (v *visit) queue() queue.Queue {
	return queue.Of(v.engine, v.actor, inboxSections(v.reviewFilter())...)
}

// receipt is the line above the page that a step of a walk leads to.
type receipt struct {
	sheet.Receipt
	// Gist and Href name the review that was answered. A skip has none.
	Gist, Href string
	// End is set when nothing follows.
	End string
}

func (v *visit) takeReceipt() *receipt {
	var r *receipt
	if json.Unmarshal([]byte(v.jar.take(v.w, v.r, receiptCookie)), &r) != nil || r == nil {
		return nil
	}
	r.Href = localPath(r.Href)
	return r
}

// showNext leads past the review that the address names, or to the first.
func showNext(v *visit) (err error) {
	var last *review.Review
	if id := v.query("after"); id != "" {
		if last, err = v.engine.Get(v.ctx, v.actor, id); err != nil {
			return err
		}
	}
	return v.moveOn(last, sheet.Receipt{})
}

// moveOn leads to the review that follows last, or at the end back to the list.
func (v *visit) moveOn(last *review.Review, did sheet.Receipt) error {
	w, told := v.walk().started(), receipt{Receipt: did}
	w.cleared += did.Cleared
	if did.Deed != "" {
		told.Gist, told.Href, told.Rest = clip.Runes(gist(last), 120), w.At(reviewPath(last.ID)), clip.Runes(did.Rest, 200)
	}
	target, end, err := v.stepPast(w, last)
	if err != nil && did.Deed == "" {
		return err
	} else if err != nil {
		target = w.Inbox() // The answer is on record, and an error page would suggest otherwise.
	}
	if told.End = end; told != (receipt{}) {
		encoded, _ := json.Marshal(told) // Plain data can't fail.
		v.jar.set(v.w, receiptCookie, string(encoded), flashLifetime)
	}
	return v.done(target+pageTop, "")
}

func (v *visit) stepPast(w walk, last *review.Review) (target, end string, err error) {
	next, place, err := v.queue().Step(v.ctx, last)
	if err != nil {
		return "", "", err
	}
	if next != nil {
		return w.At(reviewPath(next.ID)), "", nil
	}
	w.list.Del("cursor")
	return w.Inbox(), place.Remainder(), nil
}

func (p *reviewPage) readProgress(v *visit) error {
	if !p.Walk.On || !p.Open() {
		return nil
	}
	place, err := v.queue().Place(v.ctx, p.ID)
	p.Progress = place.Progress(p.Walk.cleared)
	return err
}
