package visible

import "unicode"

// alphabet tells apart the scripts that share the shapes of many letters. It is nil for any other character.
func alphabet(r rune) *unicode.RangeTable {
	for _, script := range []*unicode.RangeTable{unicode.Latin, unicode.Cyrillic, unicode.Greek} {
		if unicode.Is(script, r) {
			return script
		}
	}
	return nil
}

// MixesAlphabets reports whether letters from two of the Latin, Cyrillic and Greek alphabets stand side by side.
func MixesAlphabets(s string) bool {
	var previous *unicode.RangeTable
	for _, r := range s {
		script := alphabet(r)
		if script != nil && previous != nil && script != previous {
			return true
		}
		previous = script
	}
	return false
}
