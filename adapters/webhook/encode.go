package webhook

import (
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
)

// EncodeReview gives the JSON that the API returns for a review, for use as a callback's payload.
func EncodeReview(engine *review.Engine, r *review.Review) ([]byte, error) {
	return marshal(wire{engine}.review(r))
}

func marshal[T any](body T) ([]byte, error) { return json.Marshal(&body, encoding()) }

// Encode writes one of the client's types as the API does.
func Encode(w io.Writer, body any) error {
	if err := json.MarshalWrite(w, body, encoding()); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n") // As suits a terminal.
	return err
}

// encoding always sends the fields that a program reads to learn the result, as null where there is none,
// so that reading one is no error in any language. In Go they are plain zero values.
var encoding = sync.OnceValue(func() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true), json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(encodeReview), json.MarshalToFunc(encodeVerdict), json.MarshalToFunc(encodeArtifact),
	)))
})

func encodeReview(out *jsontext.Encoder, r *client.Review) error {
	return json.MarshalEncode(out, struct {
		*client.Review
		Outcome       *string    `json:"outcome"`
		AnswerChoice  *string    `json:"answer_choice"`
		AnswerComment *string    `json:"answer_comment"`
		AnsweredBy    *string    `json:"answered_by"`
		AnsweredAt    *time.Time `json:"answered_at"`
		ExpiresAt     *time.Time `json:"expires_at"`
	}{r, orNull(&r.Outcome), orNull(&r.AnswerChoice), orNull(&r.AnswerComment), orNull(&r.AnsweredBy), orNull(&r.AnsweredAt), orNull(&r.ExpiresAt)})
}

func encodeVerdict(out *jsontext.Encoder, v *client.Verdict) error {
	return json.MarshalEncode(out, struct {
		*client.Verdict
		Rule     *string `json:"rule"`
		ReviewID *string `json:"review_id"`
		Permit   *string `json:"permit"`
	}{v, orNull(&v.Rule), orNull(&v.ReviewID), orNull(&v.Permit)})
}

func encodeArtifact(out *jsontext.Encoder, a *client.Artifact) error {
	return json.MarshalEncode(out, struct {
		*client.Artifact
		State *string `json:"state"`
	}{a, orNull(&a.State)})
}

func orNull[T comparable](value *T) *T {
	var zero T
	if *value == zero {
		return nil
	}
	return value
}
