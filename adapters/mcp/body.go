package mcp

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/refuse"
)

// maxRequestBytes leaves room for an edit whose two texts are at the API's limit and heavily escaped, or for 10 MiB of attachments in base64.
const maxRequestBytes = 16 << 20

// bodyCopies is how often a body is in memory during its call: the SDK keeps two, beside the API's own.
const bodyCopies = 3

// receive reads a request's body, waits for its turn, and refuses what the SDK would build too much of.
func receive(ticket *intake.Ticket, w http.ResponseWriter, r *http.Request) (io.ReadCloser, error) {
	if r.ContentLength > maxRequestBytes {
		return nil, &http.MaxBytesError{Limit: maxRequestBytes}
	}
	ticket.Copies = bodyCopies
	body, err := io.ReadAll(http.MaxBytesReader(w, ticket.Meter(w, r, intake.TransferTime), maxRequestBytes))
	if err != nil {
		return nil, err
	}
	if err := ticket.AwaitWork(r.Context(), len(body)); err != nil {
		return nil, err
	}
	if err := intake.CheckShape(body); err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(body)), checkBatch(body)
}

// checkBatch limits the messages of a batch, which the SDK runs all at once.
func checkBatch(body []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if decoder.PeekKind() != '[' {
		return nil
	}
	_, err := decoder.ReadToken()
	for calls := 1; err == nil && decoder.PeekKind() != ']'; calls++ {
		if calls > intake.MaxReplies {
			return refusal(http.StatusRequestEntityTooLarge, client.CodeTooLarge, "A batch holds %d messages at most. Send them apart.", intake.MaxReplies)
		}
		err = decoder.SkipValue()
	}
	return err
}

// bodyProblem words an error from receive.
func bodyProblem(err error) *client.Problem {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return refusal(http.StatusRequestEntityTooLarge, client.CodeTooLarge, "The body is larger than %d MiB. Send less.", maxRequestBytes>>20)
	}
	cause, ok := errors.AsType[*refuse.Error](err)
	switch {
	case !ok:
		return refusal(http.StatusBadRequest, client.CodeInvalidJSON, "The body is not JSON, or did not arrive whole within %s.", intake.TransferTime)
	case cause.Code == refuse.CodeTooLarge:
		return refusal(http.StatusRequestEntityTooLarge, client.CodeTooLarge, "%s", cause.Detail)
	}
	problem := refusal(http.StatusTooManyRequests, string(cause.Code), "%s", cause.Detail)
	problem.RetryAfter = cause.RetryAfter
	return problem
}
