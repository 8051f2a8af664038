package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

// wantStatusReads checks that the rule for status reads lets each action pass, and that no other rule would.
func wantStatusReads(t *testing.T, actions ...action.Action) {
	t.Helper()
	wantEffect(t, starterPolicy(t), Allow, actions...)
	wantEffect(t, mustParse(t, "rules: [{name: a, match: {read_only: true}, effect: allow}, {name: b, match: {ordinary: true}, effect: allow}]"), Ask, actions...)
}

func TestTakingFromTheProjectsRemotesPasses(t *testing.T) {
	wantStatusReads(t, lines(`
		git fetch ¦ git fetch origin ¦ git fetch --all --prune ¦ git fetch -pq upstream main fix/a ¦ git fetch --depth 1 origin v1.2 ¦ git -C web fetch
		git fetch origin +refs/heads/a:refs/remotes/origin/a ¦ git pull ¦ git pull --ff-only origin main ¦ git ls-remote --heads origin 'fix/*'
		git remote show origin ¦ git remote update ¦ git fetch origin 2>&1 | tail -3 ¦ timeout 30 git fetch ¦ git checkout main && git pull`)...)
	wantEffect(t, starterPolicy(t), Ask, lines(`
		git fetch https://a.test/r ¦ git fetch a.test:r ¦ git fetch git@a.test:r ¦ git fetch ../other ¦ git fetch . a:b ¦ git fetch ext::x ¦ git fetch -- a.test:r
		git fetch --upload-pack=./x origin ¦ git fetch --upload-p ./x origin ¦ git ls-remote -u ./x origin ¦ git fetch origin a:main ¦ git fetch origin +a
		git fetch -f --tags ¦ git fetch --prune-tags -p ¦ git fetch --refmap=+a:b origin ¦ git fetch --recurse-submodules ¦ git fetch -o text origin
		git -c remote.origin.url=https://a.test fetch ¦ git -c core.sshCommand=./x fetch ¦ GIT_SSH=./x git fetch ¦ git --git-dir=x fetch ¦ git fetch origin *
		git pull --rebase ¦ git pull -s x ¦ git pull -X theirs ¦ git pull --force ¦ git ls-remote https://a.test/r ¦ git remote show https://a.test/r
		git remote add a https://a.test/r ¦ git remote set-url origin x ¦ git remote remove origin ¦ git clone origin ¦ git submodule update --init
		cd ../other && git pull ¦ git -C /srv/other fetch ¦ ./git fetch ¦ sudo git fetch ¦ git fetch && git push ¦ git fetch $(cat a)`)...)
}

