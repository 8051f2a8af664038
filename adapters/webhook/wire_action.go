package webhook

import (
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/action"
)

func wireAction(a *action.Action) *client.Action {
	if a == nil {
		return nil
	}
	return &client.Action{
		Kind: string(a.Kind), Command: a.Command, Cwd: a.Cwd,
		Method: a.Method, URL: a.URL, Headers: a.Headers, Body: a.Body, BodyEncoding: a.BodyEncoding, ExactBody: a.ExactBody,
		Credentials: a.Credentials, WebSocket: a.WebSocket,
		Tool: a.Tool, Input: a.Input, Server: a.Server, ReadOnlyHint: a.ReadOnlyHint, Params: a.Params,
		Path: a.Path, Current: a.Current, Proposed: a.Proposed, CurrentProperties: a.CurrentProperties, ProposedProperties: a.ProposedProperties,
		TargetVersion: a.TargetVersion, Explanation: a.Explanation, Needs: a.Needs, Disk: wireDisk(a.Disk),
		LargeBody:  wireLargeBody(a.LargeBody),
		BoundFiles: boundFilesAs[client.BoundFile](a.BoundFiles),
	}
}

func engineAction(a client.Action) action.Action {
	return action.Action{
		Kind: action.Kind(a.Kind), Command: a.Command, Cwd: a.Cwd,
		Method: a.Method, URL: a.URL, Headers: a.Headers, Body: a.Body, BodyEncoding: a.BodyEncoding, ExactBody: a.ExactBody,
		Credentials: a.Credentials, WebSocket: a.WebSocket,
		Tool: a.Tool, Input: a.Input, Server: a.Server, ReadOnlyHint: a.ReadOnlyHint, Params: a.Params,
		Path: a.Path, Current: a.Current, Proposed: a.Proposed, CurrentProperties: a.CurrentProperties, ProposedProperties: a.ProposedProperties,
		TargetVersion: a.TargetVersion, Explanation: a.Explanation, Needs: a.Needs, Disk: engineDisk(a.Disk),
		LargeBody:  engineLargeBody(a.LargeBody),
		BoundFiles: boundFilesAs[action.BoundFile](a.BoundFiles),
	}
}

func wireFieldChange(c action.Change) client.FieldChange { return client.FieldChange(c) }

func wireDisk(d *action.Disk) *client.Disk {
	if d == nil {
		return nil
	}
	as := findingsAs[client.Finding, action.Finding]
	return &client.Disk{Links: as(d.Links), Aliases: as(d.Aliases), Reached: as(d.Reached), Checkouts: d.Checkouts, Unfinished: d.Unfinished}
}

func engineDisk(d *client.Disk) *action.Disk {
	if d == nil {
		return nil
	}
	as := findingsAs[action.Finding, client.Finding]
	return &action.Disk{Links: as(d.Links), Aliases: as(d.Aliases), Reached: as(d.Reached), Checkouts: d.Checkouts, Unfinished: d.Unfinished}
}

func findingsAs[To, From action.Finding | client.Finding](list []From) []To {
	var out []To
	for _, found := range list {
		out = append(out, To(found))
	}
	return out
}

func wireLargeBody(b *action.LargeBody) *client.LargeBody {
	if b == nil {
		return nil
	}
	return &client.LargeBody{Size: b.Size, SHA256: b.SHA256, Start: b.Start, Risks: risksAs[string](b.Risks)}
}

func engineLargeBody(b *client.LargeBody) *action.LargeBody {
	if b == nil {
		return nil
	}
	return &action.LargeBody{Size: b.Size, SHA256: b.SHA256, Start: b.Start, Risks: risksAs[action.Risk](b.Risks)}
}

func risksAs[To, From ~string](risks []From) []To {
	var out []To
	for _, risk := range risks {
		out = append(out, To(risk))
	}
	return out
}

func boundFilesAs[To, From action.BoundFile | client.BoundFile](list []From) []To {
	var out []To
	for _, file := range list {
		out = append(out, To(file))
	}
	return out
}
