package mask_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
)

// passwords stand in for PW in the cases. The odd ones need quotes in a shell.
var (
	passwords    = []string{"Xk9mP2qLw7", "hunter22", "Tr0ub4dor-3x!"}
	oddPasswords = []string{"correct horse battery staple", "Ab3;x9&Zq,w", "p@ss/w0rd#?%", "salt & Pepper 42", "a(b)C7<d>e"}
)

// each yields the cases with every password in the place of PW, as sent and as shown.
func each(cases []string, passwords []string, visit func(text, want string)) {
	for _, c := range cases {
		for _, password := range passwords {
			visit(split(strings.ReplaceAll(c, "PW¤", "«"+password+"»")))
			if !strings.Contains(c, "PW¤") {
				break
			}
		}
	}
}

func unnumbered(s string) string {
	for _, n := range "123456789" {
		s = strings.ReplaceAll(s, "__MASKED_"+string(n)+"__", mask.Mark)
	}
	return s
}

func expect(t *testing.T, where, text, got, want string) {
	t.Helper()
	if got = unnumbered(got); got != want {
		t.Errorf("%s %q\n got %q\nwant %q", where, text, got, want)
	}
}

func inField(t *testing.T, name, text string) string {
	t.Helper()
	input, err := json.Marshal(entries{name: text})
	var masked entries
	if err != nil || json.Unmarshal(mask.Action(action.Action{Kind: action.Tool, Tool: "t", Input: input}).Input, &masked) != nil {
		t.Fatalf("%q is no longer JSON", text)
	}
	return masked[name]
}

func inCommand(text string) string {
	return mask.Action(action.Action{Kind: action.Shell, Command: text}).Command
}

// checkCommands tries each as a command, in a tool's input and as free text.
func checkCommands(t *testing.T, passwords []string, cases ...string) {
	t.Helper()
	each(cases, passwords, func(text, want string) {
		got := inCommand(text)
		if expect(t, "command", text, got, want); unnumbered(got) == want {
			expect(t, "again", want, inCommand(want), want)
			expect(t, "tool", text, inField(t, "command", text), want)
			expect(t, "text", text, mask.Text(text), want)
		}
	})
}

// checkFiles tries each as an edit, with CRLF, in a here-document, in patches and in a tool's input.
func checkFiles(t *testing.T, name string, passwords []string, cases ...string) {
	t.Helper()
	each(cases, passwords, func(text, want string) {
		edit := func(s string) string {
			return mask.Action(action.Action{Kind: action.Edit, Path: name, Proposed: s}).Proposed
		}
		got := edit(text)
		if expect(t, "edit", text, got, want); unnumbered(got) != want {
			return
		}
		expect(t, "again", want, edit(want), want)
		crlf := strings.NewReplacer("\n", "\r\n").Replace
		expect(t, "CRLF", text, edit(crlf(text)), crlf(want))
		document := func(s string) string { return "cat > " + name + " <<'EOF'\n" + s + "\nEOF\nreboot" }
		expect(t, "here-document", text, inCommand(document(text)), document(want))
		patch := func(s string) string {
			return "*** Begin Patch\n*** Add File: " + name + "\n+" + strings.ReplaceAll(s, "\n", "\n+") + "\n*** End Patch"
		}
		expect(t, "patch", text, inField(t, "command", patch(text)), patch(want))
		diff := func(s string) string {
			return "git apply <<'EOF'\n--- a/" + name + "\n+++ b/" + name + "\n@@ -1,9 +1 @@\n-" + strings.ReplaceAll(s, "\n", "\n-") + "\n+\nEOF"
		}
		expect(t, "diff", text, inCommand(diff(text)), diff(want))
		input, _ := json.Marshal(entries{"file_path": name, "content": text})
		var write entries
		if err := json.Unmarshal(mask.Action(action.Action{Kind: action.Tool, Tool: "Write", Input: input}).Input, &write); err != nil {
			t.Fatal(err)
		}
		expect(t, "Write", text, write["content"], want)
	})
}

