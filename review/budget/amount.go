package budget

import (
	"cmp"
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// MaxDigits is how many digits an amount may have on each side of its point.
const MaxDigits = 30

// Why a text is no Amount. Each reads on from the name of the field that held it.
var (
	errNoNumber = errors.New("is no number")
	errNegative = errors.New("is negative")
	errTooLong  = errors.New("has more than " + strconv.Itoa(MaxDigits) + " digits before or after its point")
)

// Amount is an exact decimal that is not negative, in its shortest form. The empty one is zero.
type Amount string

// A bound on the exponent and the digits is a bound on the work.
var (
	number      = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][+-]?\d+)?$`)
	shortNumber = regexp.MustCompile(`^[^eE]{1,200}([eE][+-]?\d{1,3})?$`)
)

// ParseAmount reads a number as JSON writes it, with no rounding.
func ParseAmount(text string) (Amount, error) {
	if !number.MatchString(text) {
		return "", errNoNumber
	}
	if !shortNumber.MatchString(text) {
		return "", errTooLong
	}
	n, _ := new(big.Rat).SetString(text)
	amount := amountOf(n)
	whole, fraction, _ := strings.Cut(string(amount), ".")
	switch {
	case n.Sign() < 0:
		return "", errNegative
	case len(whole) > MaxDigits || len(fraction) > MaxDigits:
		return "", errTooLong
	}
	return amount, nil
}

// Count is the amount of n calls.
func Count(n int) Amount { return amountOf(big.NewRat(int64(n), 1)) }

func amountOf(n *big.Rat) Amount {
	if n.Sign() == 0 {
		return ""
	}
	places, _ := n.FloatPrec()
	return Amount(n.FloatString(places))
}

func (a Amount) rat() *big.Rat {
	n, _ := new(big.Rat).SetString(a.String())
	return n
}

func (a Amount) String() string { return cmp.Or(string(a), "0") }

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return amountOf(new(big.Rat).Add(a.rat(), b.rat())) }

func (a Amount) minus(b Amount) Amount { return amountOf(new(big.Rat).Sub(a.rat(), b.rat())) }

// Exceeds reports whether a is more than b.
func (a Amount) Exceeds(b Amount) bool { return a.rat().Cmp(b.rat()) > 0 }

// Whole reports whether the amount has no fraction.
func (a Amount) Whole() bool { return !strings.Contains(string(a), ".") }
