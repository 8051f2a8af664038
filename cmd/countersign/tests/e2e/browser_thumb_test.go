package e2e_test

import (
	"github.com/chromedp/chromedp"
)

// thumb works a page on a phone as a person does, and counts what that takes.
type thumb struct {
	*browserTab
	taps, scrolls int
}

func newThumb(b *browserTab) *thumb {
	b.use(browserScreens[3])
	return &thumb{browserTab: b}
}

// reach scrolls most of a screen at a time, until the element that an expression gives could be tapped.
func (th *thumb) reach(element string) browserPoint {
	th.t.Helper()
	th.until(element + ` && !document.querySelector(".settling")`)
	for range 40 {
		at := browserEval[*browserPoint](th.browserTab, `(async () => {
			const e = `+element+`, box = e.getBoundingClientRect();
			const X = box.x + box.width / 2, Y = box.y + Math.min(box.height / 2, 20);
			if (e.contains(document.elementFromPoint(X, Y))) return {X, Y};
			scrollBy(0, innerHeight * (Y < 0 ? -0.75 : 0.75));
			await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
			return {X: -1};
		})()`)
		if at.X >= 0 {
			return *at
		}
		th.scrolls++
	}
	th.t.Fatalf("out of reach: %s", element)
	return browserPoint{}
}

func (th *thumb) tap(element string) *thumb {
	th.t.Helper()
	at := th.reach(element)
	th.taps++
	th.do(chromedp.MouseClickXY(at.X, at.Y))
	return th
}

// leaveBy taps what loads another page, and waits for that.
func (th *thumb) leaveBy(element string) *thumb {
	th.t.Helper()
	browserEval[bool](th.browserTab, `window.left = true`)
	th.tap(element).until(`!window.left`)
	return th
}

func (th *thumb) has(element string) bool {
	th.t.Helper()
	return browserEval[bool](th.browserTab, `Boolean(`+element+`)`)
}

// clear answers all that waits in the inbox, by the shortest way that each page offers.
func (th *thumb) clear() {
	th.t.Helper()
	const (
		firstRow = `document.querySelector("#queue a.row")`
		field    = `document.querySelector("form[data-decides] :is(textarea[required], input[name^=field-]:not([type=hidden]))")`
		more     = `document.querySelector("#after a.button")`
		goAhead  = `document.querySelector("button[name=choice]")`
	)
	for range 100 {
		switch {
		case th.has(firstRow):
			th.leaveBy(firstRow)
		case th.has(`document.getElementById("batch")`):
			th.tap(`control("Approve all compatible")`).leaveBy(`control("Approve this one and")`)
		case th.has(field):
			th.tap(field).do(chromedp.KeyEvent("3"))
			th.leaveBy(`control("Send answer")`)
		case th.has(goAhead):
			th.leaveBy(goAhead)
		case th.has(more):
			th.leaveBy(more)
		default:
			return
		}
	}
	th.t.Fatal("the queue never emptied")
}
