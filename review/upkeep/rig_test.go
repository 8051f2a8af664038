package upkeep_test

import (
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	askAlways   = "default: ask\n"
	otherSecret = testkit.Secret + "-and-then-another"
	month       = 30 * 24 * time.Hour
)

var operator = identity.Operator()

// on is the same people and keys on another engine.
func on(cast testkit.Cast, kit *testkit.Kit) testkit.Cast {
	cast.Kit = kit
	return cast
}
