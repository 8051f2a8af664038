package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/refuse"
)

// maxTokens is several times what the longest lists and maps of any request add up to.
const maxTokens = 50_000

// CheckShape refuses JSON with far more values than any real request has, before it is decoded. Decoding multiplies
// memory: each 3-byte `"",` becomes a 16-byte string. The values in a tool's "input" have a higher limit of their own.
// The refusal is a *refuse.Error. Any other error means that the body is not JSON.
func CheckShape(body []byte) error {
	if len(body) <= maxTokens {
		return nil
	}
	// Duplicate names are allowed here, since checking for them would keep every name in memory.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var tokens, inputTokens int
	// inputDepth is the depth of the object whose member "input" is being read, or else 0.
	for inputDepth := 0; tokens <= maxTokens && inputTokens <= action.MaxBytes; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		depth := decoder.StackDepth()
		if inputDepth > 0 {
			if inputTokens++; depth == inputDepth {
				inputDepth = 0
			}
			continue
		}
		tokens++
		if kind, count := decoder.StackIndex(depth); kind == '{' && count%2 == 1 && token.String() == "input" {
			inputDepth = depth
		}
	}
	field := strings.Join(slices.Collect(decoder.StackPointer().Parent().Tokens()), ".")
	return &refuse.Error{Code: refuse.CodeTooLarge, Detail: fmt.Sprintf("The body has too many values, at %.120q. Send shorter lists and smaller objects.", field)}
}
