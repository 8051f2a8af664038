package main

import (
	"strings"
	"testing"
)

func TestDoctorNamesEachBadChatSettingOnceOnItsOwnLine(t *testing.T) {
	t.Setenv(envPrefix+"DATA_DIR", t.TempDir())
	t.Setenv(envPrefix+"SLACK_CHANNEL", "C012AB3CD")
	t.Setenv(envPrefix+"DISCORD_GUILD", "reviews")
	var report strings.Builder
	if err := printChecks(&report, examine(t.Context())); err == nil {
		t.Error("doctor passed")
	}
	for _, name := range []string{"SLACK_BOT_TOKEN", "DISCORD_BOT_TOKEN", "DISCORD_GUILD", "DISCORD_CHANNEL"} {
		if strings.Count(report.String(), "\n     "+envPrefix+name) != 1 {
			t.Errorf("want one line for %s in:\n%s", name, report.String())
		}
	}
}