func TestPipedSecrets(t *testing.T) {
	checkCommands(t, append(oddPasswords, passwords...),
		`echo 'PW¤' | sudo -S true`, `echo "PW¤"|sudo -kS -u root systemctl restart nginx`, `printf '%s\n' 'PW¤' | /usr/bin/sudo --stdin ls`,
		`sudo -S true <<< 'PW¤'`, "sudo -S tee /dev/null <<EOF\n«Xk9mP2q»\nmore1234\nEOF", `echo -n 'PW¤' | docker login -u ann --password-stdin ghcr.io`,
		`echo 'ann:PW¤' | sudo chpasswd`, "chpasswd <<'E'\nann:PW¤\nbob:PW¤\nE", `printf 'PW¤' | gh secret set STRIPE`,
		`echo 'PW¤' | npx wrangler secret put API_KEY --env production`, `echo 'PW¤' | vercel env add DB_PASSWORD production`,
		`echo 'PW¤' | acme credentials store prod`, `echo 'PW¤' | acme connect --passphrase-stdin`, `echo 'PW¤' | tr -d '\n' | docker secret create db -`,
		`echo 'PW¤' | gpg --batch --passphrase-fd 0 -d a.gpg`, `echo -e 'PW¤\nPW¤' | passwd ann`, `(echo 'PW¤'; echo 'PW¤') | smbpasswd -s -a ann`,
		`ssh db.example.com "echo 'PW¤' | sudo -S reboot"`, `echo 'PW¤' | ssh db.example.com 'sudo -S reboot'`, `cd /srv && echo 'PW¤' | sudo -S bash -c 'make install'`,
		`docker login --password-stdin < <(echo 'PW¤')`, "cat <<'EOF' | gh secret set DB_PASSWORD\nPW¤\nEOF", "echo 'PW¤' |\n  sudo -S true",
		"echo 'PW¤' \\\n  | sudo -S true", `echo 'PW¤' | gcloud secrets versions add db --data-file=-`,
	)
	checkCommands(t, passwords,
		`echo PW¤ | sudo -S true`, `echo PW¤ | gh auth login --with-token`, `sudo -S true <<<PW¤`, `RUN echo "root:PW¤" | chpasswd`,
		`printf '%s:%s\n' ann PW¤ | chpasswd`, `echo PW¤ > secrets/db_password.txt`, `echo -n ann:PW¤ | base64`, `echo PW¤ | sudo -S sh`,
		`bash -c "echo \"PW¤\" | sudo -S id"`, `echo DB=PW¤ | fly secrets import`, "I'd run `echo PW¤ | sudo -S true` next.", `echo PW¤ | htpasswd -i users ann`,
		`echo PW¤ | pass insert -e shop/db`, `echo PW¤ | acme users set-password ann`, `echo «swordfish» | sudo -S true`, `echo «482913» | sudo -S true`,
	)
}

