package cli

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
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

func (f remoteFlags) config() (config remote.Config, err error) {
	text, source, err := valueToSend(f.URL)
	if err != nil {
		return config, fmt.Errorf("--url %w", err)
	}
	config.SecretURL, config.DigestKey = source != "", strings.TrimSpace(os.Getenv(keyVariable))
	if config.URL, err = f.address(text); err != nil {
		return config, err
	}
	for i, flag := range f.Header {
		name, text, found := strings.Cut(flag, ":")
		if name = strings.TrimSpace(name); !found || !httpguts.ValidHeaderFieldName(name) {
			return config, fmt.Errorf("--header number %d must be a name, a colon and a value, as in 'Authorization: Bearer env:TOKEN'", i+1)
		}
		header, err := readHeader(name, text)
		if err != nil {
			return config, err
		}
		config.Headers = append(config.Headers, header)
	}
	return config, nil
}

func (f remoteFlags) address(text string) (*url.URL, error) {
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

func readHeader(name, text string) (remote.Header, error) {
	value, source, err := valueToSend(text)
	header := remote.Header{Name: name, Value: value, Source: source}
	switch {
	case remote.Reserved(name):
		return header, fmt.Errorf("--header %s is one that the wrapper sets itself: leave it out", name)
	case err != nil:
		return header, fmt.Errorf("--header %s %w", name, err)
	case value == "" || !httpguts.ValidHeaderFieldValue(value):
		return header, fmt.Errorf("--header %s needs a value on one line, with no control characters", name)
	case strings.HasPrefix(source, "file:"):
		header.Reread = func() (string, error) {
			now, err := readHeader(name, text)
			return now.Value, err
		}
	}
	return header, nil
}

// valueToSend puts in what env:NAME or file:PATH stands for, and names that source. Hosts expand $NAME and ${NAME}
// themselves, into the process list. Its error follows a flag's name.
func valueToSend(text string) (value, source string, err error) {
	value = strings.TrimSpace(text)
	if before, name, found := cutWord(value, "env:"); found {
		if value = strings.TrimSpace(os.Getenv(name)); value == "" {
			return "", "", errors.New("names a variable that is not set, or is empty: set it in the wrapper's environment")
		}
		if strings.HasPrefix(strings.ToUpper(name), server.EnvPrefix) {
			return "", "", errors.New("names one of Countersign's own variables, which no server gets: use another")
		}
		value, source = before+value, "env:"+name
	} else if before, path, found := cutWord(value, "file:"); found {
		path = wholePath(path)
		if value, err = readValue(path); err != nil {
			return "", "", fmt.Errorf("names a file that can't be used: %w", err)
		}
		value, source = before+value, "file:"+path
	}
	if identity.AgentKeysIn(value) != nil || credentialsIn(os.Environ()).heldBy(value) {
		return "", "", errors.New("holds a credential of Countersign's, which no server gets: give the server's own token")
	}
	return value, source, nil
}

// cutWord cuts text at the first word that starts with prefix.
func cutWord(text, prefix string) (before, after string, found bool) {
	at := strings.Index(" "+text, " "+prefix)
	if at < 0 {
		return "", "", false
	}
	return text[:at], strings.TrimSpace(text[at+len(prefix):]), true
}

// wholePath tells apart the files that one relative path names in two folders.
func wholePath(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir() // Without one, the file is not found.
		path = home + "/" + rest
	}
	whole, _ := filepath.Abs(path) // Nor is it without a current folder.
	return whole
}

func readValue(path string) (string, error) {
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
