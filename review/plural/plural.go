// Package plural words a number with what it counts.
package plural

import "strconv"

// Count is for a noun whose plural ends in s, as in "1,200 characters".
func Count[N int | int64](n N, noun string) string { return Phrase(n, noun, noun+"s") }

// Phrase is for words that change in another way, as in "1 action that is" and "2 actions that are".
func Phrase[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits + " " + many
}