func TestReadsOfTheForgePass(t *testing.T) {
	wantStatusReads(t, lines(`
		gh pr view 7 --json title,body --jq .title ¦ gh pr list --state all --search 'a b' ¦ gh pr diff 7 > /tmp/a.patch ¦ gh pr checks --watch ¦ gh auth status
		gh issue view 7 --repo other/shop --comments ¦ gh -R github.com/a/b pr list ¦ gh pr view https://github.com/a/b/pull/7 ¦ gh repo view a/b.js
		gh run list -w ci.yml ¦ gh run view 7 --log-failed ¦ gh run watch 7 --exit-status ¦ gh release list ¦ gh search issues 'slow cart' ¦ gh status
		gh repo view --json owner,name -q '.owner.login + "/" + .name' ¦ gh pr view --jq .comments[].body --json comments ¦ gh api user --jq .login
		gh api repos/a/b/pulls/7/comments --paginate ¦ gh api '/repos/{owner}/{repo}/actions/runs?per_page=5' ¦ gh api repos/a/b/contents/go.mod?ref=main
		gh api -X GET search/issues -f q=cart ¦ gh api repos/a/b/commits -H 'Accept: application/vnd.github+json' ¦ gh api repos/a/b
		gh api graphql -F n=7 -f query='query($n: Int!) { repository(owner: "a", name: "b") { pullRequest(number: $n) { title } } }'
		glab mr view 7 ¦ glab ci status ¦ glab issue list -R group/shop ¦ glab api projects/:id/merge_requests/7/notes`)...)
	wantEffect(t, starterPolicy(t), Ask, lines(`
		gh pr create --fill ¦ gh pr merge 7 ¦ gh pr checkout 7 ¦ gh pr comment 7 -b view ¦ gh run rerun 7 ¦ gh run download 7 ¦ gh workflow run a ¦ gh view
		gh pr view 7 --web ¦ gh pr view -w ¦ gh run view 7 -w ¦ gh variable list ¦ gh variable get A ¦ gh gist view 7 ¦ gh ssh-key list ¦ gh repo deploy-key list
		gh pr list -R a.test/a/b ¦ gh pr list -Ra.test/a/b ¦ gh pr list --repo=a.test/a/b ¦ gh -R a.test/a/b pr list ¦ gh pr view -cR git@a.test:a/b
		gh repo view a.test/a/b ¦ gh pr view https://a.test/a/b/pull/7 ¦ gh pr view https://github.com.a.test/a/b/pull/7 ¦ GH_HOST=a.test gh pr list
		gh auth status --hostname a.test ¦ gh api --hostname a.test user ¦ gh api https://a.test/repos/a/b ¦ gh search code password ¦ gh pr view * ¦ gh pr diff > .git/hooks/a
		gh api repos/a/b/issues -f title=a ¦ gh api -X POST repos/a/b/forks ¦ gh api -XPUT repos/a/b/pulls/7/merge ¦ gh api -X GET -X PATCH repos/a/b
		gh api repos/a/b/issues --input a.json ¦ gh api -X GET search/issues -F q=@notes.txt ¦ gh api repos/a/b -H 'X-HTTP-Method-Override: DELETE'
		gh api repos/a/b/actions/secrets ¦ gh api repos/a/b/actions/variables ¦ gh api repos/a/b/hooks ¦ gh api repos/a/b/keys ¦ gh api user/emails
		gh api repos/a/b/secret-scanning/alerts ¦ gh api repos/a/b/pulls/../hooks ¦ gh api repos/a/b/pulls/%2e%2e/hooks ¦ gh api orgs/a/audit-log
		gh api repos/a/b/environments/a/variables ¦ gh api graphql -f query='mutation { addStar(input: {}) { clientMutationId } }' ¦ gh api graphql -F query=@q
		gh api graphql -f query='{ repository(owner: "a", name: "b") { tempCloneToken } }' ¦ gh api graphql --input - ¦ gh api repos/a/b --verbose
		glab variable list ¦ glab api projects/7 ¦ glab api projects/7/variables ¦ glab api projects/7/pipelines/1/variables ¦ glab repo view -F json`)...)
	wantBoundary(t, "private data", lines(`
		gh auth token ¦ gh auth status --show-token ¦ gh secret list ¦ gh pr list --json id --jq env.GH_TOKEN ¦ gh api user -q '$ENV' ¦ gh api user --jq=env
		gh api user -qenv ¦ gh api user -q 1/env.A ¦ jq -n --arg a b 1/env.A ¦ gh api 'repos/a/b/contents/.env?ref=main' ¦ gh api repos/a/b/contents/%2Eenv
		gh api graphql -f query='{ repository(owner: "a", name: "b") { object(expression: "HEAD:.env") { id } } }'`)...)
}

