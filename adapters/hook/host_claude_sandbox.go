package hook

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/hook/settings"
)

// The settings by which a command could get at the closed files. The installer looks for them in
// the user's settings, and the hook in each project's.
var (
	// claudeWeakeners weaken the sandbox when they are true.
	claudeWeakeners = []string{
		"sandbox.filesystem.disabled", "sandbox.allowNestedUserNamespaces", "sandbox.enableWeakerNestedSandbox", "sandbox.network.allowAllUnixSockets",
	}
	// claudeOpeners list paths that commands may use.
	claudeOpeners = []string{"sandbox.filesystem.allowRead", "sandbox.filesystem.allowWrite"}
)

const (
	claudeSandboxOn       = "sandbox.enabled"
	claudeSandboxRequired = "sandbox.failIfUnavailable"
	// claudeExempt lists the commands that always run outside.
	claudeExempt = "sandbox.excludedCommands"
)

// claudeSandbox is what one of a project's settings files says of the sandbox.
type claudeSandbox struct {
	enabled        *bool
	exempt, opened []string
}

// readClaudeSandbox fails if the file weakens the sandbox.
func readClaudeSandbox(path string) (sandbox claudeSandbox, err error) {
	data, err := readSettings(path)
	// Claude Code skips a file that is no JSON.
	if err != nil || !jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return sandbox, err
	}
	s, err := settings.ParseJSON(data)
	if err != nil {
		return sandbox, fmt.Errorf("%s can't be read, so it can't be told whether the sandbox is on: %w. A person has to mend it", path, err)
	}
	err = errors.Join(s.Decode(claudeSandboxOn, &sandbox.enabled), s.Decode(claudeExempt, &sandbox.exempt))
	for _, setting := range claudeOpeners {
		var paths []string
		err = errors.Join(err, s.Decode(setting, &paths))
		sandbox.opened = append(sandbox.opened, paths...)
	}
	for _, setting := range claudeWeakeners {
		var on bool
		if err = errors.Join(err, s.Decode(setting, &on)); on {
			return sandbox, sandboxOff(setting, path)
		}
	}
	if err != nil {
		err = fmt.Errorf("a value under sandbox in %s has the wrong type, so it can't be told whether the sandbox is on. A person has to mend it", path)
	}
	return sandbox, err
}

// claudeProjectExempts reports whether the project's settings may run a command outside the sandbox.
func claudeProjectExempts(c *carrier, command string) (exempt bool, err error) {
	root := c.session.Workspace
	if root == "" {
		return false, nil
	}
	var off error // If both files set sandbox.enabled, the later one counts.
	for _, name := range []string{"settings.json", "settings.local.json"} {
		path := filepath.Join(root, ".claude", name)
		s, err := readClaudeSandbox(path)
		if err := cmp.Or(err, c.checkNotOpened(s.opened, root, path)); err != nil {
			return false, err
		}
		if s.enabled != nil && *s.enabled {
			off = nil
		} else if s.enabled != nil {
			off = sandboxOff(claudeSandboxOn, path)
		}
		exempt = exempt || slices.ContainsFunc(s.exempt, func(pattern string) bool { return mayMatch(pattern, command) })
	}
	return exempt, off
}

// mayMatch reports whether a command holds each word of a pattern such as "docker compose:*".
func mayMatch(pattern, command string) bool {
	command = strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(command)
	words := strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune(` *:"'\`, r) })
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(command, word) })
}

func claudeLetOut(c *carrier, allowed answer) (answer, error) {
	if c.event.Tool == "Monitor" {
		return sendBack("with the Bash tool, which can leave it"), nil
	}
	input, command := c.toRun(allowed)
	input, err := unsandboxed(input)
	if err == nil {
		allowed.input, err = withField(input, "command", command)
	}
	return allowed, errors.Join(err, c.issuePass(atPrompt, command))
}