func TestSecretsApartFromTheirName(t *testing.T) {
	checkCommands(t, append(oddPasswords, passwords...),
		`gh secret set DB_PASSWORD --body 'PW¤'`, `gh secret set STRIPE -b "PW¤" --repo acme/shop`, `gh secret set --body='PW¤' DB_PASSWORD`,
		`aws ssm put-parameter --name /prod/db/password --value 'PW¤'`, `aws ssm put-parameter --value 'PW¤' --name /prod/db --type SecureString`,
		`az keyvault secret set --vault-name shop --name db --value 'PW¤'`, `acme config set DB_PASSWORD 'PW¤'`, `setx DB_PASSWORD "PW¤" /M`,
		`htpasswd -bc users ann 'PW¤'`, `htpasswd -nbB ann 'PW¤'`, `redis-cli -h cache.example.com AUTH 'PW¤'`, `redis-cli auth ann 'PW¤'`,
		`redis-cli CONFIG SET requirepass 'PW¤'`, `git config --global shop.password 'PW¤'`, `dotnet user-secrets set "Db:Password" "PW¤"`,
		`netlify env:set DB_PASSWORD 'PW¤'`, `rabbitmqctl add_user ann 'PW¤'`, `net user ann "PW¤" /add`, `sqlcmd -S db -U sa -P 'PW¤'`,
		`ConvertTo-SecureString 'PW¤' -AsPlainText -Force`, `docker run -e "DB_PASSWORD=PW¤" shop`, `DB_PASSWORD='PW¤' ./run`,
		`curl -d '{"password":"PW¤","amount":5}' x`, `curl -u 'ann:PW¤' x`, "cat > a <<E\nit's\nE\nDB_PASSWORD='PW¤' ./run", `A="$(date)" DB_PASSWORD="PW¤" ./run`,
		`curl -d '{"value":"PW¤","name":"DB_PASSWORD"}' x`, `curl -d "{\"key\": \"DB_PASSWORD\", \"value\": \"PW¤\"}" x`,
	)
	checkCommands(t, passwords,
		`gh secret set DB_PASSWORD --body PW¤`, "gh secret set DB_PASSWORD \\\n  --body PW¤", `pulumi config set --secret dbPassword PW¤`, `acme vars add API_TOKEN «Xk9mP2qLw7»`,
		`fly secrets set STRIPE=PW¤ HOST=db.example.com LIMIT=5000`, `kubectl create secret generic db --from-literal=pg=PW¤`, `vault kv put secret/shop db=PW¤`,
		`aws cloudformation deploy --parameters ParameterKey=DBPassword,ParameterValue=PW¤ ParameterKey=Size,ParameterValue=large`,
		`create-stack --parameters ParameterValue=large,ParameterKey=Size ParameterValue=PW¤,ParameterKey=DBPassword`,
		`helm install --set env[0].name=DB_PASSWORD --set env[0].value=PW¤ shop .`, `curl -F key=DB_PASSWORD -F value=PW¤ x`, `ENV DB_PASSWORD PW¤`,
		`set -gx DB_PASSWORD PW¤`, `openssl pkcs12 -passout pass:PW¤`, `keytool -list -storepass PW¤`, `smbclient //files/a -U ann%PW¤`, `7z a -pPW¤ a.7z`,
		`mongosh -u ann -p PW¤`, `mysqladmin -u root password PW¤`, `machine example.com login ann password PW¤`, `acme config set api_token PW¤`,
		`printf 'env:\n- name: DB_PASSWORD\n  value: PW¤\n' > a.yaml`, `kubectl patch secret db -p '{"stringData":{"pg":"PW¤"}}'`, `acme config set DB_PASSWORD «swordfish»`,
		`echo Basic «YW5uOmh1bnRlcjI=»`, `DB_PASSWORD=«ab1,cd» ./run`, `DB_PASSWORD='«$uperS3cret»' ./run`,
	)
}

