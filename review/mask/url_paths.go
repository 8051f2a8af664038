package mask

import "strings"

// pathTokens masks the segments of an address that are credentials in themselves. Most random
// segments name a commit, a document or a record, so the host or an earlier segment has to say so.
func (s *scan) pathTokens(host string, start int) {
	end := start
	for (nameByte(s.at(end)) || oneOf(s.at(end), "/@:=~%")) && !strings.HasPrefix(s.text[end:], "://") {
		end++
	}
	host, path := strings.ToLower(host), strings.TrimRight(s.text[start:end], "./:")
	label, _, _ := strings.Cut(host, ".")
	known := tokenHost(host) || strings.HasPrefix(path, "/app/live_") || among(host, "discord.com discordapp.com") && strings.Contains(path, "/webhooks/")
	first, last := start+len("/"), start+strings.LastIndexByte(path, '/')+1
	hook, previous := saysAny(label, "hook hooks webhook webhooks"), ""
	for segment := range strings.SplitSeq(path, "/") {
		id, token, _ := strings.Cut(segment, ":")
		switch {
		case strings.HasPrefix(id, "bot") && numberLike(id[len("bot"):]) && unguessable(token): // Telegram's
			s.hide(start+len(id)+1, start+len(segment))
		case start == first && start != last && scrambled(segment) && random(segment) && every(segment, alphanumeric): // as package registries have it
			s.hide(start, start+len(segment))
		case known && start == last && unguessable(segment) && !numberLike(segment), start == last && len(segment) >= 6 && shortTokenPath(host, path), tokenSegment(previous, segment, hook):
			s.hide(start, start+len(segment))
		}
		hook = hook || saysAny(segment, "hook hooks webhook webhooks webhookb incomingwebhook trigger")
		previous, start = segment, start+len(segment)+1
	}
}

func unguessable(segment string) bool {
	return len(segment) >= 16 && every(segment, func(c byte) bool { return identifier(c) || oneOf(c, "-=~%") }) && !isMark(segment)
}

// tokenSegment goes by the segment before, and by whether the address is that of a webhook.
func tokenSegment(previous, segment string, hook bool) bool {
	mixed := scrambled(segment) && strings.Count(segment, "-") < 3
	if !unguessable(segment) || strings.HasPrefix(segment, "0x") || among(previous, "commit commits blob tree raw compare") || !random(segment) && !mixed {
		return false
	}
	switch version := strings.TrimPrefix(previous, "v"); {
	case classify(previous) >= secret, among(previous, "key auth reset invite verify confirm magic-link ping integration"), strings.HasPrefix(segment, "private-"):
		return true
	case hook: // An API lists its hooks by UUID.
		return !among(previous, "hooks webhooks") || strings.Count(segment, "-") != 4
	case among(previous, "tokens keys api"):
		return mixed && random(segment) && len(segment) >= 24
	case version != previous && version != "" && numberLike(version): // A record's ID would follow a noun, not /v1.
		return random(segment) && len(segment) >= 24 && (mixed || every(segment, alphanumeric))
	}
	return false
}

// shortTokenPath reports whether an address ends in a token that is too short to tell by its looks.
func shortTokenPath(host, path string) bool {
	return host == "hooks.zapier.com" || host == "api.vercel.com" && strings.Contains(path, "/integrations/deploy/")
}

// tokenHost reports whether a service takes its key as the last segment of the path.
func tokenHost(host string) bool {
	for _, domain := range [...]string{"hooks.slack.com", "webhook.office.com", "infura.io", "alchemy.com", "alchemyapi.io", "quiknode.pro", "hc-ping.com", "maker.ifttt.com"} {
		if host == domain || strings.HasSuffix(host, "."+domain) {
			return true
		}
	}
	return false
}
