package main

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
)

const urlVariable = envPrefix + "URL"

// inherited is the environment that we were started with. What --env-file adds is for us alone.
var inherited = os.Environ()

// childEnvironment is for a program that we start. It has none of our variables, and no other that
// holds a credential of ours, but for plainKey if that is given. It is never nil, which would mean all of ours.
func childEnvironment(plainKey, harnessKey string) []string {
	hideFromChildren()
	ours := credentialsIn(os.Environ())
	env := []string{}
	for _, entry := range inherited {
		name, value, _ := strings.Cut(entry, "=")
		switch upper := strings.ToUpper(name); {
		case strings.HasPrefix(upper, envPrefix):
		case ours.heldBy(value) || holdsKey(upper, value, plainKey, harnessKey):
			remark("%s is not passed on, since it holds a credential of Countersign's.", name)
		default:
			env = append(env, entry)
		}
	}
	return env
}

// holdsKey spares the login to a gate, without which the child would go round that.
func holdsKey(name, value, plainKey, harnessKey string) bool {
	return slices.ContainsFunc(review.AgentKeysIn(value), func(key string) bool {
		return key == harnessKey || key == os.Getenv(harnessKeyVariable) || key != plainKey && !strings.HasSuffix(name, "_PROXY")
	})
}

// credentials are the secret values among our settings, but for agents' keys, which are known by their form.
type credentials []string

func credentialsIn(env []string) credentials {
	var found credentials
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		name, value = strings.ToUpper(name), strings.TrimSpace(value)
		if !namesSecret(name) || review.AgentKeysIn(value) != nil {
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

// heldBy goes by length, since a placeholder or a plain word can turn up in PATH by chance.
func (c credentials) heldBy(value string) bool {
	const tellsAlone, tellsWithin = 6, 16
	return review.HoldsPersonCredential(value) || slices.ContainsFunc(c, func(secret string) bool {
		return len(secret) >= tellsAlone && strings.TrimSpace(value) == secret || len(secret) >= tellsWithin && strings.Contains(value, secret)
	})
}
