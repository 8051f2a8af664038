package mask

import (
	"net/url"
	"strings"
)

// urls finds the credentials of URLs in free text, and notes their hosts.
// Query values are found by name, like any other.
func (s *scan) urls() {
	for i := 0; ; {
		found := strings.Index(s.text[i:], "://")
		if found < 0 {
			return
		}
		start := i + found + len("://")
		i = s.while(start, func(c byte) bool { return bareByte(c) && !oneOf(c, "/?#") })
		// JDBC lists its properties after the host and the port.
		if server, properties, ok := strings.Cut(s.text[start:i], ";"); ok && hostAndPort(server) && assignment(properties) > 0 {
			i = start + len(server)
			s.keepDomain(start, s.while(start, nameByte))
			continue
		}
		host := start + strings.LastIndexByte(s.text[start:i], '@') + 1
		web := strings.HasSuffix(s.text[:start], "http://") || strings.HasSuffix(s.text[:start], "https://")
		if at, ok := s.strayAt(start, host, i, web); ok {
			host = at + 1
			i = s.while(host, func(c byte) bool { return bareByte(c) && !oneOf(c, "/?#") })
		} else if host > start {
			s.credentials(start, host-1, web)
		}
		hostEnd := min(i, s.while(host, nameByte))
		s.keepDomain(host, hostEnd)
		s.pathTokens(s.text[host:hostEnd], i)
	}
}

func hostAndPort(text string) bool {
	host, port, _ := strings.Cut(text, ":")
	return every(host, nameByte) && every(port, digit)
}

func (s *scan) credentials(start, end int, web bool) {
	user, password, _ := strings.Cut(s.text[start:end], ":")
	if (hideable(doubtful, user) || !web && password == "" && len(user) >= 12 && strong(user)) && every(user, nameByte) {
		s.hide(start, start+len(user))
	}
	// In http://a.example:80@b.example, a reader should see both hosts.
	if !strings.ContainsAny(user, ";|&") {
		s.hidePassword(end-len(password), end, !web)
	}
}

// strayAt masks a password that has a /, ?, # or bracket in it, and returns the @ that ends it. By the rules
// of URLs, the host stands from host to end. Whatever a program could take for a host and connect to stays.
func (s *scan) strayAt(start, host, end int, web bool) (int, bool) {
	near := scan{text: s.text[:min(len(s.text), start+maxValueBytes)]}
	colon := near.while(start, func(c byte) bool { return nameByte(c) || oneOf(c, "%+@${}=,") })
	if near.at(colon) != ':' || end >= len(near.text) {
		return 0, false
	}
	// An address that fills its quotes may have a space in it too.
	scheme := start - len("://")
	for nameByte(s.at(scheme - 1)) {
		scheme--
	}
	_, quoted := s.closerOf(scheme - 1)
	malformed := host == start && !hostAndPort(s.text[start:end])
	spaces := quoted && malformed && !web
	address := s.text[start:near.while(colon, func(c byte) bool { return (c > ' ' || spaces && c == ' ') && !oneOf(c, "\"'`") })]
	address, _, _ = strings.Cut(address, "://")
	at := -1
	for i := end - start; i < len(address); i++ {
		if address[i] == '@' && (address[i-1] != '/' || malformed) && (alphanumeric(near.at(start+i+1)) || oneOf(near.at(start+i+1), "[/$")) {
			if at = start + i; namesHost(s.text[at+1 : near.while(at+1, nameByte)]) {
				break
			}
		} else if address[i] == '=' && at >= 0 {
			break
		}
	}
	if at < 0 {
		return 0, false
	}
	name, port, hasPort := strings.Cut(s.text[host:end], ":")
	rest := s.text[end:at]
	wellFormed := name != "" && every(name, nameByte) && every(port, digit) && !oneOf(s.at(end), "()<>\\")
	switch {
	case !wellFormed && (!hasPort || host > colon || port == "" || !expansion(port) && !reference(port)):
		s.credentials(start, at, web)
		return at, true
	case !wellFormed, namesHost(name), strings.Contains(rest, "?") && strings.Contains(rest, "=") || strings.Contains(rest, ";") && strings.Contains(rest, "="):
		return 0, false
	case host <= colon: // ann:123/x@db, or a port and a path
		if web && !strong(s.text[colon+1:at]) || (len(port) >= 4 || web && port != "") && !passwordLike(rest) {
			return 0, false
		}
		s.credentials(start, at, web)
	case every(strings.TrimRight(name, "0123456789"), func(c byte) bool { return lower(c) || c == '-' }): // ann:p@ss/x@db, where ss may be the host
		s.credentials(start, host-1, web)
		s.hidePassword(end+1, at, !web)
	default:
		s.credentials(start, at, web)
	}
	return at, true
}

