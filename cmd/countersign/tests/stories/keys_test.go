package stories

import (
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func commandListsAndRevokesMyKeys(w *world) {
	ctx, dee, eli := w.Context(), w.register(identity.Person{Name: "dee"}), w.register(identity.Person{Name: "eli"})
	none := w.private(w.command(dee.id, "keys"))
	w.says(none.text, "no agent with a key", "never in chat")
	w.same("the links", none.links, w.kit.URLs().Account()+"#keys")

	key := testkit.Must(w.kit.CreateOwnKey(ctx, dee.Actor, identity.KeySpec{Agent: "scout", Harness: true, Label: "Codex on *box*"}))(w.T)
	list := w.private(w.command(dee.id, "keys"))
	w.says(list.text, "1 key of your agents", "scout", "harness key", "Codex on *box*", "never used")
	question := w.private(w.press(dee.id, list, "Revoke 1…"))
	w.says(question.text, "Revoke this key?", "scout")
	w.says(w.private(w.command(eli.id, "keys")).text, "no agent with a key")
	w.kit.OK(testkit.ErrOf(w.kit.Authenticate(ctx, key.Secret)))
	w.says(w.private(w.press(dee.id, question, "Revoke it")).text, "stopped working")
	testkit.Refused(w.T, testkit.ErrOf(w.kit.Authenticate(ctx, key.Secret)), refuse.CodeUnauthorized, "revoked")
}
