package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/gate"
	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/review/action"
)

// placeholders are the agent's VARIABLE=placeholder entries: one for each credential that the server reads
// from a variable, and one for each --credential.
func placeholders(held []gate.HeldCredential, flags []string) ([]string, error) {
	var entries, names []string
	for _, c := range held {
		if names = append(names, c.Name); c.Variable != "" {
			entries = append(entries, c.Variable+"="+action.Placeholder(c.Name))
		}
	}
	for _, flag := range flags {
		variable, name, found := strings.Cut(flag, "=")
		// Neither half is quoted, since someone may have given the secret itself.
		switch name = strings.ToLower(name); {
		case !found || !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(variable):
			return nil, errors.New("--credential takes a variable and a credential's name, as in --credential GITHUB_TOKEN=github")
		case names == nil:
			return nil, fmt.Errorf("--credential: the gate holds no credentials. Start the server with %sNAME", credential.SettingPrefix)
		case !slices.Contains(names, name):
			return nil, fmt.Errorf("--credential: the gate holds no credential of that name. Use one of: %s", strings.Join(names, ", "))
		}
		entries = append(entries, variable+"="+action.Placeholder(name))
	}
	return entries, nil
}

// withPlaceholders sets those entries, and leaves out every other variable that holds a real value, as far as that is known here.
func withPlaceholders(env, entries []string) []string {
	var secrets []string
	var replaced []string
	for _, entry := range entries {
		variable, _, _ := strings.Cut(entry, "=")
		if replaced = append(replaced, variable); !action.HoldsPlaceholder(os.Getenv(variable)) {
			secrets = append(secrets, strings.TrimSpace(os.Getenv(variable)))
		}
	}
	described, _ := credential.FromEnvironment(os.Environ()) // It is for the server to report a wrong setting.
	for _, c := range described {
		if value, err := c.Value(); err == nil {
			secrets = append(secrets, value)
		}
	}
	return append(slices.DeleteFunc(env, func(entry string) bool {
		variable, value, _ := strings.Cut(entry, "=")
		if slices.Contains(replaced, variable) {
			return true
		}
		holds := slices.ContainsFunc(secrets, func(secret string) bool {
			return len(secret) >= credential.MinLength && strings.Contains(value, secret)
		})
		if holds {
			remark("%s is not passed on, since it holds a credential of the gate's.", variable)
		}
		return holds
	}), entries...)
}
