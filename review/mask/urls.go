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
		host := start + strings.LastIndexByte(s.text[start:i], '@') + 1
		if host > start {
			s.credentials(start, host-1)
		}
		hostEnd := min(i, s.while(host, nameByte))
		s.keepDomain(host, hostEnd)
		s.webhook(s.text[host:hostEnd], i)
	}
}

func (s *scan) credentials(start, end int) {
	user, password, _ := strings.Cut(s.text[start:end], ":")
	if hideable(doubtful, user) && every(user, nameByte) {
		s.hide(start, start+len(user))
	}
	// In http://a.example:80@b.example, a reader should see both hosts.
	if password != "" && !strings.ContainsAny(user, ";|&") && !strings.Contains(password, "${") {
		s.pieces(secret, end-len(password), end)
	}
}

// keepDomain protects the last two labels of a host. Those before them can carry a token out.
func (s *scan) keepDomain(start, end int) {
	host := strings.TrimRight(s.text[start:end], ".")
	dot := strings.LastIndexByte(host[:max(0, strings.LastIndexByte(host, '.'))], '.')
	if host != "" {
		s.domains = append(s.domains, span{start + max(dot, 0), end})
	}
}

// webhook masks the last segment of addresses that are credentials in themselves.
func (s *scan) webhook(host string, start int) {
	host = strings.ToLower(host)
	discord := (host == "discord.com" || host == "discordapp.com") && strings.HasPrefix(s.text[start:], "/api/webhooks/")
	if !discord && host != "hooks.slack.com" && !strings.HasSuffix(host, ".webhook.office.com") {
		return
	}
	end := s.while(start, func(c byte) bool { return identifier(c) || oneOf(c, "/-@") })
	if last := start + strings.LastIndexByte(s.text[start:end], '/') + 1; end-last >= 16 {
		s.hide(last, end)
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
	path.webhook(rest[start:end], 0)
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
	fields := strings.Split(encoded, "&")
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
		if name == "key" && len(value) >= 8 && !strings.ContainsAny(value, "/.") || name == "code" && random(value) {
			kind = secret
		}
		if masked := m.field(kind, value); masked != value {
			rawValue = url.QueryEscape(masked)
		}
		fields[i] = m.text(rawName) + "=" + rawValue
	}
	return strings.Join(fields, "&")
}
