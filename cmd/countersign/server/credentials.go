package server

import (
	"path/filepath"

	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"

	"os"
	"runtime"

	"github.com/countersign-bot/countersign/bot"
)

// examineCredentials reads each of the gate's credentials, as a start does.
func (s Settings) examineCredentials() (checks []bot.Check) {
	for _, c := range s.gateCredentials {
		_, err := c.Value()
		check := outcomeOf("The gate's credential "+c.Name+", for "+c.Origins(), err)
		switch info, _ := os.Stat(c.File); {
		case err != nil:
		case s.GateListen == "":
			check.Problem, check.Fix, check.Warning = "This node has no gate, so it is not used.", "Set COUNTERSIGN_GATE_LISTEN.", true
		case info != nil && info.Mode().Perm()&0o004 != 0 && runtime.GOOS != "windows":
			check.Problem, check.Fix, check.Warning = "Every account on this machine can read its file.", "Run chmod 600 on it.", true
		case c.File != "" && !s.keptFromAgents(c.File):
			check.Problem = "The starter policy lets a coding agent under this account read its file."
			check.Fix, check.Warning = "Move the file into the data folder, "+s.DataDir+".", true
		}
		checks = append(checks, check)
	}
	return checks
}

// keptFromAgents reports whether the starter policy denies a read of the file, or sends it to a person.
func (s Settings) keptFromAgents(file string) bool {
	file = place.Resolve("", absolute(file))
	return place.Within(place.Resolve("", s.DataDir), file) || facts.IsPrivate(place.File(file, "", false))
}

// credentialFiles are for the hook's installer, which closes them to a coding agent on this machine.
func (s Settings) credentialFiles() (files []string) {
	for _, c := range s.gateCredentials {
		if c.File != "" {
			files = append(files, absolute(c.File))
		}
	}
	return files
}

func absolute(path string) string {
	full, _ := filepath.Abs(path) // It fails only where a relative path can't be opened either.
	return full
}
