package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/adapters/gate"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// foundGate is a gate that has answered with this installation's certificate.
type foundGate struct {
	server, proxy *url.URL
	certificate   string
	credentials   []gate.HeldCredential
}

func findGate(ctx context.Context) (foundGate, error) {
	server, err := url.Parse(cmp.Or(os.Getenv(urlVariable), client.DefaultURL))
	if err != nil {
		return foundGate{}, fmt.Errorf("COUNTERSIGN_URL: %w", err)
	}
	var about gate.Description
	body, err := fetchSmall(ctx, http.DefaultClient, server.JoinPath(gate.DescriptionPath), os.Getenv(keyVariable))
	if err = cmp.Or(err, json.Unmarshal(body, &about)); err != nil {
		return foundGate{}, fmt.Errorf("the server has no gate (%w). Start it with COUNTERSIGN_GATE_LISTEN, such as 127.0.0.1:8485", err)
	}
	proxy, err := gateAddress(os.Getenv(gateURLVariable), about.Listen, server)
	if err != nil {
		return foundGate{}, err
	}
	// The certificates are compared first, so that a mistyped address never gets the key.
	served, err := fetchSmall(ctx, &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, proxy.JoinPath(gate.CertificatePath), "")
	if err == nil && string(served) != about.Certificate {
		err = errors.New("it has another certificate")
	}
	if err != nil {
		return foundGate{}, fmt.Errorf("this server's gate is not at %s (%w). Set %s to where it is reached from here", proxy, err, gateURLVariable)
	}
	return foundGate{server: server, proxy: proxy, certificate: about.Certificate, credentials: about.Credentials}, nil
}

// gateAddress is the one that was given, or else where the gate listens, as seen from here.
func gateAddress(given, listen string, server *url.URL) (*url.URL, error) {
	if given != "" {
		u, err := url.Parse(given)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
			return nil, errors.New(gateURLVariable + " is not a plain address. Set it to one such as http://gate.internal:8485")
		}
		return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
	}
	host, port, err := net.SplitHostPort(listen)
	if ip := net.ParseIP(host); ip.IsUnspecified() || ip.IsLoopback() {
		host = server.Hostname()
	}
	return &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}, err
}

func fetchSmall(ctx context.Context, via *http.Client, address *url.URL, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*graceTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	reply, err := via.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d", reply.StatusCode)
	}
	return io.ReadAll(io.LimitReader(reply.Body, 64<<10))
}

// writeTrustBundle keeps the roots that were trusted before, which the agent needs for Countersign's own address.
func writeTrustBundle(certificate string) (string, error) {
	for _, path := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
		if roots, err := os.ReadFile(path); err == nil {
			certificate += string(roots)
			break
		}
	}
	file, err := os.CreateTemp("", "countersign-gate-*.pem")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(certificate)
	// Anyone may read it: it holds no secret, and the agent may run under another account.
	return file.Name(), errors.Join(err, file.Chmod(0o644), file.Close())
}

// environment is the agent's. Of two entries with one name, os/exec keeps the later.
func (g foundGate) environment(session, key, bundle string, placeholders []string) []string {
	env := withPlaceholders(childEnvironment(key, ""), placeholders)
	set := func(value, names string) {
		for name := range strings.FieldsSeq(names) {
			env = append(env, name+"="+value)
		}
	}
	proxy := *g.proxy
	proxy.User = url.UserPassword(session, key)
	set(proxy.String(), "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy")
	// Asking Countersign must not itself need approval. The port keeps the rest of that host behind the gate.
	port := g.server.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[g.server.Scheme]
	}
	set(net.JoinHostPort(g.server.Hostname(), port), "NO_PROXY no_proxy")
	set(bundle, "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS AWS_CA_BUNDLE PIP_CERT CARGO_HTTP_CAINFO DENO_CERT")
	set(bundle, "npm_config_cafile") // A cafile in any .npmrc would beat NODE_EXTRA_CA_CERTS.
	// With several threads git packs a push differently each time, and its retry would be a new request.
	settings, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // Unset is none.
	env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=pack.threads", settings), fmt.Sprintf("GIT_CONFIG_VALUE_%d=1", settings), fmt.Sprint("GIT_CONFIG_COUNT=", settings+1))
	return append(env, "NODE_USE_ENV_PROXY=1", "GIT_HTTP_PROXY_AUTHMETHOD=basic", urlVariable+"="+g.server.String(), keyVariable+"="+key)
}
