package joining

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/visible"
)

// The parts of a newcomer's name leave room for each other within the limit on names.
const (
	maxOwnName = 34
	maxAccount = 12
)

// ownWords are names that the record uses for what is no person.
var ownWords = []string{identity.AutoReviewer, "admin", string(identity.ViaOperator), string(identity.ViaServer), "Countersign"}

// distinctName is the newcomer's own name or, if that could pass for another's, that name with their account after it.
func (n Newcomer) distinctName(others identity.Roster) string {
	mailbox, _, _ := strings.Cut(cmp.Or(n.Email, n.ClaimedEmail), "@")
	own := cmp.Or(plain(n.Name, maxOwnName), plain(mailbox, maxOwnName), "Newcomer")
	taken := map[string]bool{}
	for _, p := range others {
		taken[skeleton(p.Name)] = true
	}
	for _, word := range ownWords {
		taken[skeleton(word)] = true
	}
	if !taken[skeleton(own)] && !visible.MixesAlphabets(own) {
		return own
	}
	account := []rune(n.Account)
	tag := n.Way + " " + plain(string(account[max(len(account)-maxAccount, 0):]), maxAccount)
	name := fmt.Sprintf("%s (%s)", own, tag)
	for i := 2; taken[skeleton(name)]; i++ {
		name = fmt.Sprintf("%s (%s, %d)", own, tag, i)
	}
	return name
}

// plain keeps the letters, digits and punctuation of a name, up to a length. Brackets go, since they mark what we add.
func plain(text string, most int) string {
	kept := strings.Map(func(r rune) rune {
		switch {
		case visible.Line(string(r)) != string(r) && !unicode.IsMark(r):
			return -1
		case unicode.In(r, unicode.L, unicode.Mn, unicode.Mc, unicode.Nd) || strings.ContainsRune(".'’-_", r):
			return r
		}
		return ' '
	}, norm.NFKC.String(text))
	runes := []rune(strings.Join(strings.Fields(kept), " "))
	name := strings.TrimSpace(string(runes[:min(len(runes), most)]))
	if skeleton(name) == "" || visible.Line(name) != name {
		return ""
	}
	return name
}

// sameShape maps lower-case letters and digits to the Latin letter that they, or their capitals, are mistaken for.
var sameShape = strings.NewReplacer(
	"0", "o", "1", "l", "i", "l", "ı", "l", "rn", "m", "vv", "w",
	"а", "a", "в", "b", "с", "c", "ԁ", "d", "е", "e", "н", "h", "һ", "h", "і", "l", "ӏ", "l", "ј", "j", "к", "k", "м", "m", "о", "o", "р", "p", "ѕ", "s", "т", "t", "х", "x", "у", "y",
	"α", "a", "β", "b", "ε", "e", "η", "h", "ι", "l", "κ", "k", "μ", "m", "ν", "n", "ο", "o", "ρ", "p", "τ", "t", "χ", "x", "υ", "y", "ζ", "z",
)

// skeleton is the same for names that differ only in case, accents, spacing, punctuation and letters of one shape.
func skeleton(name string) string {
	return sameShape.Replace(strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(name)))
}

// resembles reports whether two names look alike, or one is a word of the other, as "ben" is of "Ben Okafor".
func resembles(a, b string) bool {
	isWordOf := func(word, name string) bool {
		return slices.ContainsFunc(strings.Fields(name), func(part string) bool { return skeleton(part) == skeleton(word) })
	}
	return skeleton(a) != "" && (skeleton(a) == skeleton(b) || isWordOf(a, b) || isWordOf(b, a))
}
