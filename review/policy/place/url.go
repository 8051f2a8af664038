package place

import (
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// URLPath normalises the path of u to what the most forgiving server would make of it.
func URLPath(u *url.URL) Path {
	text := u.Path
	for range 3 {
		decoded, err := url.PathUnescape(text)
		if err != nil || decoded == text {
			break
		}
		text = decoded
	}
	text, _, _ = strings.Cut(text, "\x00")
	segments := strings.Split(strings.ReplaceAll(text, `\`, "/"), "/")
	for i, s := range segments {
		s, _, _ = strings.Cut(s, ";")
		segments[i] = strings.TrimSpace(s)
	}
	p := split(path.Clean("/" + strings.Join(segments, "/")))
	p.url = true
	p.Ambiguous = strings.TrimSuffix(p.Text, "/") != strings.TrimSuffix(u.Path, "/") ||
		strings.Contains(strings.ToLower(u.RawPath), "%2f")
	return p
}

// Host normalises a host name or address: no port, brackets or final dot, lower case, ASCII,
// and one spelling for each IP address.
func Host(name string) string {
	if addr, err := netip.ParseAddr(name); err == nil {
		return addr.Unmap().WithZone("").String()
	}
	name = (&url.URL{Host: name}).Hostname()
	if strings.ContainsFunc(name, func(r rune) bool { return r > 127 }) {
		if ascii, err := idna.Lookup.ToASCII(name); err == nil {
			name = ascii
		}
	}
	name = strings.TrimRight(strings.ToLower(name), ".")
	if addr, err := netip.ParseAddr(name); err == nil {
		return addr.Unmap().WithZone("").String()
	}
	if addr, ok := legacyIPv4(name); ok {
		return addr.String()
	}
	return name
}

// legacyIPv4 reads the decimal, octal, hexadecimal and short forms that resolvers still accept.
func legacyIPv4(name string) (netip.Addr, bool) {
	if name == "" || name[0] < '0' || name[0] > '9' || strings.Count(name, ".") > 3 {
		return netip.Addr{}, false
	}
	var value uint64
	fields := strings.Split(name, ".")
	for i, field := range fields {
		bits := 8
		if i == len(fields)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(field, 0, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		value = value<<bits | n
	}
	return netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}), true
}

// HostMatches reports whether a normalised host meets pattern: a name, "*" for any host, or
// "*.name" for every host beneath name.
func HostMatches(pattern, host string) bool {
	if suffix, ok := strings.CutPrefix(pattern, "*"); ok {
		return strings.HasSuffix(host, suffix)
	}
	return pattern == host
}