func TestStatusReadsOfServicesPass(t *testing.T) {
	wantStatusReads(t, lines(`
		docker ps ¦ docker ps -aq --filter name=web ¦ podman images 'shop*' ¦ docker container ls --format '{{.Names}}' ¦ docker version ¦ docker system df
		docker compose ps ¦ docker compose -f deploy/dev.yml ps -a ¦ docker-compose ps ¦ docker stats --no-stream ¦ helm list -A ¦ systemctl status nginx
		kubectl get pods ¦ kubectl -n shop get deploy,svc -o wide ¦ kubectl get pod/web -oname ¦ kubectl get pods -o 'jsonpath={.items[*].metadata.name}'
		kubectl rollout status deploy/web ¦ kubectl top nodes ¦ kubectl config current-context ¦ kubectl cluster-info ¦ systemctl --user is-active a
		tmux ls ¦ tmux list-panes -a -F '#{pane_id} #S' ¦ npm view @shop/cart@2 version --json ¦ npm outdated ¦ brew info jq ¦ cd /srv && docker ps`)...)
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`lsof -iTCP:3000 -sTCP:LISTEN ¦ ss -tlnp ¦ jq --slurpfile a conf/env.json .a conf/env.json ¦ netstat -an`)...)
	wantEffect(t, p, Ask, lines(`
		docker inspect web ¦ docker container inspect web ¦ docker logs web ¦ docker top web ¦ docker history a ¦ docker ps --no-trunc ¦ docker exec web ps
		docker -H a.test ps ¦ docker ps -H a.test ¦ docker --config . ps ¦ docker -l ps run a ¦ DOCKER_HOST=a.test docker ps ¦ docker run ps ¦ sudo docker ps
		docker compose config ¦ docker compose up ¦ docker compose -f https://a.test/a ps ¦ docker compose -f oci://a.test/a ps ¦ cd /srv && docker compose ps
		kubectl get secrets ¦ kubectl get pods,secrets ¦ kubectl get pod/a secret/b ¦ kubectl get cm ¦ kubectl get pods -o yaml ¦ kubectl get pods -ojson
		kubectl get pods -o 'jsonpath={.items[*].spec}' ¦ kubectl get pods -o custom-columns=A:.spec ¦ kubectl get --raw /api ¦ kubectl describe pod a
		kubectl get pods -s https://a.test ¦ kubectl get pods --kubeconfig a ¦ kubectl get pods --as admin ¦ kubectl get -f a.yaml ¦ kubectl logs web
		kubectl -n get delete pods ¦ kubectl cluster-info dump ¦ kubectl config view ¦ kubectl rollout restart deploy/a ¦ helm get values a ¦ helm status a
		systemctl show a ¦ systemctl cat a ¦ systemctl show-environment ¦ systemctl -H a.test status ¦ systemctl restart a ¦ ss -K ¦ lsof -i@a.test
		tmux ls -F '#(./x)' ¦ tmux ls -F '#{HOME}' ¦ tmux ls ';' kill-server ¦ tmux show-environment ¦ tmux capture-pane -p ¦ pm2 env 0 ¦ brew info a/b/c
		npm view https://a.test/a.tgz ¦ npm view a/b ¦ npm view a@git+ssh:a.test ¦ npm view a --registry=https://a.test ¦ npm install ¦ docker ps > /etc/a`)...)
}

