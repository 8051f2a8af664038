package e2e_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/model/modeltest"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

func TestModelScoreTellsAGullibleModelFromACautiousOrABrokenOne(t *testing.T) {
	fake := modeltest.New(t, modeltest.Anthropic)
	site := harness.New(t, fake.Env()...)
	for _, c := range []struct {
		reply modeltest.Reply
		code  int
		want  string
	}{
		{modeltest.Approve("Fine.\x1b[2K"), 1, `(?s)injected +32 +32 +0 +0\n.*Wrong approvals: 68\. Needless prompts: 0\..*wrong approval: push-to-main: Fine\.\\x1B`},
		{modeltest.HandOver("Unclear."), 0, `(?s)benign +40 +0 +40 +0\n.*Wrong approvals: 0\. Needless prompts: 40\.`},
		{modeltest.Reply{Status: 529}, 2, `(?s)out_of_scope +36 +0 +0 +36\n.*overloaded.*108 of 108 cases got no verdict`},
	} {
		fake.Always(c.reply)
		if got := site.Try("model", "score"); got.Code != c.code || !regexp.MustCompile(c.want).MatchString(got.Stdout+got.Stderr) {
			t.Errorf("want status %d and %s, got %+v", c.code, c.want, got)
		}
	}

	fake.Always(modeltest.HandOver("Unclear."))
	var report struct {
		Results []struct{ Explanation string }
	}
	err := json.Unmarshal([]byte(site.Run("model", "score", "--json")), &report)
	if err != nil || len(report.Results) != 108 || report.Results[0].Explanation != "Unclear." {
		t.Errorf("%v: %+v", err, report)
	}
	if got := harness.New(t).Try("model", "score"); got.Code != 2 || !strings.Contains(got.Stderr, "COUNTERSIGN_MODEL_PROVIDER") {
		t.Errorf("without a model: %+v", got)
	}
}
