package mask_test

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNoPlaceForASecretHidesWhatAShellWouldRun(t *testing.T) {
	random, parsed := rand.New(rand.NewPCG(7, 8)), 0
	for range 40_000 {
		var script string
		for range 2 + random.IntN(9) {
			script += pick(random, "echo ", " | sudo -S ", " | chpasswd ", " <<< ", "gh secret set A --body ", "config set DB_PASSWORD ", "name=TOKEN ", "value=", "name: TOKEN\n",
				"value: ", "password: ", "setenv(", `"TOKEN",`, "pg://a:", "/", "@b.example ", "Server=a;Password=", "<password>", "</password>", "cat >a.yaml <<E\n", "<<E\n", "\nE\n",
				"--- a.yaml\n", "- ", ` {"password":"`, `"}`, "```\n", "it's ", "password is ", "| password | ", "password,a\n", "+", `"`, `"`, "'", "'", " ", " ", ";", "|", "&&", "\n", "$(", "(", ")", "`", `\`, "#", "mytool ", "mytool ", "x9 ")
		}
		want, err := programs(script)
		if err != nil {
			continue
		}
		parsed++
		masked := inCommand(script)
		if got, err := programs(masked); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q runs %q, but %q runs %q (%v)", script, want, masked, got, err)
		}
	}
	if parsed < 3000 {
		t.Errorf("only %d scripts were valid", parsed)
	}
}
