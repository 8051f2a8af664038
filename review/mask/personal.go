package mask

import (
	"regexp"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/action"
)

// detail is one kind of personal data.
type detail struct {
	mark    string
	pattern *regexp.Regexp
	// length takes a closer look at a match, and says how much of it is personal.
	length func(match string) int
}

var details = sync.OnceValue(func() []detail {
	all := func(match string) int { return len(match) }
	return []detail{
		{"__PERSON__", regexp.MustCompile(`[\pL\pN_][\pL\pN._%+-]*(?:@|%40)[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}`), mailbox},
		{"__ACCOUNT__", regexp.MustCompile(`\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b`), iban},
		{"__CARD__", regexp.MustCompile(`\b(?:[2-6]\d{14,15}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{5})\b`), card},
		{"__NATIONAL_ID__", regexp.MustCompile(`\b\d{3}-\d{2}-\d{4}\b`), all},
		{"__PHONE__", regexp.MustCompile(`\B\+[1-9]\d{0,2}[ .-]?(?:\(\d{1,4}\)[ .-]?)?\d(?:[ .-]?\d){6,11}\b`), all},
		{"__PHONE__", regexp.MustCompile(`(?:\(\d{3}\) ?|\b\d{3}[.-])\d{3}[.-]\d{4}\b|\b0[1-9]\d{1,3} \d{3,4} ?\d{3,4}\b`), all},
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
		s = d.pattern.ReplaceAllStringFunc(s, func(match string) string {
			switch length := d.length(match); {
			case length == 0:
				return match
			case m.numbers != nil:
				return m.numbers.mark(match[:length]) + match[length:]
			default:
				return d.mark + match[length:]
			}
		})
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