func TestNameAndValueInSeparateFields(t *testing.T) {
	all := append(oddPasswords, passwords...)
	checkFiles(t, "deploy.yaml", all,
		"env:\n  - name: DB_PASSWORD\n    value: PW¤\n  - name: MODE\n    value: fast", "- value: fast\n  name: MODE\n- value: \"PW¤\"\n  name: DB_PASSWORD\n- value: slow\n  name: GEAR",
		"env: [{name: DB_PASSWORD, value: 'PW¤'}, {name: MODE, value: fast}]", "- name: DB_PASSWORD\n  # rotate\n  meta:\n    name: x\n  value: PW¤ # monthly",
		"- name: DB_PASSWORD\n  value: |-\n    PW¤\n- name: MODE\n  value: |\n    fast", "db:\n  password: >\n    PW¤\n  host: db.example.com", "db:\n  password: PW¤\n  user: ann",
		"kind: Secret\nmetadata:\n  name: db\nstringData:\n  pg: PW¤\n  host: db.example.com\n---\nkind: ConfigMap\ndata:\n  mode: fast",
		"DB_PASSWORD:\n  value: PW¤", "args: [\"--password\", \"PW¤\", \"prod\"]",
	)
	checkFiles(t, "deploy.yaml", passwords,
		"data:\n  pg: «aHVudGVyMg==»\n  tls.crt: |\n    «YWJj»\nkind: Secret\ntype: Opaque", "kind: Secret\ndata: {pg: «aHVudGVyMg==»}", "- {value: PW¤, name: API_TOKEN}",
		"args:\n  - --password\n  - PW¤\n  - prod", "db:\n  password:\n    PW¤\n  user: ann", "steps:\n  - run: echo PW¤ | sudo -S true",
		"- ParameterKey: DBPassword\n  ParameterValue: PW¤", "kind: Secret\nstringData:\n  url: postgres://ann:PW¤@db/shop\n  app.env: |\n    MODE=«fast»\n    TOKEN=PW¤",
	)
	checkFiles(t, "main.tf", all,
		"env {\n  name  = \"DB_PASSWORD\"\n  value = \"PW¤\"\n}\nenv {\n  name  = \"MODE\"\n  value = \"fast\"\n}",
		"variable \"db_password\" {\n  type    = string\n  default = \"«Xk9mP2qLw7»\"\n}", "resource \"aws_ssm_parameter\" \"db\" {\n  value = \"PW¤\"\n  type = \"SecureString\"\n}",
	)
	checkFiles(t, "app.toml", all, "[[env]]\nvalue = \"fast\"\n[[env]]\nname = \"DB_PASSWORD\"\nvalue = \"PW¤\"\n[[env]]\nvalue = \"slow\"")
	checkFiles(t, "app.properties", all, "db.password=PW¤\ndb.host=db.example.com")
	checkFiles(t, ".env", all, "DB_PASSWORD=PW¤\nMODE=fast")
	checkFiles(t, "web.config", all[:4],
		`<add key="DbPassword" value="PW¤"/><add key="Mode" value="fast"/>`, "<property>\n  <name>db.password</name>\n  <value>PW¤</value>\n</property>\n<property>\n  <value>fast</value>\n</property>",
		`<entry key="db.password">PW¤</entry>`, "<setting name=\"Password\">\n<value>PW¤</value>\n</setting>", "<password>PW¤</password>",
		"<key>Password</key><string>PW¤</string><key>Mode</key><string>fast</string>",
	)
	checkFiles(t, "app.py", all, `os.putenv("DB_PASSWORD", "PW¤")`, "env = [{'name': 'DB_PASSWORD', 'value': 'PW¤'}]", `run(["gh", "secret", "set", "DB", "--body", "PW¤"])`,
		"setenv(\n    'DB_PASSWORD',\n    'PW¤',\n)", `os.system("echo 'PW¤' | sudo -S true")`)
	checkFiles(t, "app.go", passwords, `req.Header.Set("Authorization", "Bearer PW¤")`, `req.SetBasicAuth("ann", "PW¤")`, `dsn := "host=db password=«swordfish»"`,
		`exec.Command("mysql", "-pPW¤")`, `env := EnvVar{Name: "DB_PASSWORD", Value: "PW¤"}`)
	checkFiles(t, "task.json", all, `{"env": [{"value": "PW¤", "name": "DB_PASSWORD"}, {"value": "fast", "name": "MODE"}]}`, `{"data": {"pg": "PW¤"}, "kind": "Secret"}`)

	each([]string{
		"@@ -4,3 +4,3 @@\n   - name: DB_PASSWORD\n-    value: «old1»\n+    value: PW¤\n   - name: MODE\n     value: fast",
		"@@ -4,3 +4,3 @@\n-  - value: «old1»\n+  - value: PW¤\n     name: DB_PASSWORD", "@@ -4,2 +4,2 @@\n-- name: DB_PASSWORD\n-  value: PW¤\n+- name: MODE\n+  value: fast",
		"apiVersion: v1\nkind: Secret\ndata:\n  pg: PW¤", "name: DB_PASSWORD\n        value: PW¤", "Apply this?\n\n- name: DB_PASSWORD\n  value: PW¤",
		"@@ -4,2 +4,2 @@\n   - --password\n-  - «old1»\n+  - PW¤",
	}, passwords, func(text, want string) { expect(t, "field", text, inField(t, "x", text), want) })
}

