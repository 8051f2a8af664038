package bodyscan

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

const (
	// maxText is how much is kept of a string that is no query. No name or deed is as long.
	maxText = 1 << 10
	// A query is searched in pieces of this size, which overlap by maxText.
	queryPiece = 64 << 10
	// maxNames bounds the keys of all open objects. With more, a repeated one can't be ruled out.
	maxNames = 100_000
)

var nameSeed = maphash.MakeSeed()

// Fields finds the risks in a body's JSON fields, and is quick enough to run beside a stream. A risk is known
// before the write that ends its field returns. The zero value is ready for use.
type Fields struct {
	// NamesCall, if set, says whether a member makes a JSON-RPC message a call that the caller looks out for.
	NamesCall func(name, text string) bool

	risks []action.Risk
	call  bool
	id    jsontext.Value

	// over says that no later byte can matter, and broken that there was a syntax error.
	begun, over, broken bool
	expected            expectation
	open                []container
	// tooDeep counts the open containers beyond those in open.
	tooDeep int
	names   int
	// nuls counts the NUL bytes in a row, until the JSON begins.
	nuls int

	inString, inKey       bool
	text, escape, literal []byte
	// halfPair is a UTF-16 surrogate that waits for its other half.
	halfPair rune
}

// container is an open object or array.
type container struct {
	object bool
	// objects counts the objects around its strings.
	objects int
	// key is that of the present member, and query says that the key above its strings names a query.
	key   string
	query bool
	names map[uint64]struct{}
}

// Risks returns what was found so far, sorted.
func (f *Fields) Risks() []action.Risk { return f.risks }

// Over reports whether nothing more can be found, since the body is no JSON.
func (f *Fields) Over() bool { return f.over }

// WellFormed reports whether the bytes so far are a whole JSON object or array with one reading.
func (f *Fields) WellFormed() bool {
	return f.begun && len(f.open) == 0 && !f.broken && !slices.Contains(f.risks, action.RiskTwoReadings)
}

// InList reports whether the bytes so far end inside a JSON array that is the whole body.
func (f *Fields) InList() bool { return len(f.open) > 0 && !f.open[0].object && !f.broken }

// Call reports whether the body is such a call or has one in its batch, and gives the message's ID if it has one.
// A call that a message only quotes does not count.
func (f *Fields) Call() (id jsontext.Value, found bool) { return f.id, f.call }

// note passes over what follows a syntax error, since the rules read no fields in a small body that has one.
func (f *Fields) note(risk action.Risk) {
	if !f.broken {
		f.risks = with(f.risks, risk)
	}
}

func with(risks []action.Risk, risk action.Risk) []action.Risk {
	if at, found := slices.BinarySearch(risks, risk); !found && risk != "" {
		return slices.Insert(slices.Clone(risks), at, risk)
	}
	return risks
}

func (f *Fields) innermost() container {
	if len(f.open) == 0 {
		return container{}
	}
	return f.open[len(f.open)-1]
}

func (f *Fields) enter(object bool) {
	if f.expected = aValueOrEnd; object {
		f.expected = aKeyOrEnd
	}
	if len(f.open) > facts.MaxJSONDepth {
		f.note(action.RiskTwoReadings)
		f.tooDeep++
		return
	}
	c := f.innermost()
	if c.object, c.names = object, nil; object {
		c.objects++
	}
	f.open = append(f.open, c)
}

func (f *Fields) leave() {
	switch {
	case f.tooDeep > 0:
		f.tooDeep--
	case len(f.open) > 0:
		f.names -= len(f.innermost().names)
		f.open = slices.Delete(f.open, len(f.open)-1, len(f.open))
	}
}

func (f *Fields) sawSecondValue() { f.note(action.RiskTwoReadings) }

func (f *Fields) sawKey() {
	if len(f.open) == 0 {
		return
	}
	c := &f.open[len(f.open)-1]
	c.key = string(f.text)
	c.query = facts.NamesQuery(c.key)
	name := maphash.String(nameSeed, facts.FoldedKey(c.key))
	if _, repeated := c.names[name]; repeated || f.names == maxNames {
		f.note(action.RiskTwoReadings)
		return
	}
	if c.names == nil {
		c.names = map[uint64]struct{}{}
	}
	c.names[name] = struct{}{}
	f.names++
}

func (f *Fields) addText(text []byte) {
	if f.halfPair != 0 {
		f.halfPair = 0
		f.note(action.RiskTwoReadings)
	}
	if f.inKey || !f.innermost().query {
		f.text = append(f.text, text[:min(len(text), maxText-len(f.text))]...)
		return
	}
	for len(text) > 0 {
		n := min(len(text), queryPiece-len(f.text))
		if f.text, text = append(f.text, text[:n]...), text[n:]; len(f.text) == queryPiece {
			f.note(facts.FieldRisk(f.innermost().key, string(f.text), false))
			// Without their length, no run of spaces can push the start of a statement out of the overlap.
			kept := bytes.Join(bytes.Fields(append(f.text, '.')), []byte(" "))
			f.text = append(f.text[:0], kept[max(0, len(kept)-maxText):len(kept)-1]...)
		}
	}
}

func (f *Fields) sawString() {
	c := f.innermost()
	outermost := len(f.open) == 1 && c.object
	if c.query || outermost {
		f.note(facts.FieldRisk(c.key, string(f.text), outermost))
	}
	if c.objects == 1 && f.NamesCall != nil && f.NamesCall(c.key, string(f.text)) {
		f.call = true
	}
	if outermost && c.key == "id" && len(f.text) < maxLiteral {
		f.id, _ = jsontext.AppendQuote(nil, f.text) // Bad UTF-8 is replaced.
	}
}

func (f *Fields) sawLiteral() {
	if c := f.innermost(); len(f.open) == 1 && c.key == "id" && !f.broken && len(f.literal) < maxLiteral {
		f.id = slices.Clone(f.literal)
	}
}