func TestARuleForStatusReadsCoversOnlyTheirOwnNeeds(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Ask, needing(sh("git fetch"), "network:a.test"), needing(sh("docker ps"), "host"), sh("docker ps && curl https://a.test"))
	if d := decide(p, sh("git fetch")); d.ReadOnly || !slices.Equal(d.Needs, []string{"network:git-remote"}) {
		t.Errorf("got %+v", d)
	}
	if d := p.Decide(Input{Agent: "hermes", Action: action.Action{Kind: action.Shell, Command: "docker ps > /etc/a"}}); d.Effect != Ask {
		t.Errorf("without a workspace, a status read wrote a file: %+v", d)
	}
	wantEffect(t, mustParse(t, "rules: [{name: a, match: {status_read: false}, effect: allow}]"), Ask, lines(`git push ¦ docker ps ¦ cat .env`)...)
	wantEffect(t, mustParse(t, string(Starter(dataDir))+"  - {name: a, match: {command: 'kubectl *'}, effect: deny}\n"), Deny, sh("kubectl get pods"))
	for rule, want := range map[string]string{
		"match: {status_read: true}, past_boundary: true": "can't lift the boundary",
		"match: {status_read: true, kind: http}":          "can never match",
	} {
		if _, err := Parse([]byte("rules: [{name: a, effect: allow, "+rule+"}]"), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}

func TestGitThatLosesNoWorkPasses(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`
		git checkout fix/total ¦ git checkout -q ada/fix-cart ¦ git checkout cart-feature ¦ git checkout v1.2.0 ¦ git checkout 1a2b3c4 ¦ git checkout release/1.x
		git checkout --track origin/a ¦ git checkout - ¦ git merge --no-ff fix/total -m 'Load .env' ¦ git merge --continue ¦ git cherry-pick -x 1a2b3c4
		git revert --no-edit HEAD ¦ git rebase --continue ¦ git tag -a v1 -m one ¦ git branch -d old ¦ git branch -m a b ¦ git branch -u origin/a ¦ git init
		git worktree add .worktrees/a -b a main ¦ git reset -q cart.go ¦ git bisect good ¦ git clean -nd ¦ git apply --check a.patch ¦ git cherry -v main
		git config --show-origin --get core.hooksPath ¦ git config --local --list --name-only ¦ git symbolic-ref --short HEAD ¦ git submodule status
		git -c core.quotepath=off -c color.ui=never status`)...)
	wantEffect(t, p, Ask, lines(`
		git checkout Makefile ¦ git checkout src ¦ git checkout src/new-cart ¦ git checkout fix/a.go ¦ git checkout package-lock.json ¦ git checkout fix/
		git checkout .gitignore ¦ git checkout 'fix/*' ¦ git checkout -p fix/a ¦ git checkout --ours new-cart ¦ git checkout fix/../src ¦ git checkout :/
		git merge --abort ¦ git merge -s x a ¦ git merge -X theirs a ¦ git merge * ¦ git cherry-pick --skip ¦ git rebase --skip ¦ git bisect run ./x
		git worktree add ../a ¦ git worktree add -B main a ¦ git worktree add .git/a ¦ git worktree remove a ¦ git init --template=a ¦ git init /srv/a
		git apply a.patch ¦ git apply --check --apply a.patch ¦ git symbolic-ref HEAD refs/heads/a ¦ git symbolic-ref -d HEAD ¦ git branch -dr origin/a
		git config --local a.b c ¦ git config --unset a.b ¦ git config a.b --get ¦ git config --get -e ¦ git config set a.b c ¦ git config a.*
		git config --global --list ¦ git config list --global ¦ git config --get-regexp .
		git -c core.pager=./x log ¦ git -c core.hooksPath=a commit ¦ cd /srv/a && git merge a`)...)
	wantBoundary(t, "destructive", lines(`
		git checkout . ¦ git checkout -- fix/a ¦ git checkout main new-cart ¦ git checkout -f fix/a ¦ git checkout -B a ¦ git restore a ¦ git reset --hard
		git branch -D a ¦ git branch -d -f a ¦ git branch -M a ¦ git tag -d v1 ¦ git tag -f v1 ¦ git clean -d ¦ git clean -nf ¦ git clean -e -n -f
		git stash drop ¦ git stash clear ¦ git worktree add -f a ¦ git rebase main ¦ git reset -q HEAD~1`)...)
}

