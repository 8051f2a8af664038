package rpc

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/clip"
)

// maxDetailBytes is how much of a server's words is searched for secrets and put on record.
const maxDetailBytes = 2000

// resultParts is what we read of a server's result.
type resultParts struct {
	Content []jsontext.Value `json:"content"`
	IsError bool             `json:"isError"`
	Type    string           `json:"resultType"`
	Task    jsontext.Value   `json:"task"`
}

func (r resultParts) finished() bool {
	return r.Task == nil && cmp.Or(r.Type, "complete") == "complete"
}

// Outcome says how a call ended, by the server's reply to it.
func Outcome(reply Object) (failed bool, detail string) {
	var r resultParts
	switch failure := ObjectOf(reply.Get("error")); {
	case failure != nil:
		_ = Loose(failure.Get("message"), &detail) // It has failed, with or without one.
		return true, clip.Words(detail, maxDetailBytes)
	case Loose(reply.Get("result"), &r) != nil:
		return true, "The server's reply is not a tool's result."
	case r.IsError && len(r.Content) > 0:
		_ = Loose(ObjectOf(r.Content[0]).Get("text"), &detail) // It may be a picture.
	case !r.IsError && !r.finished():
		detail = "The server accepted the call, and had not finished it."
	}
	return r.IsError, clip.Words(detail, maxDetailBytes)
}
