package mask

import (
	"path"
	"slices"
	"strings"
)

// argument is a secret among a command's words, from offset to the end of the word.
type argument struct {
	index, offset int
	secrecy       secrecy
	// name is the variable that it may be stored in.
	name string
}

// secretArguments finds the secrets that stand apart from their names, in a command line or a list of arguments.
func secretArguments(words []string) []argument {
	if len(words) < 2 {
		return nil
	}
	// Every line of prose comes by here, so each word is classified once for all readers.
	names := make([]secrecy, len(words))
	for i, word := range words {
		names[i] = secrecyOfWord(word)
	}
	return slices.Concat(settingArguments(words, names), storedArguments(words, names), programArguments(words), afterPasswordWord(words, names))
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

// secrecyOfWord is what an argument says as a name, such as DB_PASSWORD or /prod/db/password.
func secrecyOfWord(word string) secrecy {
	if word == "" || len(word) > maxNameBytes || isFlag(word) || !every(word, func(c byte) bool { return nameByte(c) || oneOf(c, `/:\`) }) {
		return public
	}
	return classify(word)
}

// saysAny reports whether a subcommand such as put-parameter or secrets:set has one of the words in it.
func saysAny(subcommand, words string) bool {
	if isFlag(subcommand) || len(subcommand) > maxNameBytes || !every(subcommand, func(c byte) bool { return identifier(c) || oneOf(c, "-:") }) {
		return false
	}
	for rest, word := lastWord(subcommand); word != ""; rest, word = lastWord(rest) {
		if among(word, words) {
			return true
		}
	}
	return false
}

const (
	storeNouns   = "secret secrets secretsmanager keyvault keyring keychain credential credentials"
	settingNouns = storeNouns + " config configure env var vars variable variables kv setting settings param parameter property vault"
	storingVerbs = "set put add create update edit store save insert import write rotate change reset upsert new"
)

// settingArguments reads `config set NAME VALUE`. A plain word counts as the value only after a
// noun such as "config", since "set DB_PASSWORD first" is a sentence.
func settingArguments(words []string, names []secrecy) (found []argument) {
	if slices.Max(names) == public {
		return nil
	}
	verb, surely := -1, false
	for i, word := range words[:len(words)-1] {
		name := names[i]
		switch {
		case name == public && (word == "ENV" && i == 0 || among(strings.ToLower(word), "setx setenv set-env hset config")):
			verb, surely = i, true
		case name == public && saysAny(word, storingVerbs):
			verb, surely = i, saysAny(word, "set put") && (saysAny(word, settingNouns) || i > 0 && saysAny(words[i-1], settingNouns))
		case name != public && verb >= 0 && i-verb <= 4:
			value := i + 1
			if words[value] == "--" && value+1 < len(words) {
				value++
			}
			next, last := words[value], value+1 == len(words) || isFlag(words[value+1]) || strings.HasPrefix(words[value+1], "/")
			if isFlag(next) && value == i+1 || assignment(next) > 0 || names[value] >= secret && !passwordLike(next) {
				continue
			}
			chosen := surely && last && !aboutAFlag(next) && !among(word, storeNouns)
			if chosen || passwordLike(next) && (surely || strong(next) || saysAny(words[verb], "set put")) {
				found = append(found, argument{index: value, secrecy: name, name: word})
			}
		}
	}
	return found
}

// assignment returns the length of the NAME= that a word starts with.
func assignment(word string) int {
	name, value, _ := strings.Cut(word, "=")
	if name == "" || strings.Trim(value, "=") == "" || !every(name, nameByte) || isFlag(name) || scrambled(name) {
		return 0
	}
	return len(name) + 1
}

// storedArguments reads a value that has a flag of its own, as in `--name DB_PASSWORD --value VALUE`,
// and whatever is put into a store of secrets, as in `secrets set NAME=VALUE`.
func storedArguments(words []string, names []secrecy) (found []argument) {
	name, store := public, -1
	for i, word := range words {
		flag, value, attached := strings.Cut(word, "=")
		switch {
		case attached && isFlag(flag) && roleOf(flag) == labelRole:
			name = max(name, labelSecrecy(flag, strings.Trim(value, `"'`)))
		case strings.EqualFold(word, "SecureString"), among(word, "--secret --sensitive --masked --secure") && (i+1 == len(words) || isFlag(words[i+1])):
			name = max(name, stored)
		case store < 0 && opensStore(words, i):
			name, store = max(name, stored), i
		case i > 0 && names[i] > name && (!isFlag(words[i-1]) || roleOf(words[i-1]) == labelRole || among(words[i-1], "-n -k --secret-id")) && !among(word, storeNouns):
			name = names[i]
		}
	}
	if name == public || name == stored && store >= 0 && store+1 < len(words) && !isFlag(words[store+1]) && assignment(words[store+1]) == 0 && storedUnder(words[store+1]) == public {
		return nil
	}
	var operands []int
	sets := store >= 0 || name >= secret && slices.ContainsFunc(words, func(word string) bool { return saysAny(word, "variable variables config parameter") }) &&
		slices.ContainsFunc(words, func(word string) bool { return among(word, "set update create") })
	for i, word := range words {
		flag, _, attached := strings.Cut(word, "=")
		value := argument{index: i + 1, secrecy: name}
		if attached {
			value.index, value.offset = i, len(flag)+1
		}
		switch {
		case sets && !attached && strings.HasPrefix(word, "-b") && passwordLike(word[2:]):
			found = append(found, argument{index: i, offset: len("-b"), secrecy: name})
		case value.index == len(words) && isFlag(word), !attached && isFlag(word) && isFlag(words[value.index]):
		case isFlag(flag) && len(flag) > 2 && roleOf(flag) == valueRole, flag == "/d" && value.index < len(words),
			sets && (among(flag, "--body -b --data --plaintext --text --payload") || flag == "-v" && value.index < len(words) && passwordLike(words[value.index])):
			found = append(found, value)
		case store < 0 || i <= store:
		case flag == "--from-literal":
			if length := assignment(strings.TrimLeft(words[value.index][value.offset:], `"'`)); length > 0 && !quote(words[value.index][value.offset]) {
				found = append(found, argument{index: value.index, offset: value.offset + length, secrecy: storedUnder(words[value.index][value.offset:][:length])})
			}
		case isFlag(word), isFlag(words[i-1]) && !strings.Contains(words[i-1], "="):
		case assignment(word) > 0:
			found = append(found, argument{index: i, offset: assignment(word), secrecy: storedUnder(word[:assignment(word)])})
		default:
			operands = append(operands, i)
		}
	}
	if last := len(operands) - 1; last >= 1 && !saysAny(words[store], "rotate reset import") && strong(words[operands[last]]) {
		found = append(found, argument{index: operands[last], secrecy: stored})
	}
	return found
}

// opensStore reports whether a word ends a subcommand such as `secret set`, `create secret` or `kv put`.
func opensStore(words []string, i int) bool {
	if i == 0 {
		return strings.Contains(words[0], "-") && saysAny(words[0], storeNouns) && saysAny(words[0], storingVerbs)
	}
	noun := func(word string) bool { return saysAny(word, storeNouns) && !upper(word[len(word)-1]) }
	return saysAny(words[i], storingVerbs) && (noun(words[i]) || noun(words[i-1]) || i > 1 && words[i-1] == "versions" && noun(words[i-2]) ||
		words[i-1] == "kv" && slices.Contains(words[max(0, i-2):i], "vault")) ||
		among(words[i], "secret secrets") && among(words[i-1], storingVerbs)
}

// afterPasswordWord reads `password VALUE`, as in a .netrc, and `set-password USER VALUE`.
func afterPasswordWord(words []string, names []secrecy) (found []argument) {
	if !slices.Contains(names, password) || slices.ContainsFunc(words, func(word string) bool { return among(path.Base(word), "grep egrep rg ag ack env unset printenv") }) {
		return nil
	}
	for i, word := range words[:len(words)-1] {
		// The program passwd takes a user's name, and the word after --grep is a pattern.
		if names[i] != password || strings.Contains(word, "/") || strings.HasSuffix(word, ":") || word == "passwd" && (i == 0 || words[i-1] == "sudo") || i > 0 && words[i-1] == "--grep" {
			continue
		}
		value := i + 1
		switch {
		case word == "password" && i >= 2 && words[i-2] == "login" && (i == 2 || slices.Contains(words[max(0, i-4):i], "machine")),
			among(word, "requirepass masterauth") && !aboutAFlag(words[value]) && value+1 == len(words):
		case saysAny(word, storingVerbs) && value+1 < len(words) && !isFlag(words[value]) && passwordLike(words[value+1]):
			value++
		case !passwordLike(words[value]) || assignment(words[value]) > 0 || !strong(words[value]) && (value+1 < len(words) || word != "password" || i > 0 && saysAny(words[i-1], storingVerbs)):
			continue
		}
		found = append(found, argument{index: value, secrecy: password})
	}
	return found
}
