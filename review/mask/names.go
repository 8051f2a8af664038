package mask

import (
	"strings"

	"github.com/countersign-bot/countersign/review/wordlist"
)

// secrecy is what a name says about its value.
type secrecy int

const (
	public secrecy = iota
	// doubtful names, such as "key", hold a secret only if the value looks like one.
	doubtful
	// stored values have any name, and go into a store of secrets.
	stored
	secret
	// password is a secret that a person chose, so it may be a number or several words.
	password
)

const maxNameBytes = 128

// classify goes by a name's last word: client_secret is a secret, while secret_name and max_tokens are not.
func classify(name string) secrecy {
	rest, word := lastWord(name[max(0, len(name)-maxNameBytes):])
	for rest != "" && qualifier(word) {
		rest, word = lastWord(rest)
	}
	_, before := lastWord(rest)
	switch before {
	case "no", "ask", "with", "use", "show", "has", "is", "skip", "require", "allow", "first", "second", "idempotency":
		return public
	}
	switch word {
	case "key":
		return classifyKey(before)
	case "pass", "pwd", "pw", "cvv", "cvc", "passcode", "pincode", "requirepass", "masterauth", "storepass", "keypass", "srcstorepass",
		"deststorepass", "sshpass", "dbpass", "rootpw", "bindpw", "psk":
		return password
	case "creds":
		return secret
	case "auth", "pat", "sig", "signature", "jwt", "bearer", "sessionid", "jsessionid", "phpsessid":
		return doubtful
	}
	if strings.HasSuffix(word, "password") || strings.HasSuffix(word, "passwd") || strings.HasSuffix(word, "passphrase") {
		return password
	}
	for _, ending := range [...]string{"secret", "token", "apikey", "accesskey",
		"secretkey", "privatekey", "credential", "credentials", "authorization", "cookie"} {
		if strings.HasSuffix(word, ending) {
			return secret
		}
	}
	return public
}

// storedUnder is the secrecy of a value in a store of secrets. People keep hosts and amounts there too.
func storedUnder(name string) secrecy {
	if _, word := lastWord(name); among(word, "host hostname port amount") {
		return public
	}
	return stored
}

func classifyKey(kind string) secrecy {
	switch kind {
	case "api", "access", "secret", "private", "signing", "encryption", "master", "account", "auth", "license", "subscription", "client":
		return secret
	case "public", "pub", "ssh", "host", "primary", "foreign", "partition", "sort", "cache", "object", "issue", "project", "routing", "row":
		return public
	}
	return doubtful
}

// qualifier reports whether a word only says which one, or in what form: the PROD of PASSWORD_PROD.
func qualifier(word string) bool {
	switch word {
	case "prod", "production", "dev", "staging", "test", "live", "old", "new", "value", "string", "data",
		"base", "b", "confirm", "confirmation", "plain", "raw", "hash":
		return true
	}
	return false
}

// lastWord splits off the last word of snake_case, kebab-case or camelCase, in lower case.
func lastWord(name string) (rest, word string) {
	end := len(name)
	for end > 0 && !letter(name[end-1]) {
		end--
	}
	start := end
	for start > 0 && lower(name[start-1]) {
		start--
	}
	if start == end {
		for start > 0 && upper(name[start-1]) {
			start--
		}
	} else if start > 0 && upper(name[start-1]) {
		start--
	}
	return name[:start], strings.ToLower(name[start:end])
}

func lower(c byte) bool        { return c >= 'a' && c <= 'z' }
func upper(c byte) bool        { return c >= 'A' && c <= 'Z' }
func digit(c byte) bool        { return c >= '0' && c <= '9' }
func letter(c byte) bool       { return lower(c) || upper(c) }
func alphanumeric(c byte) bool { return letter(c) || digit(c) }
func identifier(c byte) bool   { return alphanumeric(c) || c == '_' }
func blank(c byte) bool        { return c == ' ' || c == '\t' }
func quote(c byte) bool        { return c == '"' || c == '\'' }

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

func among(word, list string) bool { return wordlist.Has(list, word) }

func some(s string, match func(byte) bool) bool {
	for i := range len(s) {
		if match(s[i]) {
			return true
		}
	}
	return false
}

func every(s string, match func(byte) bool) bool {
	return !some(s, func(c byte) bool { return !match(c) })
}

// leading returns the matching bytes that s starts with.
func leading(s string, match func(byte) bool) string {
	end := 0
	for end < len(s) && match(s[end]) {
		end++
	}
	return s[:end]
}
