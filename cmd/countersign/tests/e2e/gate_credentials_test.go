package e2e_test

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/countersign-bot/countersign/adapters/gate"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// Masking would not recognise these, so only the gate keeps them out of the record.
const shopSecret, forgeSecret = "plum-orchard-lantern", "velvet-harbour-kite"

// credentialDesk has a gate with two credentials for its upstream: shop from a variable, and forge from a file.
func credentialDesk(t *testing.T, database storage.Config, serve http.Handler, programs ...string) *gateDesk {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			storagetest.Missing(t, program)
		}
	}
	d, files := &gateDesk{}, harness.New(t)
	upstream := httptest.NewTLSServer(d.noting(t, serve))
	t.Cleanup(upstream.Close)
	site := harness.On(t, database,
		"COUNTERSIGN_GATE_LISTEN=127.0.0.1:0", "COUNTERSIGN_GATE_ALLOW_PRIVATE=127.0.0.1/32", "COUNTERSIGN_GATE_WAIT=1ms", "COUNTERSIGN_LOG_LEVEL=debug",
		"SSL_CERT_FILE="+files.File("roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw}))),
		"COUNTERSIGN_GATE_CREDENTIAL_SHOP=host="+upstream.URL+" env=SHOP_KEY header=X-Api-Key", "SHOP_KEY="+shopSecret,
		"COUNTERSIGN_GATE_CREDENTIAL_FORGE=host="+upstream.URL+" agents=hermes file="+files.File("forge", "\uFEFF"+forgeSecret+"\r\n"))
	d.upstream, d.cliDesk = upstream.URL, cliDeskAt(t, site, gatePolicy+"  - {name: live, match: {websocket: true, credential: shop}, effect: ask}\n")
	d.hermes = d.hermes.With("SSL_CERT_FILE=")
	return d
}

// keptSecret checks what the agent saw, and all that the server has logged, stored or can export.
func (d *gateDesk) keptSecret(agentSaw string) {
	d.t.Helper()
	read := func(file string) string { return string(testkit.Must(os.ReadFile(file))(d.t)) }
	places, backup := map[string]string{}, filepath.Join(d.t.TempDir(), "backup")
	if file := filepath.Join(d.site.Database.Dir, "countersign.db"); d.site.Database.URL == "" {
		places["the database's file"] = read(file+"-wal") + read(file)
	}
	d.site.Run("backup", backup)
	unpacked := testkit.Must(gzip.NewReader(strings.NewReader(read(backup))))(d.t)
	places["the backup"], places["the export"] = string(testkit.Must(io.ReadAll(unpacked))(d.t)), d.site.Run("audit", "export")
	for _, record := range places {
		cliHas(d.t, record, "with the gate's credential")
	}
	d.node.Stop()
	places["the log"], places["the agent"] = d.node.Log.String(), agentSaw
	for place, text := range places {
		for _, secret := range []string{shopSecret, forgeSecret, base64.StdEncoding.EncodeToString([]byte("ab:" + forgeSecret))[4:24]} {
			if strings.Contains(text, secret) {
				d.t.Errorf("%s has %s", place, secret)
			}
		}
	}
}

func TestGateAloneAndItsUpstreamSeeACredential(t *testing.T) {
	t.Parallel()
	storagetest.Each(t, gateAloneSeesACredential)
}

