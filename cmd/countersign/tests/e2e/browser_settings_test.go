package e2e_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestBrowserLeadsToAWronglyIndentedLine(t *testing.T) {
	d := newBrowserDesk(t)
	d.asAna().open(d.node.URL + "/settings/policy")
	browserEval[bool](d.browserTab, `{
		const field = document.getElementById("source"), lines = field.value.split("\n");
		lines[68] = lines[68].slice(1);
		field.value = lines.join("\n");
		true;
	}`)
	d.click("Dry run").sees("Go to line 69", "Indent it by 8 spaces").inspect("policy-fault")
	for _, screen := range browserScreens[:2] {
		d.use(screen)
		d.until(`(scrollTo(0, 0), document.getElementById("source").scrollTo(0, 0), true)`).click("Go to line 69").until(`(() => {
			const field = document.activeElement, mark = document.querySelector(".gutter mark");
			const box = field.getBoundingClientRect(), at = mark.getBoundingClientRect(), style = getComputedStyle(field);
			const textTop = box.top + field.clientTop + parseFloat(style.paddingTop) + 68 * parseFloat(style.lineHeight) - field.scrollTop;
			return field.value.slice(0, field.selectionStart).split("\n").length === 69 && mark.textContent === "69" &&
				Math.abs(at.top - textTop) < 2 && at.top > Math.max(box.top, 0) && at.bottom < Math.min(box.bottom, innerHeight);
		})()`)
	}
}

func TestBrowserShowsWaitingChangesInPlace(t *testing.T) {
	d := newBrowserDesk(t)
	d.site.Person("Dee", "--admin")
	held := d.act(client.Action{Kind: client.ActionShell, Command: "git push"}, client.SessionInfo{ID: "s1"})
	testkit.Must(d.ana.Answer(harness.Context(t), held.ReviewID, client.Answer{Choice: "approve", Grant: "1h"}))(t)
	ana, file := d.node.As(d.site.Run("person", "token", "Ana")), d.site.File("next.yaml", "default: deny\n")
	for _, want := range []string{"ends 1 live grant (of hermes)", "Ana proposed the same"} {
		if said := ana.Run("policy", "apply", file); !strings.Contains(said, want) {
			t.Errorf("the terminal does not say %q: %s", want, said)
		}
	}
	d.asAna().open(d.node.URL + "/settings/policy").sees("Change the policy waits for a second admin").click("Change the policy").sees("ends 1 live grant").inspect("change-card")
	d.open(d.node.URL+"/settings/people").until(`document.querySelector("li > details").open = true`).types("details[open] [name=teams]", "legal").click("Save").sees("a second admin has to approve")
	d.open(d.node.URL + "/settings/people").sees("Change Ana waits").inspect("waiting-change").click("Withdraw").sees("You withdrew the change")
	d.open(d.node.URL + "/decided").click("Withdrawn").sees("Change Ana").inspect("decided-withdrawn")
	if listed := ana.Run("inbox", "--ended", "withdrawn", "--search", " ANA "); !strings.Contains(listed, "Change Ana") || listed == ana.Run("inbox", "--decided") {
		t.Errorf("what was withdrawn:\n%s", listed)
	}
}
