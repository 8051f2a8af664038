package credential

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// SettingPrefix starts each variable that describes a credential. The rest is the credential's name.
const SettingPrefix = "COUNTERSIGN_GATE_CREDENTIAL_"

// padding is what people type around a value.
const padding = " \t\r\n\"',;"

// FromEnvironment reads the settings among NAME=value entries, sorted by name. It reads no credential's value.
func FromEnvironment(environ []string) ([]Credential, error) {
	var all []Credential
	var failures error
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		variable, text, _ := strings.Cut(entry, "=")
		name, isOurs := strings.CutPrefix(variable, SettingPrefix)
		if !isOurs {
			continue
		}
		c, err := parse(strings.ToLower(name), text)
		if err == nil && slices.ContainsFunc(all, func(other Credential) bool { return other.Name == c.Name }) {
			err = errors.New("another variable has this name, in other letter case. Keep one")
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", variable, err))
		} else {
			all = append(all, c)
		}
	}
	return all, failures
}

// parse reads KEY=VALUE pairs. Its errors quote no value, since someone may have pasted the secret itself.
func parse(name, text string) (Credential, error) {
	const form = "Write it as in 'host=api.github.com file=/run/secrets/github'. It takes host, file or env, and optionally agents and header"
	c := Credential{Name: name, Headers: []string{authorization}}
	if !action.IsCredentialName(name) {
		return c, errors.New("the name at its end is not up to 32 letters, digits and _. Rename the variable")
	}
	text = strings.TrimLeft(text, padding) // Docker's --env-file keeps the quotes around a value.
	// A value runs up to the next key, so a path or a list may have spaces in it.
	keys := regexp.MustCompile(`(?:^|[\s,;]+)([A-Za-z]+)\s*=`).FindAllStringSubmatchIndex(text, -1)
	if keys == nil || strings.TrimSpace(text[:keys[0][0]]) != "" {
		return c, errors.New("it must say where the credential is, and not hold it. " + form)
	}
	setters := map[string]func(string) error{"host": c.setHosts, "file": c.setFile, "env": c.setVariable, "agents": c.setAgents, "header": c.setHeaders}
	for i, at := range keys {
		key, end := strings.ToLower(text[at[2]:at[3]]), len(text)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		set, value := setters[key], strings.Trim(text[at[1]:end], padding)
		if set == nil {
			return c, fmt.Errorf("its key number %d is unknown or repeated. %s", i+1, form)
		} else if value == "" {
			return c, fmt.Errorf("%s is empty. Fill it in, or leave it out", key)
		} else if err := set(value); err != nil {
			return c, err
		}
		delete(setters, key)
	}
	if c.Hosts == nil || (c.File == "") == (c.Variable == "") {
		return c, errors.New("it needs a host, and either a file or an env. " + form)
	}
	return c, nil
}

// items takes no space for a comma. A secret that was pasted after a host or a header would become another, and be shown.
func items(list string) (all []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.Trim(item, padding); item != "" {
			all = append(all, item)
		}
	}
	return all
}

func (c *Credential) setHosts(list string) error {
	bad := errors.New("host must be exact, such as api.github.com or git.example.com:8443, with no path or *, and a comma before the next. A credential goes only over https")
	for _, item := range items(list) {
		if mask.HoldsToken(item) {
			return bad
		}
		item = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(item), "https://"), "/")
		u, err := url.Parse("//" + item)
		if err != nil || u.Host != item {
			return bad
		}
		host := place.Host(u.Host)
		port, err := strconv.ParseUint(cmp.Or(u.Port(), httpsPort), 10, 16)
		if err != nil || port == 0 || host == "" || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:") != "" {
			return bad
		}
		c.Hosts = append(c.Hosts, net.JoinHostPort(host, strconv.FormatUint(port, 10)))
	}
	return nil
}

func (c *Credential) setFile(path string) error {
	if c.File = path; mask.HoldsToken(path) {
		return errors.New("file holds a token. Save that in a file, and give the file's path")
	}
	return nil
}

func (c *Credential) setVariable(name string) error {
	c.Variable = name
	if !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name) || mask.HoldsToken(name) || strings.HasPrefix(strings.ToUpper(name), "COUNTERSIGN_") {
		return errors.New("env must be the name of a variable that is not one of Countersign's, such as GITHUB_TOKEN, with no $")
	}
	return nil
}

func (c *Credential) setAgents(list string) error {
	for _, agent := range items(strings.Join(strings.Fields(list), ",")) {
		c.Agents = append(c.Agents, input.FoldName(agent))
	}
	if strings.Contains(list, "*") {
		return errors.New("agents must be exact names, separated by commas. Leave it out for all agents")
	}
	return nil
}

func (c *Credential) setHeaders(list string) error {
	c.Headers = nil
	for _, item := range items(list) {
		name := http.CanonicalHeaderKey(strings.TrimSuffix(item, ":"))
		if !httpguts.ValidHeaderFieldName(name) || mask.HoldsToken(item) || slices.Contains([]string{"Host", "Cookie", "Proxy-Authorization"}, name) {
			return errors.New("header must be the name of one that holds a key and nothing else, such as X-Api-Key, with a comma before the next")
		}
		c.Headers = append(c.Headers, name)
	}
	return nil
}
