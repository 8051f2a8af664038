package mask

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review/action"
)

// detail is one kind of personal data.
type detail struct {
	mark    string
	pattern *regexp.Regexp
	// length takes a closer look at a match, and says how much of it is personal.
	length func(match string) int
	habitat
}

// habitat says where a pattern can match. Patterns are slow, and most text has no such place.
type habitat struct {
	// made says which bytes a match can be made of, and worth whether a run of those can hold one.
	made  *[256]bool
	worth func(run string) bool
}

func habitatOf(made func(byte) bool, worth func(string) bool) habitat {
	h := habitat{new([256]bool), worth}
	for c := range h.made {
		h.made[c] = made(byte(c))
	}
	return h
}

// matches finds what the pattern would find in the whole text.
func (d detail) matches(s string) (found []span) {
	const shortest = len("a@b.cd")
	for end := 0; end < len(s); end++ {
		start := end
		for end < len(s) && d.made[s[end]] {
			end++
		}
		if end-start < shortest || !d.worth(s[start:end]) {
			continue
		}
		// The byte on either side says whether a word ends there.
		from := max(0, start-1)
		for _, at := range d.pattern.FindAllStringIndex(s[from:min(len(s), end+1)], -1) {
			found = append(found, span{from + at[0], from + at[1]})
		}
	}
	return found
}

func hasDigits(run string, least int) bool {
	for i := 0; i < len(run) && least > 0; i++ {
		if digit(run[i]) {
			least--
		}
	}
	return least == 0
}

var details = sync.OnceValue(func() []detail {
	all := func(match string) int { return len(match) }
	address := habitatOf(func(c byte) bool { return alphanumeric(c) || c >= utf8.RuneSelf || oneOf(c, "._%+-@") },
		func(run string) bool { return strings.Contains(run, "@") || strings.Contains(run, "%40") })
	account := habitatOf(func(c byte) bool { return upper(c) || digit(c) || c == ' ' },
		func(run string) bool { return len(run) >= 12 && hasDigits(run, 2) && some(run, upper) })
	number := habitatOf(func(c byte) bool { return digit(c) || oneOf(c, " .-+()") }, func(run string) bool { return hasDigits(run, 8) })
	return []detail{
		{"__PERSON__", regexp.MustCompile(`[\pL\pN_][\pL\pN._%+-]*(?:@|%40)[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}`), mailbox, address},
		{"__ACCOUNT__", regexp.MustCompile(`\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b`), iban, account},
		{"__CARD__", regexp.MustCompile(`\b(?:[2-6]\d{14,15}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{5})\b`), card, number},
		{"__NATIONAL_ID__", regexp.MustCompile(`\b\d{3}-\d{2}-\d{4}\b`), all, number},
		{"__PHONE__", regexp.MustCompile(`\B\+[1-9]\d{0,2}[ .-]?(?:\(\d{1,4}\)[ .-]?)?\d(?:[ .-]?\d){6,11}\b`), all, number},
		{"__PHONE__", regexp.MustCompile(`(?:\(\d{3}\) ?|\b\d{3}[.-])\d{3}[.-]\d{4}\b|\b0[1-9]\d{1,3} \d{3,4} ?\d{3,4}\b`), all, number},
	}
})

// Personal is Text for what leaves to a model. It also masks email addresses, phone numbers,
// card numbers, IBANs and US social security numbers. It can't tell names or street addresses.
func Personal(s string) string { return masker{personal: true}.text(s) }

// PersonalAction is Action for what leaves to a model.
func PersonalAction(a action.Action) action.Action { return masker{personal: true}.whole(a) }

func (m masker) details(s string) string {
	if !strings.ContainsAny(s, "@0123456789") {
		return s
	}
	for _, d := range details() {
		var out strings.Builder
		written := 0
		for _, at := range d.matches(s) {
			length, mark := d.length(s[at.start:at.end]), d.mark
			if length == 0 {
				continue
			} else if m.numbers != nil {
				mark = m.numbers.mark(s[at.start : at.start+length])
			}
			out.WriteString(s[written:at.start] + mark)
			written = at.start + length
		}
		s = out.String() + s[written:]
	}
	return s
}

// mailbox leaves the domain, since deploy@db.example.com may as well name a host.
func mailbox(address string) int {
	at := max(strings.LastIndexByte(address, '@'), strings.LastIndex(address, "%40"))
	if name := address[:at]; name == "git" || isMark(name) {
		return 0
	}
	return at
}

// card goes by the Luhn check, which clears nine in ten other numbers of that length.
func card(number string) int {
	sum, double := 0, false
	for i := len(number) - 1; i >= 0; i-- {
		if !digit(number[i]) {
			continue
		}
		n := int(number[i] - '0')
		if double {
			n = n*2/10 + n*2%10
		}
		sum, double = sum+n, !double
	}
	if sum%10 != 0 {
		return 0
	}
	return len(number)
}

func iban(account string) int {
	remainder := 0
	for _, c := range []byte(account[4:] + account[:4]) {
		if digit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else if upper(c) {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	if remainder != 1 {
		return 0
	}
	return len(account)
}
