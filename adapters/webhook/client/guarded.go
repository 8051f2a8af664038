package client

import "context"

// GuardedPaths are the file patterns of the deny and ask rules that hold for one agent.
type GuardedPaths struct {
	Paths []GuardedPath `json:"paths"`
}

// GuardedPath is one of them.
type GuardedPath struct {
	Pattern  string `json:"pattern"`
	Searched bool   `json:"searched" doc:"A search that only passes through such a file counts too."`
}

// GuardedPaths tells a carrier which files to look out for when it fills in an action's Disk.
func (c *Client) GuardedPaths(ctx context.Context) (*GuardedPaths, error) {
	return get[GuardedPaths](ctx, c, v1("policy", "paths"), nil)
}
