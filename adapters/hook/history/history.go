// Package history reads the tool calls that agents once made: out of Claude Code's transcripts, Codex's
// rollouts and files of actions. The hook's own translation turns them into actions. It runs and writes nothing.
package history

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/replay"
)

// maxLineBytes is far beyond the largest action. Only a tool's output with images comes near it.
const maxLineBytes = 16 << 20

// lenient lets broken text pass, since hosts cut a tool's output anywhere, even inside a character.
var lenient = jsontext.AllowInvalidUTF8(true)

var errArray = errors.New("it starts like a JSON array. Put each item on a line of its own, with jq -c '.[]'")

// Reader gives each call in some files to Take, once however often it is recorded.
type Reader struct {
	Take func(replay.Call)
	// Progress is sent the files' bytes as they are read.
	Progress io.Writer
	// Sandboxed reads the calls as the hook would with the host's sandbox switched on.
	Sandboxed bool
	// Workspace is for the lines of a file of actions that name none. Without it, that is the action's cwd, or else Cwd.
	Workspace, Cwd string

	// LeftOut says what was not given to Take.
	LeftOut replay.Omissions

	seed maphash.Seed
	seen map[uint64]bool
	// workspaces has the folder in which each session started.
	workspaces map[string]string
	hosts      map[string]*hook.Host
	buffer     []byte
}

// file is what is known so far of the file that is being read.
type file struct {
	*Reader
	path string
	line int
	// session is empty until a line shows that the file is a transcript.
	session, cwd string
	// untold counts the lines that could be a host's own notes, or just as well another program's.
	untold, firstUntold int

	// time is the last that a line gave.
	time time.Time

	planning bool
	scripts  scriptState
}

// record is a line of any of the formats, as far as it takes to tell them apart.
type record struct {
	Type      string         `json:"type"`
	Payload   jsontext.Value `json:"payload"`
	Timestamp jsontext.Value `json:"timestamp"`
	claudeRecord
	actionRecord
}

// ReadAll never fails: what is wrong with a file is counted in LeftOut.
func (r *Reader) ReadAll(files []File) {
	r.seed, r.seen, r.workspaces = maphash.MakeSeed(), map[uint64]bool{}, map[string]string{}
	r.hosts = map[string]*hook.Host{hook.ClaudeCode: hook.HostNamed(hook.ClaudeCode), hook.Codex: hook.HostNamed(hook.Codex)}
	for _, source := range files {
		f := &file{Reader: r, path: source.Path}
		err := source.withText(cmp.Or(r.Progress, io.Discard), f.read)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		if err != nil {
			r.LeftOut.Add(replay.UnreadableFile, 1, f.path+": "+err.Error())
		}
		f.endScript()
		if f.session == "" {
			r.LeftOut.Add(replay.ForeignLine, f.untold, f.at(f.firstUntold))
		}
	}
}

