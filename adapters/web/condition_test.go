package web

import "testing"

func TestAReviewSaysThatAConditionFailed(t *testing.T) {
	w := newWorld(t)
	w.UsePolicy("rules: [{name: big, when: action.json.amount > 5, effect: ask, reason: That is a lot of money.}]")
	w.as("Ana").get(reviewPath(w.submit(shell("make")).ReviewID)).shows(`rule "big" could not be evaluated: action.json`).lacks("a lot of money")
}
