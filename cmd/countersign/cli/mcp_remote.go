package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/countersign-bot/countersign/adapters/mcp/remote"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
)

// maxValueBytes bounds a value that comes from a file.
const maxValueBytes = 16 << 10

// remoteFlags say how to reach an MCP server over HTTP. No error of theirs repeats a value, since any may hold a token.
type remoteFlags struct {
	URL       string   `name:"url" placeholder:"URL" help:"A remote server's address, in place of a command. env:NAME and file:PATH read it from there, and keep its path off cards."`
	Header    []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for the remote server. Repeatable. A last word env:NAME or file:PATH is read from there, as in 'Authorization: Bearer env:TOKEN'."`
	AllowHTTP bool     `name:"allow-http" help:"Accept plain http to another machine, though the network can then read and change all that is sent."`
}

func (f remoteFlags) config() (remote.Config, error) {
	address, err := f.address()
	if err == nil {
		_, err = f.headers()
	}
	written := strings.HasPrefix(strings.ToLower(strings.TrimSpace(f.URL)), "http")
	return remote.Config{URL: address, SecretURL: !written, Headers: f.headers}, err
}

func (f remoteFlags) address() (*url.URL, error) {
	text, err := valueToSend(f.URL)
	if err != nil {
		return nil, fmt.Errorf("--url %w", err)
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("--url must be a whole http or https URL, such as https://mcp.example.com/mcp")
	}
	ip, _ := netip.ParseAddr(address.Hostname()) // A name is no loopback address.
	switch local := ip.IsLoopback() || strings.EqualFold(address.Hostname(), "localhost"); {
	case address.User != nil:
		return nil, errors.New("--url holds a user or password: pass that as a header, as in --header 'Authorization: Basic env:LOGIN'")
	case address.Scheme == "http" && !local && !f.AllowHTTP:
		return nil, errors.New("--url is plain http to another machine, so the network could read tokens and change approved calls: use https, or add --allow-http")
	}
	address.Host, address.Fragment, address.RawFragment = strings.ToLower(address.Host), "", ""
	return address, nil
}

// headers reads its files anew each time, so that a token can be renewed while the wrapper runs.
func (f remoteFlags) headers() (http.Header, error) {
	headers := http.Header{}
	for i, flag := range f.Header {
		name, value, found := strings.Cut(flag, ":")
		if name = strings.TrimSpace(name); !found || !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("--header number %d must be a name, a colon and a value, as in 'Authorization: Bearer env:TOKEN'", i+1)
		}
		if remote.Reserved(name) {
			return nil, fmt.Errorf("--header %s is one that the wrapper sets itself: leave it out", name)
		}
		value, err := valueToSend(value)
		switch {
		case err != nil:
			return nil, fmt.Errorf("--header %s %w", name, err)
		case value == "" || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("--header %s needs a value on one line, with no control characters", name)
		}
		headers.Add(name, value)
	}
	return headers, nil
}

// valueToSend puts in what env:NAME or file:PATH stands for. Hosts expand $NAME and ${NAME} themselves, into the process list.
// Its error reads on from a flag's name.
func valueToSend(text string) (value string, err error) {
	value = strings.TrimSpace(text)
	if before, name, found := cutWord(value, "env:"); found {
		if value = strings.TrimSpace(os.Getenv(name)); value == "" {
			return "", errors.New("names a variable that is not set, or is empty: set it in the wrapper's environment")
		}
		if strings.HasPrefix(strings.ToUpper(name), server.EnvPrefix) {
			return "", errors.New("names one of Countersign's own variables, which no server gets: use another")
		}
		value = before + value
	} else if before, path, found := cutWord(value, "file:"); found {
		if value, err = readValue(path); err != nil {
			return "", fmt.Errorf("names a file that can't be used: %w", err)
		}
		value = before + value
	}
	if identity.AgentKeysIn(value) != nil || credentialsIn(os.Environ()).heldBy(value) {
		return "", errors.New("holds a credential of Countersign's, which no server gets: give the server's own token")
	}
	return value, nil
}

// cutWord cuts text at the first word that starts with prefix.
func cutWord(text, prefix string) (before, after string, found bool) {
	at := strings.Index(" "+text, " "+prefix)
	if at < 0 {
		return "", "", false
	}
	return text[:at], strings.TrimSpace(text[at+len(prefix):]), true
}

func readValue(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir() // Without one, the file is not found.
		path = home + "/" + rest
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxValueBytes+1))
	value := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if err == nil && (value == "" || len(content) > maxValueBytes) {
		err = fmt.Errorf("%s is empty or over %d KiB, and should hold just the value", path, maxValueBytes>>10)
	}
	return value, err
}