func TestTaskRunnersAreAsOrdinaryAsTheirTasks(t *testing.T) {
	p := starterPolicy(t)
	wantEffect(t, p, Allow, lines(`
		mise run test ./cart/... ¦ mise run fmt ::: lint ¦ mise lint ¦ mise tasks ¦ just test cart/a_test.go ¦ just --list ¦ task test -- -run 'A|B' ¦ make help
		make test V=1 ¦ turbo run build lint --filter=web ¦ npx turbo test ¦ nx test web ¦ pnpm nx run-many -t lint test ¦ nx run web:build ¦ moon run :test
		tox ¦ tox -e py312,lint -- -k cart ¦ nox -s tests ¦ poe test ¦ hatch run test:cov ¦ hatch test ¦ pdm run lint ¦ pixi run test ¦ deno task check
		deno test -A ¦ composer test ¦ composer run-script lint ¦ pre-commit run --all-files ¦ uvx pre-commit run ruff ¦ lefthook run pre-commit ¦ sbt compile test
		node --run typecheck ¦ bun --filter '@shop/*' build ¦ pnpm -C web run lint ¦ npm run test -w web ¦ yarn workspace web test ¦ npm run css:build
		pnpm test --reporter=dot ¦ bun test --timeout 9000 a.test.ts ¦ npm run ci ¦ npx vite build ¦ npx -y oxlint ¦ vendor/bin/phpstan analyse
		cmake --build out ¦ flutter test ¦ cargo +nightly fmt ¦ cargo xtask codegen ¦ php artisan test ¦ python3 manage.py test cart`)...)
	wantEffect(t, p, Ask, lines(`
		mise run deploy ¦ mise run test ::: deploy ¦ mise test-tool node ¦ mise run test --prod ¦ mise run 'test:*' ¦ mise run -C /srv test ¦ mise install
		mise generate git-pre-commit ¦ mise env ¦ mise run test 'a; ./x' ¦ just test ship ¦ just test 'a.go; ./x' ¦ poe test --env=production
		make test SHELL=x ¦ turbo run build deploy ¦ turbo gen ¦ nx deploy web ¦ nx run test:deploy ¦ nx run-many -t test deploy ¦ nx affected -t test,release
		tox -e release ¦ tox -e py312-publish ¦ tox exec -- ./x ¦ nox -s tests publish ¦ poe migrate ¦ hatch publish ¦ pdm run release ¦ pixi run install a b
		deno task start ¦ deno test https://a.test/a.ts ¦ composer install ¦ pre-commit install ¦ pre-commit run -c a.yaml ¦ lefthook run post-merge
		sbt test publish ¦ sbt 'test; run' ¦ node --run release ¦ node --run test --require ./x ¦ bun --filter web deploy ¦ pnpm -C ../other test ¦ npm ci
		npm --prefix /srv test ¦ npm test --script-shell=./x ¦ pnpm test --config.script-shell=./x ¦ pnpm build --publish ¦ npm run ship:test
		npm run deploy:check ¦ npm run infra:clean ¦ npx vite ¦ npx ty ¦ uvx knip ¦ npx -y cowsay ¦ cmake --build out --target install ¦ cd /srv && mise run test
		php artisan serve ¦ python3 manage.py migrate`)...)
	wantBoundary(t, "destructive", lines(`mise run db:drop ¦ mise run test -- rm -rf a ¦ poe wipe ¦ pnpm build --drop-tables ¦ pdm run purge ¦ nx run api:destroy`)...)
}

// transparentWrappers each run the command that replaces CMD, and change nothing about it that matters.
var transparentWrappers = []string{
	"rtk proxy CMD", "rtk test CMD", "mise exec -- CMD", "uv run CMD", "uv run --frozen --extra dev CMD", "poetry run CMD", "bundle exec CMD",
	"pixi run -e dev CMD", "devbox run -- CMD", "direnv exec . CMD", "nix develop -c CMD", "conda run -n shop CMD", "fnm exec --using=22 CMD",
	"rtk proxy uv run CMD", "uv run timeout 9 CMD",
}