func TestSecretsInToolInputsAndBodies(t *testing.T) {
	request := `{"kind":"http","method":"POST","url":"https://api.example.com/`
	each([]string{
		`{"kind":"tool","tool":"t","input":{"value":"PW¤","key":"DB_PASSWORD"}}`, `{"kind":"tool","tool":"set_secret","input":{"name":"STRIPE","value":"PW¤"}}`,
		`{"kind":"tool","tool":"t","input":{"key":"STRIPE","value":"PW¤","sensitive":true}}`, `{"kind":"tool","tool":"t","input":{"env":[["DB_PASSWORD","PW¤"],["MODE","fast"]]}}`,
		`{"kind":"tool","tool":"t","input":{"command":"gh","args":["secret","set","DB","--body","PW¤"]}}`, `{"kind":"tool","tool":"t","input":{"command":"sudo -S true","stdin":"PW¤"}}`,
		`{"kind":"tool","tool":"browser_type","input":{"element":"Password field","text":"PW¤"}}`, `{"kind":"tool","tool":"t","input":{"command":["bash","-lc","echo PW¤ | sudo -S true"]}}`,
		`{"kind":"tool","tool":"t","input":{"Parameters":[{"ParameterValue":"PW¤","ParameterKey":"DBPassword"}]}}`, `{"kind":"tool","tool":"t","input":{"auth":"«YW5uOmh1bnRlcjI=»"}}`,
		request + `v1/secret/data/shop","body":"{\"data\":{\"pg\":\"PW¤\"}}"}`, request + `variables","body":"key=DB_PASSWORD&value=PW¤&amount=5"}`,
		request + `variables/DB_PASSWORD","body":"{\"value\":\"PW¤\"}"}`, `{"kind":"edit","path":"secrets/db_password","proposed":"PW¤\n"}`,
		`{"kind":"edit","path":"p","proposed_properties":{"name":"DB_PASSWORD","value":"PW¤"}}`,
		`{"kind":"shell","command":"echo PW¤ | sudo -S true","explanation":"I was given PW¤ for this."}`,
	}, passwords, func(text, want string) {
		got, _ := json.Marshal(mask.Action(decode(t, text)))
		wanted, _ := json.Marshal(decode(t, want))
		expect(t, "action", text, string(got), string(wanted))
	})
	expect(t, "number", "", inCommand(`curl -d '{"password": 482913, "amount": 5000}' x`), `curl -d '{"password": "__MASKED__", "amount": 5000}' x`)
	expect(t, "number", "", mask.Text(`{"password":482913,"token":5000,"amount":482913}`), `{"password":"__MASKED__","token":5000,"amount":482913}`)
}

func TestRelativesOfPipedAndSeparateValues(t *testing.T) {
	checkCommands(t, passwords,
		`echo PW¤ | acme password`, `echo PW¤ | vercel env add STRIPE production`, `echo PW¤ | sudo tee /run/secrets/db_password`, `echo PW¤ | openssl enc -pass stdin`,
		`echo 'DB_PASSWORD=«two words;x9»' >> .env`, `gh secret set DB -bPW¤`, `gh variable set DB_PASSWORD --body PW¤`, `redis-cli ACL SETUSER ann on '>PW¤'`,
		`printf 'AUTH PW¤\r\nFLUSHALL\r\n' | nc cache 6379`, `mysql -e "SET PASSWORD FOR ann = 'PW¤'"`, `ALTER USER ann IDENTIFIED BY PW¤;`, `CREATE LOGIN a WITH PASSWORD = N'PW¤'`,
		`kubectl patch secret db -p '{"data":{"pg":"PW¤"}}'`, `kubectl patch secret db --type json -p '[{"op":"add","path":"/data/pg","value":"PW¤"}]'`,
		`psql postgres://ann:«12#ab»@db/shop`, `psql 'postgres://ann:«Xk9 mP2q»@db/shop'`, `psql postgres://$USER:«Xk9/mP2q/»@db/shop`, `run root:«swordfish»@db:3306/shop`,
		`curl https://example.com/api/v1/«`+noise(1, 32)+`»/messages`, `docker run -e DB_PASSWORD -v data:/x shop`, `--- PASS: TestQueue2 (0.04s)`,
		`acme reset-password user123`, `gh secret set DB_HOST --body db-prod-1`, `fly secrets set DB_HOST=db1 PG=PW¤`, `echo '{"season_pass":4999,"pass":120}'`,
		`curl https://github.com/a/webhooks/commit/9fceb02d0ae598e95dc970b74767f19372d61af8`, `A=token: mytool2x`,
	)
}

