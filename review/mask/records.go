package mask

import "strings"

// role is the part that a field plays in a record such as {name: DB_PASSWORD, value: …}.
type role int

const (
	otherRole role = iota
	// labelRole fields say what the value is.
	labelRole
	valueRole
	// contentRole fields, such as "text", hold the value in some records and a description in others.
	contentRole
)

func roleOf(key string) role {
	if len(key) > maxNameBytes {
		return otherRole
	}
	rest, word := lastWord(key)
	_, before := lastWord(rest)
	switch word {
	case "name", "key":
		if among(before, "user file display first last tag type class package") {
			return otherRole
		}
		return labelRole
	case "variable", "var", "env", "field", "label", "header", "property", "parameter", "param", "setting", "option", "id", "element", "selector",
		"attribute", "type", "sensitive", "masked", "secret", "secured", "secure", "path", "k":
		return labelRole
	case "value", "values", "val", "v", "plaintext":
		return valueRole
	case "default", "text", "string", "content", "data", "body", "contents", "input":
		return contentRole
	}
	return otherRole
}

// labelSecrecy is what a label says of the value beside it.
func labelSecrecy(key, label string) secrecy {
	if len(label) > maxNameBytes || strings.Count(label, " ") > 3 {
		return public
	}
	rest, word := lastWord(key)
	if _, before := lastWord(rest); before == "secret" && word == "name" && label != "" {
		return max(stored, classify(label))
	}
	switch word {
	case "sensitive", "masked", "secret", "secured", "secure":
		if strings.EqualFold(label, "true") {
			return stored
		} else if word == "secret" && label != "false" {
			return classify(label)
		}
		return public
	case "type":
		if among(strings.ToLower(label), "secret securestring secret_text encrypted sensitive concealed") {
			return stored
		} else if strings.EqualFold(label, "password") {
			return password
		}
		return public
	case "element", "selector", "label", "field", "name":
		for rest, last := lastWord(label); among(last, "field input textbox box"); rest, last = lastWord(rest) {
			label = rest
		}
	}
	return classify(label)
}

// holds returns the secrecy of a value in a record with this label.
func (r role) holds(label secrecy, value string) secrecy {
	if r == valueRole || r == contentRole && (passwordLike(value) || label == password && !some(value, blank) && classify(value) == public) {
		return label
	}
	return public
}

// secretData reports whether a key of an object of this kind holds nothing but secrets, as in Kubernetes.
func secretData(kind, key string) bool {
	return key == "stringData" || key == "string_data" || key == "data" && among(kind, "Secret secret secrets")
}

// pointerSecrecy is secretData for the path of a JSON patch.
func pointerSecrecy(kind, pointer string) secrecy {
	if key, _, _ := strings.Cut(strings.TrimPrefix(pointer, "/"), "/"); strings.HasPrefix(pointer, "/") && secretData(kind, key) {
		return stored
	}
	return public
}

// listsSecrets reports whether a key is the plural of a secret's name, such as api_keys. What it holds may
// be the secrets, or only their names.
func listsSecrets(key string) bool {
	singular, plural := strings.CutSuffix(key, "s")
	return plural && !strings.HasSuffix(singular, "s") && classify(singular) >= secret
}