// keepDomain protects the last two labels of a host. Those before them can carry a token out.
func (s *scan) keepDomain(start, end int) {
	host := strings.TrimRight(s.text[start:end], ".")
	dot := strings.LastIndexByte(host[:max(0, strings.LastIndexByte(host, '.'))], '.')
	if host != "" {
		s.domains = append(s.domains, span{start + max(dot, 0), end})
	}
}

// url masks an address that is known to be one, so that no character in it can be an operator.
func (m masker) url(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		return m.text(address)
	}
	rest, fragment, hasFragment := strings.Cut(rest, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")
	end := strings.IndexByte(rest+"/", '/')
	start := strings.LastIndexByte(rest[:end], '@') + 1
	path := scan{text: rest[end:]}
	path.pathTokens(rest[start:end], 0)
	masked := scheme + "://" + m.user(rest[:start]) + m.host(rest[start:end]) + m.text(m.replace(path.text, path.secrets))
	if hasQuery {
		masked += "?" + m.form(query)
	}
	if hasFragment {
		masked += "#" + m.form(fragment)
	}
	return masked
}

// user masks the "USER:PASSWORD@" of a URL.
func (m masker) user(credentials string) string {
	user, password, hasPassword := strings.Cut(strings.TrimSuffix(credentials, "@"), ":")
	if hideable(doubtful, user) {
		user = m.mark(user)
	}
	if password != "" {
		password = m.mark(password)
	}
	if hasPassword {
		user += ":" + password
	}
	if credentials == "" {
		return ""
	}
	return m.host(user) + "@"
}

// host masks only tokens, and none in the domain.
func (m masker) host(host string) string {
	found := scan{text: host}
	found.tokens()
	if strings.Contains(host, ".") {
		found.keepDomain(0, len(host))
	}
	return m.replace(host, without(merge(found.secrets), found.domains))
}

// form masks a query or a form body, and leaves the spelling of all other fields alone.
func (m masker) form(encoded string) string {
	fields, label := strings.Split(encoded, "&"), m.label
	m.label = public
	labels := make([]secrecy, len(fields))
	for i, field := range fields {
		if field, err := url.QueryUnescape(field); err == nil {
			if name, value, _ := strings.Cut(field, "="); roleOf(name) == labelRole {
				labels[i] = labelSecrecy(name, value)
			}
		}
	}
	for i, field := range fields {
		rawName, rawValue, named := strings.Cut(field, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		// Some servers also split fields at a semicolon.
		if !named || nameErr != nil || valueErr != nil || strings.Contains(field, ";") {
			fields[i] = m.text(field)
			continue
		}
		kind := classify(name)
		if name == "key" && len(value) >= 8 && !strings.ContainsAny(value, "/.") && !nameInSource(value) || name == "code" && random(value) {
			kind = secret
		}
		if roleOf(name) == valueRole {
			// Fields come in pairs, so the name is the one before, unless the form starts with a value.
			beside := labels[max(0, i-1)]
			if first, _, _ := strings.Cut(fields[0], "="); roleOf(first) == valueRole {
				beside = labels[min(i+1, len(fields)-1)]
			}
			kind = max(kind, apart(max(label, beside), value))
		}
		if masked := m.field(kind, value); masked != value {
			rawValue = url.QueryEscape(masked)
		}
		fields[i] = m.text(rawName) + "=" + rawValue
	}
	return strings.Join(fields, "&")
}
