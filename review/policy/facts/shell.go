package facts

import "strings"

// readShell takes every command for unreadable, which no rule allows.
func (f *Facts) readShell(source, _ string, carried bool) error {
	words := append(strings.Fields(source), "")
	f.Parts = append(f.Parts, &Part{
		Kind: "shell", Carried: carried, Unreadable: true, Boundary: cannotBeRead,
		Command: &Command{Text: source, Program: ProgramName(words[0])},
	})
	return nil
}
