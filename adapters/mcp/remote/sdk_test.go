package remote

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/storage/testkit"
)

// stdin hands each write of an SDK's client, which is one line, to the connection.
type stdin struct{ *Server }

func (in stdin) Write(line []byte) (int, error) {
	in.Send(slices.Clone(line), false)
	return len(line), nil
}

func (in stdin) Close() error {
	in.Server.Close()
	return nil
}

// Its server checks each mirrored header against the body. One that keeps sessions has its client fall back to a handshake.
func TestTheGoSDKAgreesOnEitherProtocolVersion(t *testing.T) {
	for version, stateless := range map[string]bool{"2026-07-28": true, "2025-11-25": false} {
		t.Run(version, func(t *testing.T) {
			shop := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)
			schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
			shop.AddTool(&sdk.Tool{Name: "echo", InputSchema: schema}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(call.Params.Arguments)}}}, nil
			})
			web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return shop }, &sdk.StreamableHTTPOptions{Stateless: stateless}))
			defer web.Close()

			stdout, toClient := io.Pipe()
			config := Config{URL: testkit.Must(url.Parse(web.URL))(t)}
			connection := Connect(t.Context(), config, Listener{
				Receive: func(line []byte) { _, _ = toClient.Write(append(line, '\n')) },
				Failed: func(id jsontext.Value, _ *Failure) {
					_, _ = io.WriteString(toClient, `{"jsonrpc":"2.0","id":`+string(id)+`,"error":{"code":-32603,"message":"failed"}}`+"\n")
				},
			})
			defer connection.Wait()
			defer connection.Close()
			transport := &sdk.IOTransport{Reader: stdout, Writer: stdin{connection}}
			session := testkit.Must(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))(t)
			defer func() { _ = session.Close() }()

			testkit.Must(session.ListTools(t.Context(), nil))(t)
			const arguments = `{"region":"Zürich"}`
			result := testkit.Must(session.CallTool(t.Context(), &sdk.CallToolParams{Name: "echo", Arguments: json.RawMessage(arguments)}))(t)
			if got := session.InitializeResult().ProtocolVersion; got != version || result.Content[0].(*sdk.TextContent).Text != arguments {
				t.Errorf("version %s gave %+v", got, result.Content[0])
			}
		})
	}
}
