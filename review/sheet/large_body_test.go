package sheet

import (
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func TestALargeBodyHasOneWarningOfItsSecrets(t *testing.T) {
	for _, risks := range [][]action.Risk{{action.RiskToken}, {action.RiskPrivateData}, {action.RiskPrivateData, action.RiskToken}} {
		var s entries
		s.largeBody(action.Action{LargeBody: &action.LargeBody{Risks: risks}})
		warnings := slices.DeleteFunc(s, func(e Entry) bool { return e.Tone != Warning })
		if len(warnings) != 2 || warnings[1].Label != riskNotes[risks[0]] {
			t.Errorf("%v: got %+v", risks, warnings)
		}
	}
}
