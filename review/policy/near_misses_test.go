package policy

import (
	"strings"
	"testing"
)

func TestCheckoutOfWhatMayBeAFileAsksWithoutADisk(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`git checkout feature-x ¦ git checkout my-branch ¦ git checkout SHOP-12-cart ¦ git checkout ada/SHOP-12 ¦ git checkout release-1.2`)...)
	for _, a := range lines(`
		git checkout LICENSE-MIT ¦ git checkout my-package ¦ git checkout charts/my-app ¦ git checkout features/cart ¦ git checkout release
		git checkout Dockerfile-dev ¦ git checkout db/001-init ¦ git checkout man-page.1 ¦ git checkout docs/api ¦ git checkout scripts/fix-imports`) {
		if d := decide(p, a); d.Effect != Ask || !strings.Contains(d.Reason, "git switch") {
			t.Errorf("%q: got %s (%s)", a.Command, d.Effect, d.Reason)
		}
	}
}

func TestCheckoutOfAFileIsDestructive(t *testing.T) {
	wantBoundary(t, "destructive", lines(`git checkout a.go ¦ git checkout src/ ¦ git checkout 'src/*' ¦ for f in *; do git checkout "$f"; done`)...)
	wantEffect(t, starterPolicy(t), Allow, lines(`git checkout -b fix/a.go ¦ git checkout --track origin/next.js`)...)
}

func TestGitsOtherReadsPass(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`git fsck --full ¦ git hash-object a.go ¦ git range-diff a...b ¦ git diff-index --quiet HEAD`)...)
	wantEffect(t, p, Ask, lines(`git fsck --lost-found ¦ git hash-object -w a.go ¦ git range-diff --output=a a...b ¦ git diff-files -p`)...)
}

func TestListingsThatShowSecretsAreHeld(t *testing.T) {
	p := starterPolicy(t)
	wantBoundary(t, "private data", lines(`
		ps -p 1 e ¦ ps ax e ¦ ps eww -o command ¦ ps -u ada e ¦ ps -eo pid,environ ¦ ps -wwE ¦ ps axeo command ¦ tar -tf .env ¦ du --files0-from=.env
		find -files0-from .env ¦ tree --fromfile .env ¦ git config --get github.token --type bool ¦ git config --get http.extraheader
		git config --global --get sendemail.smtpPass`)...)
	wantEffect(t, p, Allow, lines(`ps -ef ¦ ps aux ¦ ps -C node ¦ ps -u steve ¦ ps -p 1 -o pid,etime ¦ ps axo user,etime ¦ ps aux --sort -%mem ¦ ps -eo user -o etime`)...)
	wantEffect(t, p, Deny, lines(`
		du --files0-from=.claude/settings.json ¦ tree --fromfile .claude/settings.json ¦ git add -p .claude/settings.json
		git add --pathspec-from-file=.claude/settings.json ¦ git add -f .claude/settings.local.json`)...)
}

func TestStatusReadsShowNoMoreThanStatus(t *testing.T) {
	wantStatusReads(t, lines(`kubectl get deployments.apps ¦ systemctl --no-pager -l status a`)...)
	wantEffect(t, starterPolicy(t), Ask, lines(`
		gh search code AKIA ¦ gh api search/%63ode?q=a
		gh api search/CODE ¦ gh pr view --unheard-of ¦ gh api repos/a/b/actions/artifacts/7/zip ¦ glab api projects/7/jobs/1/artifacts
		kubectl --recursive events patch a ¦ kubectl rollout --watch status undo ¦ helm -a list get values ¦ docker container -a ls stop
		kubectl -A get pods ¦ kubectl get pods.acme.test ¦ systemctl status -n 9999 a`)...)
}

