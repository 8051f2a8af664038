package form

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDigits bounds a number's length and its exponent, and so the work of comparing it.
const maxDigits = 400

// exact is the value of a JSON number, with no rounding.
func exact(number string) (*big.Rat, bool) {
	if _, exponent, found := strings.Cut(strings.ToLower(number), "e"); found {
		if n, err := strconv.Atoi(exponent); err != nil || n < -maxDigits || n > maxDigits {
			return nil, false
		}
	}
	if len(number) > maxDigits {
		return nil, false
	}
	return new(big.Rat).SetString(number)
}

func digits(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// compare goes by the bound as it was written: 0.1 is one tenth, and not the float next to it.
func compare(n *big.Rat, bound float64) int {
	written, _ := new(big.Rat).SetString(digits(bound))
	return n.Cmp(written)
}

func wholeBetween(low, high float64) bool { return math.Ceil(low) <= high }

// bound reads a minimum or a maximum, which must keep its value as a float.
func bound(keyword string, value jsontext.Value) (*float64, error) {
	if value == nil {
		return nil, nil
	}
	n, err := strconv.ParseFloat(string(value), 64)
	if written, ok := exact(string(value)); err != nil || !ok || compare(written, n) != 0 {
		return nil, problem("%s must be a number of at most 15 significant digits.", keyword)
	}
	return &n, nil
}

// fitNumber gives a number with its own digits. A whole number loses a point or an exponent, which programs don't expect there.
func (f Field) fitNumber(value json.RawMessage) (json.RawMessage, error) {
	n, ok := exact(string(value))
	switch {
	case !ok:
		return nil, problem("This number is too long. Give at most %d digits.", maxDigits)
	case f.Type == Integer && !n.IsInt(), f.Min != nil && compare(n, *f.Min) < 0, f.Max != nil && compare(n, *f.Max) > 0:
		return nil, f.unfit()
	case f.Type == Integer:
		return json.RawMessage(n.Num().String()), nil
	}
	return value, nil
}

// readNumber also takes +5, .5, 5. and 007.
func (f Field) readNumber(text string) (json.RawMessage, error) {
	if strings.Contains(text, ",") {
		return nil, problem("A comma could mean thousands or decimals. Write it like 1000 or 1.5.")
	}
	sign := ""
	switch text = strings.Replace(text, "−", "-", 1); text[0] {
	case '-':
		sign, text = "-", text[1:]
	case '+':
		text = text[1:]
	}
	if !strings.ContainsAny(text, "0123456789") || !strings.ContainsAny(text[:1], "0123456789.") {
		return nil, f.unfit()
	}
	if text = strings.TrimLeft(text, "0"); text == "" || text[0] < '1' || text[0] > '9' {
		text = "0" + text
	}
	if strings.Count(text, ".") == 1 {
		text = strings.TrimSuffix(text, ".")
	}
	if !jsontext.Value(sign + text).IsValid() {
		return nil, f.unfit()
	}
	return json.RawMessage(sign + text), nil
}
