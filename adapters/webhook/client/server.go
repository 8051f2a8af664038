package client

import "context"

// The modes of agent identity.
const (
	IdentityNamedKeys = "named-keys"
	IdentitySingleKey = "single-key"
)

// Capabilities is what a server really has mounted.
type Capabilities struct {
	Version       string          `json:"version"`
	AgentIdentity AgentIdentity   `json:"agentIdentity"`
	Reviews       bool            `json:"reviews"`
	Notifications bool            `json:"notifications"`
	Surfaces      map[string]bool `json:"surfaces" doc:"Whether each of web, gate, callback and the chat platforms, such as slack and discord, is mounted. One that failed to attach is not."`
	AutoReview    bool            `json:"autoReview" doc:"Whether a model is set up."`
	MCP           MCP             `json:"mcp"`
	Disabled      []string        `json:"disabled" doc:"The features that the operator withholds."`
}

// AgentIdentity says how agents are told apart.
type AgentIdentity struct {
	Mode string `json:"mode" enum:"named-keys,single-key"`
}

// MCP lists the tools of the MCP server.
type MCP struct {
	Tools      []string `json:"tools"`
	GatedTools []string `json:"gatedTools" doc:"The tools of features that the operator withholds."`
}

// Capabilities needs no key.
func (c *Client) Capabilities(ctx context.Context) (*Capabilities, error) {
	return get[Capabilities](ctx, c, "/api/capabilities", nil)
}

// Identity is whom a key or token stands for.
type Identity struct {
	Kind    string   `json:"kind" enum:"agent,person"`
	Name    string   `json:"name"`
	Harness bool     `json:"harness,omitzero" doc:"The key is a harness key."`
	Admin   bool     `json:"admin,omitzero"`
	Teams   []string `json:"teams,omitempty"`
	Paused  *Pause   `json:"paused,omitzero" doc:"For a key: set while its agent is paused."`

	ServerFiles ServerFiles `json:"server_files,omitzero" doc:"For a key: what its carrier must close to the agent, if they share a machine."`
}

// ServerFiles are the paths, on the server's machine, of the files with which one could act as the server or go around its gate.
type ServerFiles struct {
	DataDir string `json:"data_dir,omitempty"`
	EnvFile string `json:"env_file,omitempty"`
	// CredentialFiles hold the gate's credentials.
	CredentialFiles *List[string] `json:"credential_files,omitzero"`
}

// Me says whom the client's key or token stands for.
func (c *Client) Me(ctx context.Context) (*Identity, error) {
	return get[Identity](ctx, c, v1("me"), nil)
}
