package history

import (
	"testing"

	"github.com/countersign-bot/countersign/review/replay"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestACallHasTheLastTimeThatItsFileGave(t *testing.T) {
	const ls = `"action":{"kind":"shell","command":"ls"}}` + "\n"
	path := save(t, t.TempDir(), "calls.jsonl", `{`+ls+`{"timestamp":"2026-05-01T10:30:00.5Z",`+ls+`{"timestamp":7,`+ls)
	var times []string
	r := Reader{Cwd: "/here", Take: func(c replay.Call) { times = append(times, c.At.Format("15:04")) }}
	r.ReadAll(testkit.Must(Find([]string{path}))(t))
	want(t, times, "00:00", "10:30", "10:30")
}
