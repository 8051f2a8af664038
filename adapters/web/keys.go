package web

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

const keysPath = "/settings"

// keyView is a key with the place that its forms lead back to.
type keyView struct {
	*identity.Key
	Place listing
}

type keysTab struct {
	Instance []keyView
	// Keys is a page of the named keys in force or, with ShowsRevoked, of all revoked ones.
	Keys         []keyView
	List         listing
	ShowsRevoked bool
	Revoked      int
	// Owners are offered while a name is typed, if they are few.
	Owners    []*identity.Person
	NamedKeys bool
	// Created is set on the one page that shows a new key.
	Created identity.NewKey
	URL     string
}

func showKeys(v *visit) error { return v.drawKeys(identity.NewKey{}) }

func (v *visit) drawKeys(created identity.NewKey) error {
	keys, keysErr := v.engine.Identity().Keys(v.ctx, v.actor)
	people, peopleErr := v.engine.Identity().People(v.ctx, v.actor)
	if err := cmp.Or(keysErr, peopleErr); err != nil {
		return err
	}
	t := keysTab{ShowsRevoked: v.query("tab") == "revoked", NamedKeys: v.engine.Enabled(review.FeatureNamedKeys), Created: created, URL: v.engine.URLs().Base}
	if len(people) <= maxOptions {
		t.Owners = people
	}
	var rows []row[keyView]
	place := v.place()
	for _, key := range keys {
		if key.Revoked() {
			t.Revoked++
		}
		switch {
		case !key.Revoked() && key.Agent == identity.InstanceAgent:
			t.Instance = append(t.Instance, keyView{key, place})
		case key.Revoked() == t.ShowsRevoked:
			rows = append(rows, row[keyView]{keyView{key, place}, key.Agent + " " + key.ID, []string{key.Agent, key.Owner, key.Hint}})
		}
	}
	t.Keys, t.List = browse(v, keysPath, rows)
	return showSettings(v, "keys", "Keys", keysPath, t)
}

func (v *visit) ownership() identity.Ownership {
	return identity.Ownership{Owner: strings.TrimSpace(v.posted("owner")), Service: v.posted("service") != ""}
}

func createKey(v *visit) error {
	created, err := v.engine.CreateKey(v.ctx, v.actor, identity.KeySpec{
		Agent: v.posted("agent"), Ownership: v.ownership(), Harness: v.posted("harness") != "", Replace: v.posted("replace") != "",
	})
	if err != nil {
		return v.retry(err, showKeys)
	}
	return v.drawKeys(created)
}

func revokeKey(v *visit) error {
	if err := v.engine.RevokeKey(v.ctx, v.actor, v.posted("of"), v.posted("harness-only") != ""); err != nil {
		return v.retry(err, showKeys)
	}
	return v.done(v.place().At(keysPath), "Revoked. It stopped working at once.")
}

func setKeyOwner(v *visit) error {
	a, err := v.engine.SetKeyOwner(v.ctx, v.actor, v.posted("of"), v.ownership())
	if err != nil {
		return v.retry(err, showKeys)
	}
	return v.applied(a, v.place().At(keysPath), "The owner has changed.")
}
