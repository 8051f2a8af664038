package slack_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/bot/card"
)

var update = flag.Bool("update", false, "rewrite the sample cards in testdata")

// The samples are there for someone with access to Slack to check, so they must be what is sent.
func TestSampleCardsAreCurrent(t *testing.T) {
	markup, _ := everywhere("<!channel> *bold* `code` &amp; :tada: <https://example.com|other.example>")
	for name, c := range map[string]card.Card{"everyday": everyday(), "markup": markup, "markdown": withMenu(markdown(), 2), "largest": largest("語")} {
		t.Run(name, func(t *testing.T) {
			r, path := newRig(t), "testdata/"+name+".json"
			var sent bytes.Buffer
			r.must(json.Indent(&sent, fmt.Appendf(nil, "{\"blocks\":%s}\n", r.post(c).Blocks), "", " "))
			if *update {
				r.must(os.WriteFile(path, sent.Bytes(), 0o600))
			}
			kept, err := os.ReadFile(path)
			if r.must(err); !bytes.Equal(kept, sent.Bytes()) {
				t.Errorf("run go test ./adapters/slack -update\n%s", cmp.Diff(string(kept), sent.String()))
			}
		})
	}
}