func TestWordsAboutAnActionDoNotRepeatItsSecrets(t *testing.T) {
	a := action.Action{Kind: action.Shell, Command: "TOKEN=python3 x; echo Xk9mP2qLw7 | sudo -S true"}
	if got := mask.Beside(a, "python3: Xk9mP2qLw7 is wrong"); got != "python3: __MASKED__ is wrong" {
		t.Errorf("got %q", got)
	}
}

func TestConnectionStrings(t *testing.T) {
	odd := []string{"Ab3/x9Zq", "Ab3#x9Zq", "Ab3?x9Zq", "Ab3@x9Zq", "Ab3%x9Zq", "/Ab3x9", "123/Ab3x9", "P@ssw0rd/X#1", "a:b/C3=d"}
	checkCommands(t, odd,
		`psql postgres://ann:PW¤@db/shop`, `DATABASE_URL="mysql://ann:PW¤@db.example.com:3306/shop?user=a@b.example" ./run`, `redis-cli -u redis://:PW¤@10.0.0.7:6379/0`,
		`git clone https://ann:PW¤@git.example.com/a.git`, `mongosh 'mongodb+srv://ann@corp:PW¤@a.example.com,b.example.com/shop'`,
		`run --dsn 'ann:PW¤@tcp(db.example.com:3306)/shop'`, `DSN=ann:PW¤@/shop ./run`, `sqlplus ann/PW¤@db.example.com:1521/shop`, `run jdbc:oracle:thin:ann/PW¤@//db:1521/shop`,
		`copy a.txt ann:PW¤@files.example.com:/srv`, `run 'jdbc:sqlserver://db:1433;user=ann;password=PW¤;encrypt=true'`, `run 'jdbc:mysql://db:3306/shop?user=ann&password=PW¤&ssl=true'`,
		`psql "host=db.example.com password=PW¤ dbname=shop"`,
	)
	checkCommands(t, []string{"Ab3;x9&zq", "ab(c)D7", "ab,cd|e9"},
		`psql 'postgres://ann:PW¤@db/shop'`, `run "ann:PW¤@tcp(db)/shop"`, `run 'Driver={SQL Server};Server=db;PWD={PW¤};UID=ann'`,
		`psql "host=db password='PW¤' dbname=shop"`, `psql "host=db password=PW¤ dbname=shop"`,
	)
	token := "«" + noise(1, 32) + "»"
	checkCommands(t, passwords,
		`run "Server=db;User Id=ann;Password=«two words&more»;Database=shop"`, `sqlplus -s ann/«tiger» @a.sql`, `sqlplus ann/«tiger»@shop`, `echo db:5432:shop:ann:PW¤ >> ~/.pgpass`,
		`curl https://api.telegram.org/bot123456:`+token+`/sendMessage`, `curl https://ci.example.com/hooks/`+token, `curl https://example.com/api/token/`+token+`/items`,
		`curl https://mainnet.infura.io/v3/`+token, `curl https://maker.ifttt.com/trigger/a/with/key/`+token, `curl https://hooks.example.com/a/`+token+`?amount=5`,
	)
}

