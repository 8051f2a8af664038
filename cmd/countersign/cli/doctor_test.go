package cli

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
)

func TestDoctorNamesEachBadChatSettingOnceOnItsOwnLine(t *testing.T) {
	t.Setenv(server.EnvPrefix+"DATA_DIR", t.TempDir())
	t.Setenv(server.EnvPrefix+"SLACK_CHANNEL", "C012AB3CD")
	t.Setenv(server.EnvPrefix+"DISCORD_GUILD", "reviews")
	var report strings.Builder
	if err := printChecks(&report, server.Examine(t.Context())); err == nil {
		t.Error("doctor passed")
	}
	for _, name := range []string{"SLACK_BOT_TOKEN", "DISCORD_BOT_TOKEN", "DISCORD_GUILD", "DISCORD_CHANNEL"} {
		if strings.Count(report.String(), "\n     "+server.EnvPrefix+name) != 1 {
			t.Errorf("want one line for %s in:\n%s", name, report.String())
		}
	}
}
