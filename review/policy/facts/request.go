package facts

import (
	"errors"
	"mime"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const (
	readMethods     wordSet = "GET HEAD OPTIONS"
	overrideHeaders wordSet = "x-http-method-override x-http-method x-method-override"
	jsonLinesTypes  wordSet = "application/x-ndjson application/ndjson application/jsonl application/x-jsonlines"
	maxHostLength           = 255
)

// requestHead reads all of a request but its body.
func (f *Facts) requestHead() (*Part, error) {
	a := f.action
	p := &Part{Kind: string(action.HTTP), Literal: true, PathsKnown: true, Fetch: true, Methods: []string{strings.ToUpper(a.Method)}}
	p.Credentials, p.WebSocket = a.Credentials, a.WebSocket
	if !p.request(a.URL) {
		return nil, errors.New("its URL names no host")
	}
	for name, value := range a.Headers {
		p.header(name, value)
	}
	return p, nil
}

func (f *Facts) readRequest() error {
	a := f.action
	p, err := f.requestHead()
	if err != nil {
		return err
	}
	if a.BodyEncoding == "" && a.Body != "" {
		f.document = readDocument(strings.TrimPrefix(a.Body, "\ufeff"))
		if f.document.ambiguous {
			p.unclearBody(a)
		}
		if a.Tool == "" { // What a tool call's arguments mean is for the rules on that tool.
			eachString("", f.document.value, p.query)
		}
		if a.Tool == "" && !isRoutineMessage(f.document.value) { // MCP's resources/unsubscribe removes nothing.
			p.deeds(f.document.value)
		}
	}
	p.largeBody(a)
	if p.finishRequest(); p.Boundary == "" && f.auditsPackages(p) {
		p.ReadOnly, p.Operations = true, nil
	}
	// A rule for reads would let the body of a GET pass unsearched.
	if p.ReadOnly {
		if p.sendsToken(a.Body); a.LargeBody.Has(action.RiskToken) || binaryHoldsToken(a) {
			p.flag(privateSent)
		}
	}
	p.ReadOnly = p.ReadOnly && !a.WebSocket
	p.usesCredentials()
	f.Parts = append(f.Parts, p)
	return nil
}

// usesCredentials makes each credential an operation, so that a grant covers only those that its card showed.
func (p *Part) usesCredentials() {
	for _, name := range p.Credentials {
		p.Operations = append(p.Operations, "credential "+name+" at "+p.Hosts[0])
	}
}

// largeBody flags what the search of a large body found, as readRequest does for a small one.
func (p *Part) largeBody(a action.Action) {
	switch b := a.LargeBody; {
	case b.Has(action.RiskTwoReadings):
		p.unclearBody(a)
	case b.Has(action.RiskDestructive):
		p.flag(deletesData)
	case b.Has(action.RiskAsksForCredential):
		p.flag(privateOutput)
	}
}

// unclearBody flags a body that is not one JSON value with one reading. No rule can allow
// that, unless it is declared as lines of JSON: those are only on the boundary, since nobody reads their fields.
func (p *Part) unclearBody(a action.Action) {
	if mediaType, _, _ := mime.ParseMediaType(a.Header("Content-Type")); jsonLinesTypes.has(mediaType) {
		p.flag(jsonLines)
		return
	}
	p.Literal = false
	p.flag(twoReadings)
}

// request adds the host and path of a URL, and reports whether it has a host.
func (p *Part) request(address string) bool {
	p.sendsToken(address)
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || len(u.Hostname()) > maxHostLength {
		return false
	}
	p.reach(place.Host(u.Host))
	p.Paths = append(p.Paths, place.URLPath(u))
	query := u.Query()
	for _, method := range query["_method"] {
		p.Methods = append(p.Methods, strings.ToUpper(method))
	}
	// Query APIs, such as those of AWS, do what Action says whatever the method.
	p.deed("action", query.Get("Action"))
	return true
}

// header notes the headers that make a request go elsewhere, or do something else, than it says.
func (p *Part) header(name, value string) {
	name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
	if !signsIn(name) {
		p.sendsToken(value)
	}
	switch {
	case name == "x-amz-target":
		p.deed("action", value[strings.LastIndexByte(value, '.')+1:])
	case OverridesMethod(name):
		p.Methods = append(p.Methods, strings.ToUpper(value))
	case name == "host":
		if host := place.Host(value[:min(len(value), maxHostLength)]); !slices.Contains(p.Hosts, host) {
			p.reach(host)
		}
	}
}

// OverridesMethod reports whether some servers take a request's method from this header. CGI and its heirs read _ as -.
func OverridesMethod(header string) bool {
	return overrideHeaders.has(strings.ReplaceAll(strings.ToLower(header), "_", "-"))
}

// query flags a field that carries a destructive query.
func (p *Part) query(key, text string) {
	if NamesQuery(key) && destroys(text) {
		p.flag(deletesData)
	}
}

// NamesQuery reports whether a JSON field of this name carries a query or code.
func NamesQuery(key string) bool {
	return wordSet("sql query queries statement statements script code cypher cql ddl mutation").has(lastWord(key))
}

// finishRequest classifies a request by its methods and paths.
func (p *Part) finishRequest() {
	p.ReadOnly = true
	for _, method := range p.Methods {
		if readMethods.has(method) {
			continue
		}
		p.ReadOnly = false
		if !wordSet("POST PUT PATCH DELETE").has(method) {
			method = exactly("method", method)
		}
		// With its host, lest a grant to write to one host and read another let both be written.
		for _, host := range p.Hosts {
			p.Operations = append(p.Operations, method+" "+host)
		}
		if method == "DELETE" {
			p.flag(deletesData)
		}
	}
	for _, u := range p.Paths {
		switch {
		case u.IsFile():
		case !p.ReadOnly:
			p.endpoint(u.Text)
		case slices.ContainsFunc(machineCredentials[:], func(part string) bool { return strings.Contains(u.Text, part) }):
			p.flag(privateOutput)
		}
	}
}

// machineCredentials are the paths at which a cloud hands a machine its credentials.
var machineCredentials = [...]string{"/meta-data/iam/security-credentials", "/v1/instance/service-accounts/", "/metadata/identity/oauth2/token"}
