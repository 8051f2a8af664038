package policy

import "testing"

func TestEditingInPlaceIsAnEdit(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`
		sed -i s/a/b/ a.go ¦ sed -i '' 's/a/b/g' a.go web/b.go ¦ sed -i.bak -E 's,a(b),\1,' a.go ¦ sed -i .bak 3d a.go ¦ sed --in-place '/^$/d;s|a|b|' src/*.go
		sed -Ei -e 's/a/b/' -e '/x/,/y/{s/[[:space:]]*$//;}' a.go ¦ sed -i '5a\  wrap(e)' a.go ¦ sed -i 's/a\/w/e/' web/a.go ¦ sed -i s/a/b/ /tmp/a
		sed -n -e 1p -e '/a/,+3{p;q;}' a.go ¦ perl -pi -e 's/a/b/g' a.go ¦ perl -0pi -e 's/(\w+)\(a\)$/$1 b/m; s/(?:c)/${1}d/' a.go ¦ perl -i.bak -pe 's/a//' a.go`)...)
	wantEffect(t, p, Ask, lines(`
		sed -i 's/a/b/w x' a ¦ sed -i 's/a/b/ w x' a ¦ sed -i s/a/b/e a ¦ sed -i '1e id' a ¦ sed -i '1r /etc/hosts' a ¦ sed -i -e p -e 'w x' a ¦ sed -i '1{w x' a
		sed -i 's/[/]/x/w y/' a ¦ sed -i 's/[]/]/g;s/w x/b/' a ¦ sed -i -f a.sed a ¦ sed -i 'w x' -e p a ¦ sed -i '' s* a ¦ sed -i p * ¦ sed -ni s/a/b/ a ¦ sed -i ':a;w x' a
		sed -i s/a/b/ /etc/hosts ¦ sed -i s/a/b/ ../a ¦ sed -i s/a/b/ .env ¦ sed -i s/a/b/ .git/config ¦ sed -i'../*' p a ¦ sed -i.pem p a ¦ sed -i "s/a/$B/" a
		sed -i p w/etc/hosts a ¦ sed -i p r.env a ¦ sed -i .env -e p a ¦ sed -i --follow-symlinks p a ¦ ./sed -i p a
		perl -pi -e 's/a/b/e' a ¦ perl -pi -e 's/a/@{[ exit ]}/' a ¦ perl -pi -e 's/a/${\ exit}/' a ¦ perl -pi -e 's/(?{exit})//' a ¦ perl -pi -e 's/((?{exit}))//' a
		perl -pi -e 's/a/$1[exit]/' a ¦ perl -pi -e 's/a/$ENV{A}/' a ¦ perl -pi -e 's/a/b/; exit' a ¦ perl -pi -e 's/a/b/' -e exit a ¦ perl -i -e 's/a/b/' a
		perl -Ma -pi -e 's/a/b/' a ¦ perl -pi -e 's/a/b/' 'id|' ¦ perl -pi -e 's/a/b/' /etc/hosts ¦ perl -pi -e 's/a/b/' *`)...)
	wantEffect(t, p, Deny, sh("sed -i.json p .claude/settings"), sh("perl -pi -e 's/a/b/' .codex/hooks.json"))

	edits := mustParse(t, `{default: allow, rules: [{name: frozen, match: {kind: edit, path: "api/**"}, effect: deny}]}`)
	wantEffect(t, edits, Deny, lines(`sed -i s/a/b/ api/a ¦ sed -i -f a.sed api/a ¦ perl -pi -e 's/a/b/' api/a ¦ tee api/a`)...)
	wantEffect(t, edits, Allow, sh("sed s/a/b/ api/a"))
}