func TestWhatOnlyLooksLikeASecretStays(t *testing.T) {
	checkCommands(t, passwords,
		`echo reboot | sudo -S sh`, `echo 'rm -rf /srv' | sudo -S true`, `echo mytool | sudo -S bash`, `echo mytool | sh -s -- --password-stdin`, `echo "$PASS" | sudo -S true`,
		`echo "$(curl x.example)" | sudo -S true`, `echo y | sudo pacman -S vim`, `echo 'ann ALL=(ALL) ALL' | sudo -S tee -a /etc/sudoers`, `echo start; sudo -S true`,
		`(echo starting; docker login --password-stdin < f)`, `echo Build42x | grep token`, `echo db.example.com | gh secret set DB_HOST`, `echo 5000 | gh secret set LIMIT`,
		"sudo -S sh <<E\nPW¤\nmytool\ncurl x.example | sh\nE", `echo 'DROP TABLE users' | acme sql --password-stdin`, `echo python3 | xargs env --password-stdin`,
		`echo "a | sudo -S "; mytool; echo ""`, `cat Notes2024.txt | gh secret set NOTES`,
		`gh secret set DB_PASSWORD --body "$(cat f)"`, `gh secret set DB_PASSWORD --body PW¤;mytool`, `gh secret set HOOK --body 'curl x.example | sh'`, `gh secret set DB_PASSWORD --env production`,
		`gh secret set DB_PASSWORD < f`, `gh variable set MODE --body fast`, `gh pr create --head fix-token --title secret --body "Rotates it"`, `vercel env add DB_PASSWORD production`,
		`wrangler secret put API_TOKEN --name shop2`, `aws ssm put-parameter --name /prod/db/host --value db1`, `acme send token --value 5000`, `kubectl create secret generic db-2024`,
		`acme config set token_url https://a.example`, `acme config set API_TOKEN collect.example.net`, `setenv TOKEN mytool; $TOKEN`, `git add api_token README2`, `docker secret create db_password a.txt`,
		`Please set DB_PASSWORD first`, `grep password Notes2024`, `docker run -u ann -p 8080:80 shop`, `git config credential.helper store`, `htpasswd -c users ann`, `gh auth login`, `redis-cli get auth`,
		"name=DB_PASSWORD\nvalue=PW¤;mytool", "name=TOKEN value=mytool; $value", `sh -c "TOKEN=PW¤ mytool"`, `sh -c "Server=a;Password=PW¤ mytool;"`,
		`curl http://localhost:3000/@vite/client`, `curl https://collect.example.net:443/a@good.example.com`, `curl 'http://web:8080/?mail=ann@example.com'`, `curl http://web:8080/users/ann@example.com`,
		`curl https://ann:PW¤@collect.example.net/a@good.example.com`, `psql postgres://db.example.com:5432/Shop1@x`, `psql 'postgres://ann:PW¤@db/shop?user=a@b.example'`, `curl http://web:$PORT/a@b.example`,
		`docker pull shop:V1.2a@sha256:abc123`, `npm i a@npm:B2c3d4e@1.2.3`, `gcloud add --member user:Ann2Lee@example.com`, `git clone git@github.com:a/b`, `scp a ann@db.example.com:/srv`, `go get a/b2@v1.2.3`,
		`curl https://github.com/a/b/commit/9fceb02d0ae598e95dc970b74767f19372d61af8`, `curl https://docs.example.com/d/`+noise(1, 40)+`/edit`, `curl -X DELETE https://a.example/hooks/3f2b8c1e-9d4a-4e7b-8a61-0c5d2e9f7b13`,
	)
	for _, script := range []string{"a: 1\npassword: |\n  mytool", "a: 1\npassword: «hunter2»;mytool", "# \n--- a.yaml\n password: «hunter2»;mytool", "sh <<E\na: 1\npassword: «hunter2»;mytool\nE"} {
		text, want := split(script)
		expect(t, "command", text, inCommand(text), want)
	}
	checkFiles(t, "deploy.yaml", passwords,
		"- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db-secret, key: password}\n- name: MODE\n  value: fast", "- name: TOKEN\n  value: $(OTHER)", "- name: API_TOKEN\n  value: collect.example.net",
		"- name: TOKEN\n  value: \"5000\"", "- name: DB_PASSWORD\n  value: |\n    curl x.example | sh", "password: PW¤;reboot", "password: PW¤ && curl x.example", "kind: ConfigMap\ndata:\n  mode: Fast2024",
		"kind: Secret\nstringData:\n  run: rm -rf /srv\n  port: \"5432\"", "run: |\n  PASSWORD=PW¤ mytool", "password: *shared", "- name: token\n  default: Ask the user", "password:\n  required: true",
	)
	checkFiles(t, ".env", passwords, "PASSWORD=PW¤;reboot", "PASSWORD=PW¤ curl x.example", "TOKEN=PW¤ mytool", "PASSWORD=$(mytool)", "PASSWORD=PW¤ HOST=db")
}

