//go:build unix

package bodyscan

import (
	"crypto/sha256"
	"encoding/json"
	"go/build"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// BenchmarkSearch reads a conversation of Go's own sources, less those with an address in them, which would end the search.
// Each baseline stands before the figures that it is for.
func BenchmarkSearch(b *testing.B) {
	var turns, small []string
	for _, name := range testkit.Must(filepath.Glob(filepath.Join(build.Default.GOROOT, "src/go/*/*.go")))(b) {
		text := string(testkit.Must(os.ReadFile(name))(b))
		if !facts.HoldsPrivateData(text) {
			turns, small = append(turns, text), append(small, string(testkit.Must(json.Marshal([]string{text}))(b)))
		}
	}
	conversation, known, random := string(testkit.Must(json.Marshal(turns))(b)), new(Memo), make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	if risks := search("POST", conversation, 32<<10, known).Risks; risks != nil {
		b.Fatal(risks)
	}
	processorTime := func() float64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return float64(usage.Utime.Nano() + usage.Stime.Nano())
	}
	measure := func(name string, size int, read func()) {
		b.Run(name, func(b *testing.B) {
			before := processorTime()
			for b.Loop() {
				read()
			}
			b.ReportMetric((processorTime()-before)/float64(b.N*size), "cpu-ms/MB")
		})
	}
	measure("baseline-json-valid", len(conversation), func() { json.Valid([]byte(conversation)) })
	measure("streamed", len(conversation), func() { _, _ = new(Fields).Write([]byte(conversation)) })
	measure("baseline-small-bodies", len(conversation), func() {
		for _, body := range small {
			facts.HoldsPrivateData(body)
		}
	})
	measure("new", len(conversation), func() { search("POST", conversation, 32<<10, new(Memo)) })
	measure("baseline-sha256", len(random), func() { sha256.Sum256(random) })
	measure("known", len(conversation), func() { search("POST", conversation, 32<<10, known) })
	measure("binary", len(random), func() { search("POST", string(random), 32<<10, known) })
}
