package discord

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func serve(s *Surface, body io.Reader, header http.Header) int {
	request, recorder := httptest.NewRequest(http.MethodPost, "/discord/interactions", body), httptest.NewRecorder()
	request.Header = header
	s.ServeHTTP(recorder, request)
	return recorder.Code
}

func TestTheEndpointTakesOnlyFreshSignedInteractions(t *testing.T) {
	r := newRig(t)
	gateway := r.surface()
	r.config.PublicKey = strings.ToUpper(r.fake.PublicKey()) + "\n"
	s, now := r.surface(), time.Now()
	click := []byte(`{"id":"1","type":3,"token":"t","guild_id":"5","member":{"user":{"id":"2"}},"data":{"custom_id":"c"}}`)
	huge := append(bytes.Repeat([]byte(" "), maxInteractionBytes), click...)
	nobody := []byte(`{"id":"1","type":3,"token":"t","data":{"custom_id":"c"}}`)
	for name, c := range map[string]struct {
		body   io.Reader
		header http.Header
		want   int
	}{
		"unsigned":          {bytes.NewReader(click), http.Header{}, http.StatusUnauthorized},
		"altered":           {bytes.NewReader(click), r.fake.Sign(nobody, now), http.StatusUnauthorized},
		"stale":             {bytes.NewReader(click), r.fake.Sign(click, now.Add(-6*time.Minute)), http.StatusUnauthorized},
		"from the future":   {bytes.NewReader(click), r.fake.Sign(click, now.Add(6*time.Minute)), http.StatusUnauthorized},
		"huge":              {bytes.NewReader(huge), r.fake.Sign(huge, now), http.StatusRequestEntityTooLarge},
		"huge and streamed": {io.MultiReader(bytes.NewReader(huge)), r.fake.Sign(huge, now), http.StatusUnauthorized},
		"from nobody":       {bytes.NewReader(nobody), r.fake.Sign(nobody, now), http.StatusBadRequest},
		"not JSON":          {strings.NewReader("{"), r.fake.Sign([]byte("{"), now), http.StatusBadRequest},
	} {
		same(t, name, serve(s, c.body, c.header), c.want)
	}
	same(t, "on the Gateway", serve(gateway, bytes.NewReader(click), r.fake.Sign(click, now)), http.StatusNotFound)
	same(t, "heard so far", len(r.script.heard()), 0)

	same(t, "signed", serve(s, bytes.NewReader(click), r.fake.Sign(click, now)), http.StatusOK)
	same(t, "replayed", serve(s, bytes.NewReader(click), r.fake.Sign(click, now)), http.StatusAccepted)
	same(t, "heard", len(r.script.heard()), 1)

	s.work.stop()
	same(t, "stopping", serve(s, bytes.NewReader(click), r.fake.Sign(click, now)), http.StatusServiceUnavailable)
}
