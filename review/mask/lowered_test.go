package mask

import "testing"

func TestATokenOfCapitalsIsMaskedInALoweredName(t *testing.T) {
	for name, want := range map[string]string{
		"network:akia" + "summerq3zt7xwplm.x.test": "network:" + Mark + ".x.test",
		"network:api.example.com":                  "network:api.example.com",
	} {
		if got := Lowered(name); got != want {
			t.Errorf("Lowered(%q) = %q, want %q", name, got, want)
		}
	}
}