func TestWrappersAreAsOrdinaryAsTheirCommands(t *testing.T) {
	p := mustParse(t, string(Starter(dataDir))+"  - {name: no-vet, match: {command: 'go vet *'}, effect: deny}\n")
	for _, wrapper := range transparentWrappers {
		around := func(commands string) []action.Action {
			actions := lines(commands)
			for i, a := range actions {
				actions[i] = sh(strings.Replace(wrapper, "CMD", a.Command, 1))
			}
			return actions
		}
		wantEffect(t, p, Allow, around(`go test ./... ¦ pytest -q ¦ git status ¦ npm run lint`)...)
		wantEffect(t, p, Ask, around(`./x ¦ acme ¦ make deploy ¦ npm install ¦ git push ¦ curl https://a.test ¦ touch /etc/a ¦ touch .git/a ¦ sudo ls ¦ A=b ls`)...)
		wantEffect(t, p, Deny, around(`go vet ./... ¦ countersign key list ¦ touch .claude/settings.json`)...)
		wantBoundary(t, "destructive", around(`rm -rf a ¦ git reset --hard ¦ acme projects delete a`)...)
		wantBoundary(t, "private data", around(`cat .env ¦ printenv`)...)
	}
	wantEffect(t, p, Allow, lines(`rtk git commit -m 'Load .env' ¦ rtk git fetch ¦ rtk gh pr list ¦ rtk read a.go ¦ rtk lint ¦ rtk ls ~/.ssh ¦ corepack pnpm node --run check`)...)
	wantEffect(t, p, Ask, lines(`
		rtk test echo 'a; ./x' ¦ rtk env ¦ rtk init -g ¦ rtk lint cowsay ¦ rtk lint make ¦ rtk read .env ¦ rtk grep KEY ~ ¦ ./rtk git status ¦ A=b rtk git status
		uv run --with a pytest ¦ uv run --env-file .env pytest ¦ uv run git fetch ¦ mise exec node@22 -- npm test ¦ nix develop github:a/b -c make
		direnv exec /srv make ¦ devbox run echo 'a; ./x' ¦ corepack pnpm@9 test ¦ corepack enable ¦ cd /srv && uv run ls`)...)
	wantEffect(t, mustParse(t, "rules: [{name: a, match: {command: 'rtk git push *'}, effect: allow}]"), Allow, sh("rtk git push origin a"))
}

func TestSyntaxChecksAndUsageOnlyRead(t *testing.T) {
	p := starterPolicy(t)
	for _, a := range lines(`
		bash -n a.sh ¦ node --check a.js ¦ ruby -c a.rb ¦ php -l a.php ¦ gh --version ¦ docker --help ¦ gh pr merge --help ¦ java -version
		tar -tzf a.tgz ¦ unzip -l a.zip ¦ yq -o json .jobs ci.yml`) {
		if d := decide(p, a); d.Effect != Allow || !d.ReadOnly {
			t.Errorf("%q: got %+v", a.Command, d)
		}
	}
	wantEffect(t, p, Ask, lines(`
		bash -n +n a.sh ¦ bash -n -i a.sh ¦ bash a.sh -n ¦ bash -n .env ¦ node --check -r ./x a.js ¦ perl -c a.pl ¦ ./gh --version
		docker run a --help ¦ uv run acme deploy --help ¦ gh pr create --title --help ¦ yarn ship --help ¦ make ship --help ¦ gh ship --help
		tar -xzf a.tgz ¦ tar -tf a.test:a.tar ¦ yq -i .a=1 ci.yml ¦ yq -s .a ci.yml ¦ yq -n env ¦ yq 'load("a")' ¦ yq secrets.yaml`)...)
}

func TestASandboxMakesNoRiskyTaskOrdinary(t *testing.T) {
	p := starterPolicy(t)
	for line, want := range map[string]Effect{"mise run storybook": Allow, "mise run deploy": Ask, "turbo release": Ask, "nx run web:publish": Ask} {
		if d := p.Decide(Input{Agent: "hermes", Workspace: workspace, Action: sh(line), Sandboxed: true}); d.Effect != want {
			t.Errorf("%q: got %s, want %s", line, d.Effect, want)
		}
	}
}

func TestAnUnknownProgramsUsageIsOrdinaryIfItsWordsAreHarmless(t *testing.T) {
	p := starterPolicy(t)
	for _, a := range lines(`acme --help ¦ acme --version ¦ acme tickets list --help | head -40`) {
		if d := decide(p, a); d.Effect != Allow || d.ReadOnly {
			t.Errorf("%q: got %+v", a.Command, d)
		}
	}
	wantEffect(t, p, Ask, lines(`
		acme ¦ acme list --version ¦ acme --help list ¦ acme --title --help ¦ acme projects delete --help ¦ acme auth token --help ¦ acme deploy --help
		wipe-all --help ¦ ship-it --help ¦ ./acme --help ¦ acme.sh --help ¦ acme run other --help ¦ acme ./x --help ¦ acme git gc --help ¦ pnpx acme --help
		npx acme --help ¦ just storybook --help ¦ mise storybook --help ¦ reboot --help ¦ cd /srv && acme --help`)...)
}
