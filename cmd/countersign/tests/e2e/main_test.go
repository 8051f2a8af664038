// Package e2e_test runs the built binary against real databases, real clients and the chat fakes.
package e2e_test

import (
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
