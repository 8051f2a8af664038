package mask

import (
	"regexp"
	"strings"
	"sync"
)

var (
	accountStatement = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(create|alter) (user|role|login) `) })
	passwordFor      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i) for \S+ *= *(password\()?`) })
)

// sqlPassword returns where a password starts after the PASSWORD or the BY of an SQL statement.
func (s *scan) sqlPassword(start, end int) (int, bool) {
	before := s.text[max(0, start-len("identified ")):start]
	switch {
	case strings.EqualFold(before, "identified "):
		return end + 1, quote(s.at(end+1)) || passwordLike(s.scalar(end+1))
	case strings.HasSuffix(strings.ToLower(before), "set "):
		if clause := passwordFor().FindString(s.text[end:min(len(s.text), end+maxNameBytes)]); clause != "" {
			return end + len(clause), quote(s.at(end + len(clause)))
		}
	}
	return end + 1, s.at(end+1) == '\'' && accountStatement().MatchString(s.commandBefore(start))
}