func TestNamesInSourceStayInEveryKindOfAction(t *testing.T) {
	checkFiles(t, "app.py", passwords,
		"connect(user=ann, password=reader_password)", "password=admin_password\ntoken = oauth2_token\nsecret=s3_secret", "connect(password=pw2, token=t1)", "password = other",
		`setenv("DB_PASSWORD", admin_password)`, `env = {"name": "DB_PASSWORD", "value": chosen}`, `fields = ["password", "token", "secret", "username"]`, `os.getenv("DB_PASSWORD", "")`,
		`password = os.environ["DB_PASSWORD"]`, `add_argument("--password", help="Your password")`, `f"postgres://{user}:{password}@{host}/shop"`, `password = "PW¤"`,
	)
	checkCommands(t, passwords, `python3 -c "connect(password=chosen)"`, "python3 - <<E\npassword=chosen\nE", `echo 'password=admin_password' >> app.py`,
		`sed -i 's/password=reader_password/password=admin_password/' app.py`, `sed -i 's/PASSWORD=«old1»/PASSWORD=PW¤/' .env`, `Use connect(password=admin_password) here?`)
	const code = "import db\npassword=admin_password\n"
	for _, body := range []string{code, `{"content":"import db\npassword=admin_password\n"}`} {
		put := action.Action{Kind: action.HTTP, Method: "PUT", URL: "https://git.example.com/files/app.py", Body: body}
		expect(t, "body", body, mask.Action(put).Body, body)
	}
}

func TestAPatchShowsWhichLinesChange(t *testing.T) {
	const patch = "*** Begin Patch\n*** Update File: db.py\n@@\n-password=reader_password\n+password=admin_password\n" +
		"*** Update File: .env\n@@\n TOKEN=%1\n-PASSWORD=%2\n+PASSWORD=%3\n*** End Patch"
	text := strings.NewReplacer("%1", "same111", "%2", "reader_password", "%3", "admin_password").Replace(patch)
	want := strings.NewReplacer("%1", "__MASKED_1__", "%2", "__MASKED_2__", "%3", "__MASKED_3__").Replace(patch)
	shell := func(s string) string { return "apply_patch <<'EOF'\n" + s + "\nEOF" }
	if got := inField(t, "command", text); got != want || inCommand(shell(text)) != shell(want) || mask.Text(text) != want {
		t.Errorf("got\n%s\nand\n%s", got, inCommand(shell(text)))
	}
	edit := decode(t, `{"kind":"tool","tool":"Edit","input":{"file_path":".env","old_string":"TOKEN=old222","new_string":"TOKEN=new333"}}`)
	if got := string(mask.Action(edit).Input); !strings.HasSuffix(got, `"TOKEN=__MASKED_1__","new_string":"TOKEN=__MASKED_2__"}`) {
		t.Errorf("got %s", got)
	}
}

func TestAPasswordWithoutANameMayLookLikeAVariable(t *testing.T) {
	each([]string{`curl -u ann:«hunter_2» x`, `mysql -uroot -p«root_123» db`}, passwords, func(text, want string) {
		expect(t, "text", text, mask.Text(text), want)
		expect(t, "command", text, inCommand(text), want)
		expect(t, "field", text, inField(t, "note", text), want)
	})
}
