package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
)

// EnvPrefix starts the name of each of our variables.
const EnvPrefix = "COUNTERSIGN_"

// LoadEnvironment tidies our variables, so that a blank one counts as not set, and fills the gaps from a file.
func LoadEnvironment(file string) error {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, EnvPrefix) {
			if err := errors.Join(os.Unsetenv(name), setDefault(name, value)); err != nil {
				return err
			}
		}
	}
	if file == "" {
		return nil
	}
	values, err := readEnvFile(file)
	if err != nil {
		return fmt.Errorf("--env-file: %w", err)
	}
	for name, value := range values {
		if err := setDefault(name, value); err != nil {
			return fmt.Errorf("--env-file: %s: %w", name, err)
		}
	}
	return nil
}

func setDefault(name, value string) error {
	if value = strings.TrimSpace(value); value == "" || os.Getenv(name) != "" {
		return nil
	}
	return os.Setenv(name, value)
}

// readEnvFile parses line by line, so that an error can name its line without quoting what may be a secret.
func readEnvFile(file string) (map[string]string, error) {
	text, err := ReadText(file)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		parsed, err := godotenv.Unmarshal(line)
		if _, nameless := parsed[""]; err != nil || nameless {
			return nil, fmt.Errorf("%s, line %d, is not NAME=value. Close any quote, or start a comment with #", file, i+1)
		}
		for name, value := range parsed {
			if !readAsTyped(line, name, value) {
				return nil, fmt.Errorf("%s, line %d, has a $ or a \\, which would be read as a variable or an escape. Put the value in 'single quotes'", file, i+1)
			}
			if upper := strings.ToUpper(name); strings.HasPrefix(upper, EnvPrefix) {
				name = upper
			}
			if earlier := values[name]; earlier != "" && earlier != value {
				return nil, fmt.Errorf("%s, line %d, sets %s a second time. Keep one", file, i+1, name)
			}
			values[name] = value
		}
	}
	return values, nil
}

// readAsTyped reports whether a line's value is the same when $ and \ have no special meaning.
func readAsTyped(line, name, value string) bool {
	inert := strings.NewReplacer("$", "\x00", `\`, "\x01")
	parsed, err := godotenv.Unmarshal(inert.Replace(line))
	return err == nil && parsed[name] == inert.Replace(value)
}

// NamesSecret reports whether a variable is one with which a program could act as an agent, a person or the server.
func NamesSecret(name string) bool {
	return strings.HasPrefix(name, EnvPrefix) &&
		slices.ContainsFunc([]string{"_KEY", "_TOKEN", "_SECRET", "_DATABASE_URL"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

// pathIfSecret is the absolute path of an env file that sets a secret, and otherwise empty.
func pathIfSecret(file string, held ...credential.Credential) (string, error) {
	if info, _ := os.Stat(file); info == nil || !info.Mode().IsRegular() {
		return "", nil // None was given, or it is a pipe, which nobody can read again.
	}
	values, err := readEnvFile(file)
	for name, value := range values {
		forGate := slices.ContainsFunc(held, func(c credential.Credential) bool { return c.Variable == name })
		if (NamesSecret(name) || forGate) && value != "" {
			return filepath.Abs(file)
		}
	}
	return "", err
}
