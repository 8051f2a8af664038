package e2e_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

var screenshotDir = flag.String("screenshots", "", "save pictures of the web pages in this folder")

// browserProbe runs before each page's own script. It notes script errors and whatever the CSP blocks.
const browserProbe = `
window.problems = [];
addEventListener("error", (e) => problems.push(e.message));
addEventListener("unhandledrejection", (e) => problems.push(String(e.reason)));
addEventListener("securitypolicyviolation", (e) => problems.push(e.violatedDirective + " " + e.blockedURI));
window.control = (label) => [...document.querySelectorAll("a, button, summary")].find((e) => e.checkVisibility() && e.innerText.trim().startsWith(label));
`

// browserTab is a headless Chromium with a profile of its own.
type browserTab struct {
	t   *testing.T
	ctx context.Context
}

func newBrowserTab(t *testing.T) *browserTab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		storagetest.Missing(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(harness.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(func() {
		cancel()
		release()
	})
	testkit.Must(chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: browserProbe}))(t)
	b := &browserTab{t, ctx}
	b.use(browserScreens[0])
	return b
}

type browserScreen struct {
	name, scheme  string
	width, height int64
}

var browserScreens = []browserScreen{{"desktop", "light", 1360, 860}, {"phone", "dark", 375, 760}, {"desktop", "dark", 1360, 860}, {"phone", "light", 375, 760}}

func (b *browserTab) use(screen browserScreen) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(screen.width, screen.height))
	testkit.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: screen.scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}}))(b.t)
}

func browserTry[T any](b *browserTab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, 2*harness.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (b *browserTab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.Must(browserTry(b, chromedp.Steps(actions...)))(b.t)
}

func browserEval[T any](b *browserTab, expression string) T {
	b.t.Helper()
	return testkit.Must(browserTry(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise)))(b.t)
}

func browserQuote(text string) string {
	quoted, _ := json.Marshal(text) // A string always can be.
	return string(quoted)
}

// until waits for an expression to hold, across navigations.
func (b *browserTab) until(condition string) *browserTab {
	b.t.Helper()
	deadline := time.After(harness.Patience)
	for {
		if holds, err := browserTry(b, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+condition+`)`)); err == nil && holds {
			return b
		}
		select {
		case <-deadline:
			b.t.Fatalf("never true: %s\n%.3000s", condition, browserEval[string](b, `location.href + "\n" + document.body.innerText`))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (b *browserTab) open(url string) *browserTab {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	return b
}

func (b *browserTab) sees(texts ...string) *browserTab {
	b.t.Helper()
	for _, text := range texts {
		b.until(`document.body.innerText.includes(` + browserQuote(text) + `)`)
	}
	return b
}

type browserPoint struct{ X, Y float64 }

func (b *browserTab) locate(label string) browserPoint {
	b.t.Helper()
	control := `control(` + browserQuote(label) + `)`
	b.until(control + ` && !document.querySelector(".settling")`)
	return browserEval[browserPoint](b, `{
		const e = `+control+`;
		e.scrollIntoView({block: "nearest"});
		const box = e.getClientRects()[0];
		({X: box.x + box.width / 2, Y: box.y + box.height / 2});
	}`)
}

// click uses the mouse on the first visible control whose text starts with label.
func (b *browserTab) click(label string) *browserTab {
	b.t.Helper()
	at := b.locate(label)
	b.do(chromedp.MouseClickXY(at.X, at.Y))
	return b
}

func (b *browserTab) types(field, text string) *browserTab {
	b.t.Helper()
	selector := `document.querySelector(` + browserQuote(field) + `)`
	b.until(`(` + selector + `?.focus(), document.activeElement === ` + selector + `)`)
	b.do(chromedp.KeyEvent(text))
	return b
}

func (b *browserTab) signIn(site *harness.Site, node *harness.Node, name string) *browserTab {
	b.t.Helper()
	return b.open(site.With("COUNTERSIGN_PUBLIC_URL="+node.URL).Run("person", "link", name)).click("Sign in").until(`document.getElementById("nav")`)
}

func (b *browserTab) audit(name string) {
	b.t.Helper()
	for _, fault := range b.faults() {
		b.t.Errorf("%s: %s", name, fault)
	}
}

// faults lists what is blocked, broken, injected or too wide on the page as it stands, and serious violations of axe-core's rules.
func (b *browserTab) faults() []string {
	b.t.Helper()
	axe, err := os.ReadFile("testdata/node/node_modules/axe-core/axe.min.js")
	if err != nil {
		storagetest.Missing(b.t, "axe-core (make node-tools)")
	}
	if !browserEval[bool](b, `"axe" in window`) {
		browserEval[bool](b, string(axe)+"\n;true")
	}
	return browserEval[[]string](b, `(async () => {
		const found = [...problems];
		if (document.documentElement.scrollWidth > innerWidth) found.push("the page scrolls sideways");
		if (window.injected || document.querySelector("blink")) found.push("an agent's text became markup");
		// axe takes minutes over thousands of rows or lines that repeat the first ones, so it sees the page without them.
		const long = [...document.querySelectorAll(".diff tbody, .prose, .steps, .scroll pre")].map((e) => [e, [...e.childNodes]]);
		for (const [e, nodes] of long) e.replaceChildren(...(e.matches("pre") ? [e.textContent.slice(0, 2000)] : nodes.slice(0, 40)));
		const { violations } = await axe.run({preload: false, resultTypes: ["violations"]});
		for (const [e, nodes] of long) e.replaceChildren(...nodes);
		for (const v of violations.filter((v) => v.impact === "serious" || v.impact === "critical")) {
			found.push(v.id + ": " + v.nodes[0].html.slice(0, 200) + " " + v.nodes[0].failureSummary);
		}
		return found;
	})()`)
}

// picture saves a stretch of the page, if -screenshots asks for pictures.
func (b *browserTab) picture(name string, top, height, scale float64) {
	b.t.Helper()
	if *screenshotDir == "" {
		return
	}
	clip := browserEval[page.Viewport](b, fmt.Sprintf(`({x: 0, y: %f, width: innerWidth, height: Math.min(document.documentElement.scrollHeight - %[1]f, %f), scale: %f})`, top, height, scale))
	shot := testkit.Must(chromedp.Call(b.ctx, page.CaptureScreenshot, page.CaptureScreenshotParams{Clip: &clip, CaptureBeyondViewport: new(true)}))(b.t)
	if err := os.WriteFile(filepath.Join(*screenshotDir, name+".png"), shot.Data, 0o600); err != nil {
		b.t.Fatal(err)
	}
}