func TestTasksThatOnlyStartLikeABuildAsk(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`
		make ci-lint ¦ npm run e2e ¦ just clean build ¦ bin/rails test test/a_test.rb:7 ¦ bazel test //... //cart:all ¦ mkdocs build --strict
		cmake --build out -j 4 --config Debug --target all ¦ stack test ¦ buf lint ./proto ¦ uvx ruff check`)...)
	wantEffect(t, p, Ask, lines(`
		make ci-apply ¦ make build-ship ¦ nx run web:build:promote ¦ just clean . ¦ mise run clean src ¦ nox ¦ conda run echo 'a;b' ¦ bin/rails server
		mkdocs build -d src ¦ vite build --outDir src --emptyOutDir ¦ stack build --copy-bins ¦ stack build acme ¦ meson test --wrapper ./x
		cabal build --with-compiler=./x ¦ cmake --build . -- -f a ¦ cmake --build . --target flash ¦ deno test -A npm:acme ¦ buf lint a.test/r.git
		dune build @flash ¦ rails test -e staging ¦ php artisan test --env=staging ¦ python manage.py test --settings=shop.prod
		npx -y black ¦ uvx eslint ¦ bazel test //etc/a`)...)
}

func TestUsageThatMayRunSomethingIsNoRead(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Ask, lines(`gh sync a --help ¦ cargo api --help ¦ tsx cleanup --help ¦ java Main --help ¦ sendmail ada --help ¦ pbpaste --help`)...)
	for _, a := range lines(`pytest --help ¦ bazel --version`) {
		if d := decide(p, a); d.Effect != Allow || d.ReadOnly {
			t.Errorf("%q: got %+v", a.Command, d)
		}
	}
}

func TestATemporaryFolderIsNoWayToDeleteWork(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`mv a.log /tmp/a ¦ mv /tmp/a src/b ¦ mv /tmp/a /tmp/b ¦ mv src lib ¦ mv /tmp/out .`)...)
	wantEffect(t, p, Ask, lines(`
		mv src /tmp/a ¦ mv . /tmp/a ¦ mv ../shop /tmp/a ¦ mv src/*.go /tmp/a ¦ mv -t /tmp/a src ¦ cd /tmp && mv /home/ada/shop/src a
		rm /tmp/mysql.sock ¦ echo / > /tmp/claude-1a2b-cwd ¦ cat < /dev/null > a.go`)...)
	wantBoundary(t, "", lines(`perl -pi -e 's/a/b/' '.env '`)...)
}

func TestASandboxSparesNoLookAtTheEnvironmentNorALaterRiskyTask(t *testing.T) {
	p := starterPolicy(t)
	for want, commands := range map[Effect]string{
		Allow: `while read line; do echo $line; done < a ¦ export MODE=a; ./report ¦ pnpm --filter web run storybook`,
		Ask: `echo $STRIPE_SK ¦ x=$STRIPE_SK; echo $x ¦ set -x; : ${STRIPE_SK} ¦ history ¦ readonly ¦ yarn config list
			mise run test ::: deploy ¦ turbo run build deploy ¦ pnpm --filter web run deploy`,
	} {
		for _, a := range lines(commands) {
			if d := p.Decide(Input{Agent: "hermes", Workspace: workspace, Action: a, Sandboxed: true}); d.Effect != want {
				t.Errorf("%q: got %s, want %s", a.Command, d.Effect, want)
			}
		}
	}
}

func TestRulesSeeAPythonModuleAfterAnyFlags(t *testing.T) {
	p := mustParse(t, string(Starter(dataDir))+"  - {name: a, match: {command: 'pip install *'}, effect: deny}\n")
	wantEffect(t, p, Deny, lines(`python -u -m pip install a ¦ python -mpip install a ¦ python3 -Im pip install a ¦ python -W ignore -Xutf8 -m pip install a`)...)
	wantEffect(t, p, Allow, lines(`python -u -m pytest ¦ python -mjson.tool a.json`)...)
	wantEffect(t, p, Ask, lines(`python -W a -m pytest ¦ python a.py -m pytest ¦ python -c a -m pytest ¦ python -i -m pytest ¦ python -m`)...)
}

func TestSendInputIsHarmlessOnlyInCodexsNamespace(t *testing.T) {
	wantEffect(t, starterPolicy(t), Allow, hostTool("multi_agent_v1send_input", `{"target": "a", "message": "Go on."}`))
	wantEffect(t, starterPolicy(t), Ask, hostTool("send_input", `{"text": "y"}`))
}
