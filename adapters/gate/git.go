package gate

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const (
	gitFetch = "git-upload-pack"
	gitPush  = "git-receive-pack"
	// gitFlush ends a list of packets, each of which starts with its length in four hex digits.
	gitFlush = "0000"
)

// gitCall is what the gate understands of a POST in git's smart HTTP protocol. It is zero for any other request.
type gitCall struct {
	service string
	// updates says what a push changes, which nobody can read from its binary body.
	updates string
	// commands is the hash of all that comes before a push's pack. It is nil if there is no pack.
	commands *[sha256.Size]byte
	// sideBand says that a push takes messages in its reply.
	sideBand bool
	// probe marks the empty request that git sends before a large one.
	probe bool
}

func gitCallOf(r *http.Request, content []byte) gitCall {
	service := r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:]
	if r.Method != http.MethodPost || service != gitFetch && service != gitPush || r.Header.Get("Content-Type") != "application/x-"+service+"-request" {
		return gitCall{}
	}
	call := gitCall{service: service}
	if service == gitPush {
		call.probe = string(content) == gitFlush
		call.updates, call.sideBand = readUpdates(content)
		call.commands = hashCommands(content)
	}
	return call
}

func hashCommands(content []byte) *[sha256.Size]byte {
	for at := 0; at+len(gitFlush) <= len(content); {
		head := string(content[at : at+len(gitFlush)])
		if head == "PACK" {
			return new(sha256.Sum256(content[:at]))
		}
		size, err := strconv.ParseUint(head, 16, 16)
		if err != nil {
			break
		}
		at += max(int(size), len(gitFlush))
	}
	return nil
}

// readUpdates gives no updates unless it can read them all, as it can't those of a signed push.
func readUpdates(content []byte) (string, bool) {
	var updates []string
	var sideBand bool
	for !bytes.HasPrefix(content, []byte(gitFlush)) {
		size, err := strconv.ParseUint(string(content[:min(len(gitFlush), len(content))]), 16, 16)
		if err != nil || int(size) <= len(gitFlush) || int(size) > len(content) {
			return "", sideBand
		}
		line, capabilities, _ := strings.Cut(string(content[len(gitFlush):size]), "\x00")
		sideBand, content = sideBand || strings.Contains(capabilities, "side-band-64k"), content[size:]
		switch fields := strings.Fields(line); {
		case len(fields) == 2 && fields[0] == "shallow":
		case len(fields) != 3:
			return "", sideBand
		case strings.Trim(fields[1], "0") == "":
			updates = append(updates, fmt.Sprintf("delete %s at %.12s", fields[2], fields[0]))
		case strings.Trim(fields[0], "0") == "":
			updates = append(updates, fmt.Sprintf("create %s at %.12s", fields[2], fields[1]))
		default:
			updates = append(updates, fmt.Sprintf("update %s from %.12s to %.12s", fields[2], fields[0], fields[1]))
		}
	}
	return strings.Join(updates, ", "), sideBand
}

// answerProbe spares people a review of nothing. The push that follows meets the rules.
func (c gitCall) answerProbe(w http.ResponseWriter) bool {
	if c.probe {
		w.Header().Set("Content-Type", "application/x-"+c.service+"-result")
		w.WriteHeader(http.StatusOK)
	}
	return c.probe
}

func (c gitCall) speaksInBand() bool { return c.service == gitFetch || c.sideBand }

// refuse fails the command in git's own protocol, because git shows no body of a POST that failed.
func (c gitCall) refuse(w http.ResponseWriter, r *http.Request, why *refusal) {
	discard(r.Body) // git reads the reply only once it has sent everything.
	const longest, fatalBand = 8000, "\x03"
	marker, text := "ERR ", why.text()
	if c.service == gitPush {
		if marker = fatalBand; why.Code == codePending {
			text += "\nIf the retry gets another review, git packed it differently: push with `git -c pack.threads=1`."
		}
	}
	packet := fmt.Sprintf("%s%.*s\n", marker, longest, text)
	why.setHeaders(w.Header(), "application/x-"+c.service+"-result")
	_, _ = fmt.Fprintf(w, "%04x%s", len(gitFlush)+len(packet), packet)
}