func gateAloneSeesACredential(t *testing.T, database storage.Config) {
	git, _ := exec.LookPath("git")
	repositories := t.TempDir()
	forge := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + repositories, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=hermes"}}
	overrun := make(chan struct{})
	d := credentialDesk(t, database, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != forgeSecret && r.Header.Get("X-Api-Key") != shopSecret:
			w.Header().Set("WWW-Authenticate", "Basic")
			http.Error(w, "who are you?", http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/shop.git"):
			forge.ServeHTTP(w, r)
		case r.URL.Path == "/overrun": // net/http would log what follows the reply's end.
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 "+shopSecret+"\r\nContent-Length: 2\r\n\r\nok"+shopSecret)
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
			close(overrun)
		default:
			w.Header().Set("Location", "/next?key="+r.Header.Get("X-Api-Key"))
			w.WriteHeader(http.StatusSeeOther)
			_, _ = fmt.Fprintf(w, "welcome %s%s", r.Header.Get("X-Api-Key"), r.Header.Get("Authorization"))
		}
	}), "curl", "git")
	d.site.File(".gitconfig", "[user]\nname = Hermes\nemail = hermes@example.com\n[init]\ndefaultBranch = main\n")
	var saw string
	agent := func(script string) string {
		got := d.hermes.With("COPY=Bearer "+shopSecret, "OTHER_COPY="+forgeSecret).
			Try("gate", "run", "--credential", "FORGE_TOKEN=forge", "--", "sh", "-c", script, d.upstream, filepath.Join(repositories, "shop.git"))
		saw += got.Stdout + got.Stderr
		return got.Stdout + got.Stderr
	}
	cliHas(t, agent("env"), "SHOP_KEY=countersign-credential-shop\n", "FORGE_TOKEN=countersign-credential-forge\n", "COPY is not passed on")
	cliEnded(t, d.hermes.Try("gate", "run", "--credential", "A=frog", "--", "true"), 125, "", "forge, shop")

	const order = `curl -sSi --compressed -H "X-Api-Key: $SHOP_KEY" -d item=1 "$0/orders"`
	id := d.held(agent(order))
	cliHas(t, d.ada.Run("get", id), "shop, added by the gate", "x-api-key: countersign-credential-shop")
	d.ada.Run("answer", id, "approve")
	cliHas(t, agent(order), "Location: /next?key=********************", "welcome ********************")
	d.arrived("POST /orders", 1)
	cliHas(t, agent(`curl -sS -u "ab:$FORGE_TOKEN" "$0/me"; curl -sSi -H "X-Api-Key: $SHOP_KEY" "$0/overrun"`), "welcome Basic YWI6*************************", "200 OK")
	<-overrun

	const push = `git -C shop push -q origin main && git -C "$1" log -1 --format=%s main`
	id = d.held(agent(`git init -q --bare "$1"; git clone -q "https://ab:$FORGE_TOKEN@${0#https://}/shop.git"; git -C shop commit -q --allow-empty -m Greet;` + push))
	d.ada.Run("answer", id, "approve")
	cliHas(t, agent(push+`; git clone -q "$(git -C shop remote get-url origin)" again && git -C again log --format=cloned-%s`), "Greet\ncloned-Greet\n")
	d.keptSecret(saw)
}

func TestGateCarriesAnApprovedWebSocket(t *testing.T) {
	t.Parallel()
	d := credentialDesk(t, storagetest.SQLite(t), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_ = conn.WriteJSON(fmt.Sprint(r.Header.Get("X-Api-Key") == shopSecret, " ", r.Header.Get("X-Api-Key")))
			_, _, _ = conn.ReadMessage()
			_ = conn.Close()
		}
	}))
	var about gate.Description
	described := testkit.Must(http.Get(d.node.URL + gate.DescriptionPath))(t)
	if err := errors.Join(json.NewDecoder(described.Body).Decode(&about), described.Body.Close()); err != nil || about.Credentials != nil {
		t.Fatalf("a stranger is told %+v, %v", about, err)
	}
	dialer := websocket.Dialer{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", Host: about.Listen, User: url.UserPassword("-", d.site.Key("athena", "--owner", "ada"))}),
		TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()},
	}
	dialer.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(about.Certificate))
	address, signedIn := "wss"+strings.TrimPrefix(d.upstream, "https")+"/live", http.Header{"X-Api-Key": {"countersign-credential-shop"}}
	refusal := func(header http.Header) string {
		_, response, _ := dialer.Dial(address, header)
		return string(testkit.Must(io.ReadAll(response.Body))(t))
	}
	cliHas(t, refusal(nil), "websocket: true")
	cliHas(t, refusal(http.Header{"Authorization": {"Bearer countersign-credential-forge"}}), "not for athena")
	id := d.held(refusal(signedIn))
	cliHas(t, d.ada.Run("get", id), "What is sent over it afterwards is not reviewed")
	d.ada.Run("answer", id, "approve")

	conn, _, err := dialer.Dial(address, signedIn)
	if err != nil {
		t.Fatal(err)
	}
	var greeting string
	if err := conn.ReadJSON(&greeting); greeting != "true ********************" {
		t.Errorf("heard %q, %v", greeting, err)
	}
	_ = conn.Close()
	harness.Eventually(t, "the socket's end is on record", func() bool {
		return strings.Contains(d.site.Run("audit", "export"), "a WebSocket was open for")
	})
	d.keptSecret(greeting)
}

func TestGateCredentialsAreCheckedAtStartAndByDoctor(t *testing.T) {
	t.Parallel()
	site := harness.New(t, "COUNTERSIGN_LISTEN=127.0.0.1:0", "COUNTERSIGN_GATE_LISTEN=127.0.0.1:0", "COUNTERSIGN_GATE_CREDENTIAL_SHOP=host=api.example.com file=key")
	cliEnded(t, site.Try("serve"), 2, "", "COUNTERSIGN_GATE_CREDENTIAL_SHOP", "no such file")
	site.File("key", "hunter2\n")
	if got := site.Try("doctor"); got.Code == 0 || !strings.Contains(got.Stdout, "fewer than 12 characters") {
		t.Errorf("doctor gave %+v", got)
	}
	site.File("key", shopSecret)
	cliHas(t, site.Run("doctor"), "The gate's credential shop, for https://api.example.com")
}
