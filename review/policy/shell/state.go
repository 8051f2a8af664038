package shell

import "maps"

// state is what is known of the shell at some point of a line.
type state struct {
	Dirs
	// variables are those that the line has surely set. The map is never changed, only replaced.
	variables map[string]Word
}

// made is the value of a variable that the line has set to something that we can't tell.
var made = Word{Text: Unknown, Open: true, Made: true}

// or returns what holds whichever of two ways the shell took.
func (s state) or(o state) state {
	both := state{s.Dirs.or(o.Dirs), s.variables}
	if maps.Equal(s.variables, o.variables) {
		return both
	}
	both.variables = map[string]Word{}
	for name, value := range s.variables {
		if other, ok := o.variables[name]; ok && other == value {
			both.variables[name] = value
		} else if ok {
			both.variables[name] = made
		}
	}
	return both
}

func (s state) with(name string, value Word) state {
	variables := make(map[string]Word, len(s.variables)+1)
	maps.Copy(variables, s.variables)
	switch {
	case value.Open && !value.Made: // It may hold anything from the environment.
		delete(variables, name)
	case value.Open:
		variables[name] = made
	default:
		variables[name] = value
	}
	return state{s.Dirs, variables}
}

// without returns the state in which a variable may have been set again.
func (s state) without(name string) state {
	if value, ok := s.variables[name]; !ok || value == made {
		return s
	}
	return s.with(name, made)
}
