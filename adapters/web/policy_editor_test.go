package web

import (
	"net/http"
	"testing"

	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestTheEditorReportsAConflictOnEveryPath(t *testing.T) {
	const theirs, mine = testPolicy + "# theirs\n", "default: deny\n"
	for name, path := range map[string]func(editor, oldVersion page) page{
		"at once": func(editor, _ page) page { return editor.press("Apply", "source", mine) },
		"after a typo": func(editor, _ page) page {
			return editor.press("Apply", "source", "rulez: []").shows("line 1", "rulez: []")
		},
		"after a dry run": func(editor, _ page) page { return editor.press("Dry run", "source", mine) },
		"after both": func(editor, _ page) page {
			return editor.press("Dry run", "source", "rulez: []").press("Dry run", "source", mine)
		},
		"on a return": func(_, oldVersion page) page { return oldVersion.press("Dry run a return") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			inForce := func(want string) {
				t.Helper()
				if got := testkit.Must(w.Policy(t.Context(), w.ana.Actor, 0))(t).Source; got != want {
					t.Fatalf("in force:\n%s", got)
				}
			}
			ana := w.as("Ana")
			editor, oldVersion := ana.get(policyPath), ana.get(policyPath+"/1")
			w.UsePolicy(theirs)
			reported := path(editor, oldVersion)
			reported.in("conflict").shows("put version 3 in force", "# theirs")
			reported = reported.press("Apply", "source", mine).expect(http.StatusConflict, "while you were editing")
			reported.in("source").shows("default: deny")
			inForce(theirs)

			w.UsePolicy(theirs + "# and more\n")
			reported = reported.press("Replace version 3").expect(http.StatusConflict, "# and more")
			reported.press("Replace version 4").expect(http.StatusOK, "Version 5 is in force")
			inForce(mine)
		})
	}
}

func TestTheEditorNamesATestThatMisses(t *testing.T) {
	const missing = "default: allow\ntests:\n  - {command: make deploy, expect: ask}\n"
	editor := newWorld(t).as("Ana").get(policyPath)
	for _, button := range []string{"Dry run", "Apply"} {
		editor.press(button, "source", missing).shows("line 3", "expects ask, but gets allow by no rule", "{command: make deploy, expect: ask}")
	}
}
