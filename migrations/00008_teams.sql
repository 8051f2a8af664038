-- What a whole company needs: pauses, budgets, private reviews and ways to join.

-- +goose Up
-- Pauses.


-- Budgets.


-- Private reviews.


-- Joining.


-- Sign-in.


-- Lists.

