package bench_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// BenchmarkLargeBodies has one agent send six bodies of 16 MiB with a long list of needs, all at once, and then
// six edits of a 1 MB file, while another agent makes allowed calls.
func BenchmarkLargeBodies(b *testing.B) {
	needs := `{"action":{"kind":"shell","command":"ls","needs":[` + strings.Repeat(`"",`, 16<<20/3-100) + `""]}}`
	file := strings.Repeat("a plain line of a file of one megabyte, to edit\n", 1_000_000/48)
	atEachSize(b, func(r *rig, times int) {
		ctx, key := r.b.Context(), r.key("sender")
		testkit.Must(r.person.ApplyPolicy(ctx, holdsEdits(1)))(r.b)
		sender := r.client(r.node, key)
		atOnce := func(send func(i int) error) func() {
			return func() {
				var all sync.WaitGroup
				for i := range 6 * times {
					all.Go(func() {
						if err := send(i); err != nil {
							r.b.Error(err)
						}
					})
				}
				all.Wait()
			}
		}
		defer r.bystander(r.agents(1)[0])()
		r.measure("needs", 1, atOnce(func(int) error {
			request := testkit.Must(http.NewRequestWithContext(ctx, http.MethodPost, r.node.URL+"/api/v1/actions", strings.NewReader(needs)))(r.b)
			request.Header.Set("Authorization", "Bearer "+key)
			response, err := r.http.Do(request)
			if err != nil {
				return err
			}
			if _ = response.Body.Close(); response.StatusCode/100 != 4 {
				return fmt.Errorf("the list of needs got %s", response.Status)
			}
			return nil
		}))
		r.measure("edits", 1, atOnce(func(i int) error {
			edit := client.Action{Kind: "edit", Path: fmt.Sprint("/srv/app/large", i), Current: file, Proposed: file + "one more line\n"}
			return testkit.ErrOf(sender.Act(ctx, client.ActionRequest{Action: edit}, 0))
		}))
	})
}

// bystander makes an allowed call every 50 ms until stop is called, which reports how those fared.
func (r *rig) bystander(agent *client.Client) (stop func()) {
	var calls []time.Duration
	var refused int
	stopped := make(chan struct{})
	var calling sync.WaitGroup
	calling.Go(func() {
		repeat(r.b, 1, stopped, func(int) error {
			began := time.Now()
			if _, err := agent.Act(r.b.Context(), allowedCall, 0); err != nil {
				refused++
			}
			calls = append(calls, time.Since(began))
			time.Sleep(50 * time.Millisecond)
			return nil
		})
	})
	return func() {
		close(stopped)
		calling.Wait()
		r.b.ReportMetric(milliseconds(slices.Max(calls)), "slowest-other-call-ms")
		r.b.ReportMetric(float64(refused), "other-calls-refused")
	}
}
