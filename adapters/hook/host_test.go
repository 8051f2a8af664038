package hook

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestEachHostsSetupAgreesWithItsDialect(t *testing.T) {
	for _, h := range knownHosts() {
		t.Run(h.Name, func(t *testing.T) {
			setup := h.Setup
			if setup.Register == nil || setup.Gaps == nil || setup.Folder == "" || setup.File == "" || setup.Next == "" {
				t.Error("its Setup lacks a field that is not optional")
			}
			if sandboxed := setup.Sandbox != nil; sandboxed != (h.sandbox != nil) || sandboxed != (setup.NoSandbox == "") {
				t.Error("it needs either both halves of a sandbox, or NoSandbox")
			}
			for _, name := range slices.Concat(setup.Gates, setup.Notices) {
				if stage := h.events[name]; stage == 0 || (stage == beforeCall) != slices.Contains(setup.Gates, name) {
					t.Errorf("the installer and the hook disagree on the event %s", name)
				}
			}
			sample, err := readEvent(strings.NewReader(setup.Sample), h)
			if err != nil || sample.Name != setup.Gates[0] || sample.SessionID == "" || sample.command() == "" {
				t.Fatalf("its sample is no command before a call: %+v, %v", sample, err)
			}
			for _, a := range []answer{allow("Yes."), deny("No.")} {
				var stdout bytes.Buffer
				if err := h.write(&stdout, sample, a); err != nil || setup.Denies(stdout.Bytes()) == a.allow {
					t.Errorf("the self-test misreads %q (%v)", &stdout, err)
				}
			}
		})
	}
}
