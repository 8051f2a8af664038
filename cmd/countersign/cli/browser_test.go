package cli

import (
	"slices"
	"testing"
)

func TestABrowserIsOpenedOnlyOnThisMachinesScreen(t *testing.T) {
	const page = "http://127.0.0.1:8484/signin"
	for _, c := range []struct {
		system, address, display, ssh string
		want                          []string
	}{
		{system: "linux", address: page, display: ":0", want: []string{"xdg-open", page}},
		{system: "darwin", address: page, want: []string{"open", page}},
		{system: "windows", address: page, want: []string{"rundll32", "url.dll,FileProtocolHandler", page}},
		{system: "linux", address: page},
		{system: "darwin", address: page, ssh: "a connection"},
		{system: "darwin", address: "file:///notes.txt"},
	} {
		t.Setenv("DISPLAY", c.display)
		t.Setenv("WAYLAND_DISPLAY", "")
		t.Setenv("SSH_CONNECTION", c.ssh)
		if got := browserCommand(c.system, c.address); !slices.Equal(got, c.want) {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}
