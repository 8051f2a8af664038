package facts

import "strings"

// windowsNames maps what Bash makes of an unquoted C:\Users\ann back to that path. A host on Windows
// may hand the line to another shell, which keeps the backslashes.
func (f *Facts) windowsNames() map[string][]string {
	line := f.action.Command
	if f.backslashed != nil {
		return f.backslashed
	}
	if f.backslashed = map[string][]string{}; !strings.Contains(line, `\`) {
		return nil
	}
	onWindows := strings.Index(f.startDir(), ":") == len("/C")
	unescaped := strings.NewReplacer(`\\`, `\`, `\`, "")
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\n;|&<>()", r) }) {
		rooted := len(word) > 2 && (word[1:3] == `:\` || word[0] == '%' || word[:2] == `~\` || word[:2] == `\\`)
		if strings.Contains(word, `\`) && (rooted || onWindows) {
			asBash := unescaped.Replace(word)
			f.backslashed[asBash] = []string{word}
		}
	}
	return f.backslashed
}
