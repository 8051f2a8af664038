package client

import (
	"context"
	"net/http"
)

// BoundFile is a file or folder of a command, as the agent's machine found it. It is part of the action's identity,
// so an approval and its permit hold for this content alone. Look again before you run the command.
type BoundFile struct {
	Path     string `json:"path,omitempty" doc:"It ends in a slash for a folder. It is left out in an entry that stands for all the files that the list has no room for."`
	RealPath string `json:"real_path,omitempty" doc:"Where path leads, if that is through a symbolic link."`
	State    string `json:"state" enum:"hashed,unread,excluded,stream,too_many" doc:"hashed is bound by content, and unread by size and time of change. The others are shown as not bound."`
	Size     int64  `json:"size,omitzero" doc:"In bytes."`
	Files    int    `json:"files,omitzero" doc:"How many a folder holds, or an entry without a path stands for."`
	SHA256   string `json:"sha256,omitempty" doc:"In hex: of the content if it is hashed, and of the metadata if it is unread."`
	Secret   bool   `json:"secret,omitzero" doc:"The hash and the size are bound, but neither stored nor shown."`
}

// ChangedFiles names a call that did not run, and the files that are no longer as it was submitted with.
type ChangedFiles struct {
	Session SessionInfo `json:"session,omitzero"`
	CallID  string      `json:"call_id" doc:"As sent with the action."`
	Paths   []string    `json:"paths" doc:"1 to 100 files that changed, appeared or vanished."`
}

// ReportChangedFiles puts on record why a call did not run, and ends its review or its unspent approval. Give back an allow first.
func (c *Client) ReportChangedFiles(ctx context.Context, changed ChangedFiles) error {
	_, err := c.send(ctx, request{method: http.MethodPost, path: v1("actions", "changed-files"), body: changed})
	return err
}