func (f *file) read(text io.Reader) error {
	lines := bufio.NewReaderSize(text, 64<<10)
	for started := false; ; {
		f.line++
		line, size, err := f.nextLine(lines)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		if !started && bytes.HasPrefix(line, []byte("[")) {
			return errArray
		}
		if started = started || len(line) > 0; size > maxLineBytes {
			f.leaveOut(replay.LongLine, nil)
		} else {
			f.readLine(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// nextLine keeps no more of a line than maxLineBytes, and returns its whole size.
func (r *Reader) nextLine(lines *bufio.Reader) (line []byte, size int, err error) {
	r.buffer = r.buffer[:0]
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = lines.ReadSlice('\n')
		if size += len(piece); size <= maxLineBytes {
			r.buffer = append(r.buffer, piece...)
		}
	}
	return r.buffer, size, err
}

// readLine also takes records that end in a bare CR, or in the comma of the array that they were copied from.
func (f *file) readLine(line []byte) {
	for record := range bytes.SplitSeq(line, []byte("\r")) {
		if record = bytes.TrimSuffix(bytes.TrimSpace(record), []byte(",")); len(record) > 0 {
			f.readRecord(record)
		}
	}
}

func (f *file) readRecord(line []byte) {
	var r record
	err := json.Unmarshal(line, &r, lenient)
	if at := new(time.Time); json.Unmarshal(r.Timestamp, at) == nil && !at.IsZero() {
		f.time = *at
	}
	_, broken := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case broken:
		f.leaveOut(replay.BrokenLine, nil)
	case err != nil:
		f.leaveOut(replay.ForeignLine, nil)
	case r.SessionID != "":
		f.readClaude(r.Type, r.claudeRecord)
	case r.Type != "" && r.Payload.Kind() == '{':
		f.readCodex(r.Type, r.Payload)
	case r.Type != "":
		f.passOver()
	case r.Action.Kind() == '{' || r.Kind != "":
		f.readAction(r.actionRecord, line)
	default:
		f.leaveOut(replay.ForeignLine, nil)
	}
}

// passOver skips a line that holds no call. It counts as foreign only if the file turns out to be no transcript.
func (f *file) passOver() {
	f.untold, f.firstUntold = f.untold+1, cmp.Or(f.firstUntold, f.line)
}

func (f *file) at(line int) string { return fmt.Sprintf("%s, line %d", f.path, line) }

func (f *file) leaveOut(why replay.Omission, cause error) {
	where := f.at(f.line)
	if cause != nil {
		where += ": " + cause.Error()
	}
	f.LeftOut.Add(why, 1, where)
}

// enter notes the session and the folder that a line names, if it does.
func (f *file) enter(session, cwd string) {
	f.session, f.cwd = cmp.Or(session, f.session), cmp.Or(cwd, f.cwd)
	if f.session != "" && f.workspaces[f.session] == "" {
		f.workspaces[f.session] = f.cwd
	}
}

// isRepeat counts a call that was met before. A resumed or forked session starts with a copy of the earlier one.
func (f *file) isRepeat(id string, input []byte) bool {
	if f.isNew(id, input) {
		return false
	}
	f.leaveOut(replay.Repeat, nil)
	return true
}

func (f *file) isNew(id string, input []byte) bool {
	if id == "" {
		return true
	}
	// Some models count their calls from 0 in each session, or each reply.
	const uniqueLength = 16
	if len(id) < uniqueLength {
		id += "\x00" + f.session + "\x00" + string(input)
	}
	key := maphash.String(f.seed, id)
	known := f.seen[key]
	f.seen[key] = true
	return !known
}

// translate takes a transcript's call the way that the hook would, and the server after it.
func (f *file) translate(host string, call hook.RecordedCall) {
	call.Cwd, call.Workspace = cmp.Or(call.Cwd, f.cwd), f.workspaces[f.session]
	sent, err := f.hosts[host].Translate(call)
	if err != nil {
		f.leaveOut(replay.InvalidCall, err)
		return
	} else if sent == nil {
		f.leaveOut(replay.QuestionOrPlan, nil)
		return
	}
	encoded, err := json.Marshal(sent, lenient)
	if err != nil {
		f.leaveOut(replay.InvalidCall, err)
		return
	}
	f.take(replay.Call{Thread: f.session, Workspace: call.Workspace}, encoded)
}

func (f *file) take(call replay.Call, encoded jsontext.Value) {
	err := json.Unmarshal(encoded, &call.Action, json.RejectUnknownMembers(true))
	if problem, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, json.ErrUnknownName) {
		err = fmt.Errorf("an action has no field %.60q", problem.JSONPointer.LastToken())
	} else if ok {
		err = fmt.Errorf("the action's field %.60q has the wrong type", problem.JSONPointer.LastToken())
	}
	if err = cmp.Or(err, call.Action.Validate()); err != nil {
		f.leaveOut(replay.InvalidCall, err)
		return
	}
	call.Workspace = cmp.Or(call.Workspace, f.Workspace, call.Action.Cwd, f.Cwd)
	call.Sandboxed = call.Sandboxed || f.Sandboxed && call.Action.Kind == action.Shell && len(call.Action.Needs) == 0
	call.At = f.time
	f.Take(call)
}
