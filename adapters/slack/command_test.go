package slack

import "testing"

func TestACommandReadsAsItWasTyped(t *testing.T) {
	for sent, want := range map[string]string{
		"away <@U012AB3CD|dana> 2027-01-10": "away <@U012AB3CD> 2027-01-10",
		"away @dana":                        "away @dana",
		"pause <http://support.eu|support.eu> R&amp;D: 5 &gt; 3":   "pause support.eu R&D: 5 > 3",
		"see <#C012AB3CD|ops>, <https://example.com/a> or <!here>": "see #ops, https://example.com/a or @here",
		"&amp;lt;": "&lt;",
	} {
		if got := commandText(sent); got != want {
			t.Errorf("%q reads as %q, want %q", sent, got, want)
		}
	}
}
