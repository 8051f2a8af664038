package gate

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
)

// checkMirroredHeaders refuses headers that say something else than the body, since a gateway upstream may go by them.
func checkMirroredHeaders(header http.Header, m rpc.Message) error {
	if method := header["Mcp-Method"]; method != nil && method[0] != m.Method {
		return errors.New("its Mcp-Method header is not the method in its body")
	}
	field := map[string]string{rpc.MethodCall: "name", rpc.MethodRead: "uri"}[m.Method]
	if mirrored := header["Mcp-Name"]; mirrored != nil && field != "" {
		var name string
		if rpc.Loose(rpc.ObjectOf(m.Params).Get(field), &name) != nil || name != unwrapped(mirrored[0]) {
			return fmt.Errorf("its Mcp-Name header is not the %s in its body", field)
		}
	}
	return nil
}

// checkMirroredArguments does the same for the headers that repeat a call's arguments.
func checkMirroredArguments(header http.Header, call rpc.Call) error {
	var arguments *rpc.Mirrorable
	for name, values := range header {
		param, mirrors := strings.CutPrefix(name, "Mcp-Param-")
		if !mirrors {
			continue
		}
		if arguments == nil {
			arguments = call.Mirrorable()
		}
		if !arguments.Has(param, unwrapped(values[0])) {
			return fmt.Errorf("its %s header is not an argument in its body", name)
		}
	}
	return nil
}

// unwrapped undoes the base64 in which MCP sends a header's value that is not plain ASCII.
func unwrapped(value string) string {
	encoded, starts := strings.CutPrefix(value, "=?base64?")
	encoded, ends := strings.CutSuffix(encoded, "?=")
	if decoded, err := base64.StdEncoding.DecodeString(encoded); starts && ends && err == nil {
		return string(decoded)
	}
	return value
}
