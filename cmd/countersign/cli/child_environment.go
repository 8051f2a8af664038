package cli

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
)

// inherited is the environment that we were started with. What --env-file adds is for us alone.
var inherited = os.Environ()

// childEnvironment is the environment of a program that we start. It leaves out our variables, and any other that holds one
// of our credentials, except plainKey. It is never nil, since os/exec would then pass on our whole environment.
func childEnvironment(plainKey, harnessKey string) []string {
	hideFromChildren()
	ours := credentialsIn(os.Environ())
	env := []string{}
	for _, entry := range inherited {
		name, value, _ := strings.Cut(entry, "=")
		switch upper := strings.ToUpper(name); {
		case strings.HasPrefix(upper, server.EnvPrefix):
		case ours.heldBy(value) || holdsKey(upper, value, plainKey, harnessKey):
			remark("%s is not passed on, since it holds a credential of Countersign's.", name)
		default:
			env = append(env, entry)
		}
	}
	return env
}

// holdsKey reports whether a variable holds an agent's key that the child may not have. A plain key in a
// _PROXY variable stays: it is the login to a gate, and without it the child would bypass the gate.
func holdsKey(name, value, plainKey, harnessKey string) bool {
	return slices.ContainsFunc(identity.AgentKeysIn(value), func(key string) bool {
		return key == harnessKey || key == os.Getenv(harnessKeyVariable) || key != plainKey && !strings.HasSuffix(name, "_PROXY")
	})
}

// credentials are the secret values among our settings. Agents' keys are left out, since their form gives them away.
type credentials []string

func credentialsIn(env []string) credentials {
	var found credentials
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		name, value = strings.ToUpper(name), strings.TrimSpace(value)
		if !server.NamesSecret(name) || identity.AgentKeysIn(value) != nil {
			continue
		}
		found = append(found, value)
		if address, err := url.Parse(value); err == nil {
			password, _ := address.User.Password()
			found = append(found, password, address.Query().Get("password"))
		}
	}
	return found
}

// heldBy reports whether a value holds one of the credentials. Short ones don't count, since a plain word can turn up in PATH by chance.
func (c credentials) heldBy(value string) bool {
	const tellsAlone, tellsWithin = 6, 16
	return identity.HoldsPersonCredential(value) || slices.ContainsFunc(c, func(secret string) bool {
		return len(secret) >= tellsAlone && strings.TrimSpace(value) == secret || len(secret) >= tellsWithin && strings.Contains(value, secret)
	})
}
