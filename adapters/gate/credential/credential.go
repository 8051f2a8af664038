// Package credential holds the credentials that the gate puts into requests in place of agents' placeholders.
// It reads their settings and values, and knows where in a request one belongs.
package credential

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/phrase"
)

const (
	// MinLength keeps scrubbing from overwriting ordinary words, and from confirming an agent's guess.
	MinLength   = 12
	maxLength   = 8 << 10
	maxFileSize = 64 << 10

	httpsPort = "443"
)

// Credential says where a secret is kept, and where it may go. It does not hold the value.
type Credential struct {
	Name string
	// Hosts are HOST:PORT, with each host as place.Host spells it.
	Hosts []string
	// File or else Variable is the source.
	File, Variable string
	// Agents is nil where any agent may use it.
	Agents []string
	// Headers are those that it may go in, by their canonical names.
	Headers []string
}

// Setting is the variable that describes the credential.
func (c Credential) Setting() string { return SettingPrefix + strings.ToUpper(c.Name) }

// Value reads the source anew. An error names the cause and the fix, and quotes nothing that was read.
// Nor does it name a source that is missing, since that name may be the secret itself, as env=$TOKEN makes it.
func (c Credential) Value() (string, error) {
	source := "the variable " + c.Variable
	value, isSet := os.LookupEnv(c.Variable)
	if c.File != "" {
		var err error
		source = "the file " + c.File
		if value, err = readFile(c.File); err != nil {
			return "", fmt.Errorf("%s: its file can't be read: %w. After file=, give the full path, with no ~, of a file that the server's account can read", c.Setting(), withoutPath(err))
		}
	} else if !isSet {
		return "", fmt.Errorf("%s: its variable is not set. After env=, give the name, with no $, of a variable that the server has", c.Setting())
	}
	switch value = strings.TrimSpace(value); {
	case value == "":
		return "", fmt.Errorf("%s: %s holds nothing. Put the credential in it", c.Setting(), source)
	case len(value) > maxLength || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", fmt.Errorf("%s: %s is not one word of ASCII, up to %d KiB. Leave only the credential in it, with no name, comment or \"Bearer\"", c.Setting(), source, maxLength>>10)
	case strings.ContainsAny(value[:1], `"'`):
		return "", fmt.Errorf("%s: %s starts with a quote. Leave only the credential in it", c.Setting(), source)
	case action.HoldsPlaceholder(value):
		return "", fmt.Errorf("%s: %s holds the placeholder, which is for agents. Put the real credential in it", c.Setting(), source)
	case len(value) < MinLength:
		return "", fmt.Errorf("%s: %s holds fewer than %d characters, which is too short to find in replies. Use a longer credential", c.Setting(), source, MinLength)
	}
	return value, nil
}

func readFile(path string) (string, error) {
	// A pipe could be read only once, and opening it may never return.
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return "", errors.New("it is no plain, small file")
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	return text, err
}

func withoutPath(err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		return failed.Err
	}
	return err
}

func (c Credential) goesTo(target *url.URL) bool {
	return slices.Contains(c.Hosts, net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), httpsPort)))
}

// Origins lists where the credential goes, for people.
func (c Credential) Origins() string {
	origins := make([]string, len(c.Hosts))
	for i, host := range c.Hosts {
		origins[i] = "https://" + strings.TrimSuffix(host, ":"+httpsPort)
	}
	return phrase.List(origins)
}
