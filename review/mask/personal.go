package mask

import (
	"regexp"
	"strings"
	"sync"
)

// detail is one kind of personal data.
type detail struct {
	pattern *regexp.Regexp
	// replace returns the match itself if a closer look clears it.
	replace func(match string) string
}

var details = sync.OnceValue(func() []detail {
	always := func(mark string) func(string) string { return func(string) string { return mark } }
	return []detail{
		{regexp.MustCompile(`[\pL\pN][\pL\pN._%+'-]*(?:@|%40)[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}`), email},
		{regexp.MustCompile(`\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b`), iban},
		{regexp.MustCompile(`\b(?:[2-6]\d{14,15}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{5})\b`), card},
		{regexp.MustCompile(`\b\d{3}-\d{2}-\d{4}\b`), always("__NATIONAL_ID__")},
		{regexp.MustCompile(`\B\+[1-9]\d{0,2}[ .-]?(?:\(\d{1,4}\)[ .-]?)?\d(?:[ .-]?\d){6,11}\b`), always("__PHONE__")},
		{regexp.MustCompile(`(?:\(\d{3}\) ?|\b\d{3}[.-])\d{3}[.-]\d{4}\b|\b0[1-9]\d{1,3} \d{3,4} ?\d{3,4}\b`), always("__PHONE__")},
	}
})

// Personal is Text for what leaves to a model. It also masks email addresses, phone numbers,
// card numbers, IBANs and US social security numbers. It can't tell names or street addresses.
func Personal(s string) string {
	s = Text(s)
	for _, d := range details() {
		s = d.pattern.ReplaceAllStringFunc(s, d.replace)
	}
	return s
}

// email keeps the domain, since deploy@db.example.com may as well name a host.
func email(address string) string {
	at := max(strings.LastIndexByte(address, '@'), strings.LastIndex(address, "%40"))
	if name := address[:at]; name == "git" || strings.HasSuffix(name, "__") {
		return address
	}
	return "__PERSON__" + address[at:]
}

// card goes by the Luhn check, which clears nine in ten other numbers of that length.
func card(number string) string {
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
		return number
	}
	return "__CARD__"
}

func iban(account string) string {
	remainder := 0
	for _, c := range []byte(account[4:] + account[:4]) {
		if digit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else if upper(c) {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	if remainder != 1 {
		return account
	}
	return "__ACCOUNT__"
}
