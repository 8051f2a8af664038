package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/plural"
)

// Keys is a page of a person's keys or, if the control that was pressed names one, the question whether to revoke it.
// No secret goes through chat, so making a key leads to the page at address.
func Keys(keys []*identity.Key, pressed Control, address, notice string) *Card {
	turn := Control{Verb: VerbKeys, ID: noID, Version: 1, Index: pressed.Index}
	if i := slices.IndexFunc(keys, func(k *identity.Key) bool { return k.ID == pressed.ID }); i >= 0 {
		return offerRevoke(keys[i], turn)
	}
	makeOne := smallPrint(words("A key is shown only once, and never in chat. "), cmp.Or(link("Make one on your account page", address), literal(address, maxURL)))
	if len(keys) == 0 {
		return say(Neutral, strings.TrimSpace(notice+" You have no agent with a key."), makeOne)
	}
	list := book{title: line(words("%s of your agents", plural.Count(len(keys), "key"))), turn: turn}
	list.body.add(makeOne)
	for i, k := range keys {
		revoke := turn
		revoke.ID = k.ID
		list.items = append(list.items, Item{Label: append(line(bold(words("%d. ", i+1))), keyName(k)...), Note: keyUse(k), Button: revoke.button(fmt.Sprint("Revoke ", i+1, "…"))})
	}
	return list.page(pressed.Index, notice)
}

func offerRevoke(k *identity.Key, back Control) *Card {
	card := say(Warning, "Revoke this key?", paragraph(keyName(k)...), smallPrint(keyUse(k)...),
		paragraph(words("It stops working at once. With the agent's last key, its open reviews and unspent approvals end. This can't be undone.")))
	revoke := Control{Verb: VerbRevokeKey, ID: k.ID, Version: 1, Index: back.Index}.button("Revoke it")
	revoke.Style = Danger
	card.Buttons = []Button{back.button("Keep it"), revoke}
	return card
}

func keyName(k *identity.Key) Line {
	if k.Harness {
		return line(name(k.Agent), words(" · harness key"))
	}
	return line(name(k.Agent), words(" · plain key"))
}

func keyUse(k *identity.Key) Line {
	var label Line
	if k.Label != "" {
		label = line(literal(k.Label, maxPlaceListed))
	}
	if k.LastUsedAt.IsZero() {
		return dotted(label, line(words("never used")))
	}
	return dotted(label, line(words("last used "), when(k.LastUsedAt)))
}
