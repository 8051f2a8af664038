package mask_test

import (
	"testing"

	"github.com/countersign-bot/countersign/review/mask"
)

func checkTexts(t *testing.T, cases ...string) {
	t.Helper()
	each(cases, passwords, func(text, want string) { expect(t, "text", text, mask.Text(text), want) })
}

func TestSecretsInProseAndMarkdown(t *testing.T) {
	checkTexts(t,
		"**Password:** «Xk9mP2q»", "Use the password `«Xk9mP2q»` there.", "- `DB_PASSWORD`: `«Xk9mP2q»`", "The API key is «"+noise(1, 20)+"».",
		`My password is "«correct horse»".`, "Set DB_PASSWORD to «Xk9mP2q» first.", "| DB_PASSWORD | «Xk9mP2q» |", "| user | password |\n| --- | --- |\n| ann | PW¤ |",
		"It's this:\n```\ndefine('DB_PASSWORD', 'PW¤');\n```", "The users' file:\n```\nhost=db password='«two Words9»'\n```", "Run `sqlplus ann/PW¤@shop` now?",
		"Send this:\n```json\n{\"columns\": [\"user\", \"password\"],\n \"rows\": [[\"ann\", \"PW¤\"]]}\n```", `proxy_set_header Authorization "Bearer «Xk9mP2q»";`,
		"Use Server=db;Uid=ann;Pwd=«two Words9»;Encrypt=true", "jdbc:sqlserver://db:1433;user=sa;password={«Xk9;mP2q»};encrypt=true",
	)
	checkTexts(t,
		"The password is SHA256-hashed.", "| Password | Argon2id |", "| password | string | required |", "Send the password to Ann2Lee.",
		"Keep the token in `localStorage`.", "See `GetToken`, `RefreshOAuthV2TokenAgain`, and others.", "Change password=reader_password to password=admin_password in db.py",
		"self.password = password", "let token = refresh_token2;", "password = settings.ADMIN_PASSWORD", `{"token":"0x52908400098527886e0f7030069857d2e4169ee7","amount":5}`,
	)
	expect(t, "command", "", inCommand("echo token is `Mytool2x`"), "echo token is `Mytool2x`")
}

func TestSecretsInDeclarationsElementsAndTables(t *testing.T) {
	checkFiles(t, "app.py", passwords, `password: str = "PW¤"`, `PASSWORD = """PW¤"""`, `page.get_by_label("Password").fill("PW¤")`)
	checkFiles(t, "app.go", passwords, `var password string = "PW¤"`, "const token = `PW¤`")
	checkFiles(t, "app.js", passwords, `const chosen = process.env.DB_PASSWORD || 'PW¤';`)
	checkFiles(t, "app.c", passwords, `#define WIFI_PASSWORD "PW¤"`)
	checkFiles(t, "main.tf", passwords, "resource \"kubernetes_secret\" \"db\" {\n  data = {\n    pg = \"PW¤\"\n  }\n}\nresource \"kubernetes_config_map\" \"db\" {\n  data = {\n    mode = \"Fast2024\"\n  }\n}",
		"resource \"acme_secret\" \"a\" {\n  secret_name = \"DEPLOY\"\n  plaintext_value = \"PW¤\"\n}")
	checkFiles(t, "app.xml", passwords, `<property name="db.password">PW¤</property>`, `<wsse:Password Type="Text">PW¤</wsse:Password>`, `<password><![CDATA[«a<b9X»]]></password>`)
	checkFiles(t, "app.yaml", passwords, "PG: ${DB_PASSWORD:-PW¤}", "passwords:\n  ann: «Xk9mP2q»", "api_keys:\n  - «Xk9mP2q»", "- name: API_KEY\n  value: !!str PW¤",
		"secretGenerator:\n- name: db\n  literals:\n  - pg=PW¤", "secrets:\n  - db_password\n  - api_key2", "secrets:\n  db:\n    file: ./db.txt")
	checkFiles(t, "users.csv", passwords, "name,password\nann,PW¤\nbob,PW¤", "name,value\nDB_PASSWORD,«Xk9mP2q»")
	checkTexts(t,
		`{"headers":[["Authorization","Bearer PW¤"]]}`, `{"columns":["user","password"],"rows":[["Ann2Lee","PW¤"]]}`, `{"auth":["ann","PW¤"]}`, `{"auth":["basic","oauth2"]}`,
		`{"env":["DB_PASSWORD=«two Words9»"]}`, `{"attribute":"userPassword","values":["PW¤"]}`, "Content-Disposition: form-data; name=\"password\"\n\nPW¤\n--x",
	)
}

func TestSecretsInMoreCommands(t *testing.T) {
	checkCommands(t, passwords,
		`psql -c "INSERT INTO users (name, password) VALUES ('Ann2Lee', 'PW¤'), ('bob', 'PW¤')"`, `curl -d 'user%5Bpassword%5D=PW¤&amount=5' x`, `echo PW¤ | psql -W shop`,
		`curl -d '{"auth":["ann","PW¤"],"amount":5}' x`, `echo " {"auth":["ann","mytool2x"]}"`,
		`run ldap://cn=admin:«Ab3/x9Zq»@dc.example.com`, `curl https://packages.example.com/«`+noise(1, 20)+`»/acme/`, `acme secrets rotate Stripe2Prod Backup2Prod`,
		`cmdkey /user:ann /pass:PW¤`, `etcdctl --user root:«Xk9mP2q» get /`, `bw unlock PW¤`, `acme login «`+noise(1, 24)+`»`, `net use Z: \\files\a «Xk9mP2q» /user:ann`,
		`curl https://api.example.com/build_hooks/«5c0ffee54f454e1350f85a3e»`, `curl https://api.example.com/v6/«5c0ffee54f454e1350f85a3e»/latest`, `run nats://«Xk9mP2qLw7Xk»@queue:4222`,
	)
	checkCommands(t, passwords,
		`passwd Admin2024`, `git log --grep password v1.2.3`, `echo 'SELECT 1' | psql -W shop`, `acme login Prod2`, `curl https://api.example.com/v1/orders/5c0ffee54f454e1350f85a3e`,
	)
}

func TestARepeatIsMaskedWithoutTheLineEndOfItsInput(t *testing.T) {
	sudo := decode(t, `{"kind":"tool","tool":"run","input":{"command":"sudo -S ls","stdin":"Xk9mP2q\n"}}`)
	expect(t, "outcome", "", mask.Beside(sudo, "Xk9mP2q is wrong"), "__MASKED__ is wrong")
}

func TestNamesWithTheLooksOfASecretStay(t *testing.T) {
	checkFiles(t, "app.go", passwords,
		"s.notifySubscribedSessions(all)", `return errors.New("bad token: "+err.Error())`, `const tokenVariable, envToken = "A", "GITHUB_TOKEN"`,
		"key := openSSHEd25519PrivateKey{", "sig = jwt.SigningMethodRS256", `user_pass = "%s:%s"`, `old := "«s.`+noise(1, 24)+`»"`,
	)
}
