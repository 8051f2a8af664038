package remote

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	shaken   = `{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-06-18"}}`
	progress = `{"jsonrpc":"2.0","method":"notifications/progress"}`
	cancel   = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	modern   = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
)

func TestAClientNeedNotWaitForTheHandshakeOrItsReplies(t *testing.T) {
	withServer(t, func(r *rig) {
		r.on("tools/call", func(v visit) {
			if v.body != refund {
				t.Errorf("the call came as %s", v.body)
			}
			time.Sleep(10 * time.Second)
			v.reply(200, typeJSON+"; charset=utf-8", "{\r\n\"id\":1,\"result\":{\"n\":9007199254740993}}\n")
		})
		for _, line := range []string{initialize, initialized, refund} {
			r.Send([]byte(line), false)
		}
		r.Close()
		r.Wait()
		r.expect("initialize GET notifications/initialized tools/call DELETE", shaken, `{  "id":1,"result":{"n":9007199254740993}}`)
	})
}

func TestAFailedCallIsSentOnceAndSaysHowFarItGot(t *testing.T) {
	answer := func(status int, kind, body string) func(visit) { return func(v visit) { v.reply(status, kind, body) } }
	redirect := func(status int, to string) func(visit) {
		return func(v visit) { http.Redirect(v.ResponseWriter, v.Request, to, status) }
	}
	for name, c := range map[string]struct {
		server func(visit)
		fate   Fate
		reason string
	}{
		"401":             {answer(401, typeJSON, `{"error_description":"`+token+` has expired"}`), Refused, `401 Unauthorized ("****************** has expired"). Give the wrapper a token`},
		"403":             {answer(403, "text/plain", "no\x1b[2J"), Refused, "403 Forbidden"},
		"404":             {answer(404, "text/plain", ""), Refused, "has ended the session"},
		"429":             {answer(429, "text/plain", ""), Refused, "Try again later"},
		"502":             {answer(502, typePage, "<h1>Oh</h1>"), Unknown, "502 Bad Gateway. Try"},
		"a page":          {answer(200, typePage, "<h1>Sign in</h1>"), Unknown, "a web page"},
		"other JSON":      {answer(200, typeJSON, `{"ok":true}`), Unknown, "no MCP reply"},
		"another's reply": {answer(200, typeJSON, `{"id":2,"result":{}}`), Unknown, "no MCP reply"},
		"202":             {answer(202, "", ""), Unknown, "202 with no MCP reply"},
		"a cut stream":    {answer(200, typeEvents, "data: "+refunded), Unknown, "closed the connection"},
		"a hang-up":       {func(visit) { panic(http.ErrAbortHandler) }, Unknown, "closed the connection"},
		"a large body":    {answer(200, typeJSON, strings.Repeat(" ", maxMessageBytes+1)), Unknown, "over 32 MiB"},
		"a large event":   {answer(200, typeEvents, "id: 1\n\n"+strings.Repeat("data: "+strings.Repeat("x", 1<<20)+"\n", 33)), Unknown, "over 32 MiB"},
		"307 at home":     {redirect(307, "/other?key=key-in-the-query"), Unknown, "did not follow it to http://shop.test/other."},
		"303":             {redirect(303, "/other"), Unknown, "did not follow"},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, func(r *rig) {
				r.shake()
				r.on("tools/call", c.server)
				r.send(refund, true)
				if reason := r.failed(c.fate, c.reason).Reason; strings.Contains(reason, "\x1b") {
					t.Errorf("an escape stands in %q", reason)
				}
				r.expect("ping tools/call")
				r.on("tools/call", nil)
				r.send(refund, false)
				r.expect("tools/call", refunded)
			})
		})
	}
}

func TestAnApprovedCallIsKeptFromAServerThatWouldNotTakeIt(t *testing.T) {
	withServer(t, func(r *rig) {
		r.shake()
		r.change(func() { r.down = true })
		r.send(refund, true)
		r.failed(Unsent, "shop.test can't be reached (connection refused)")
		r.change(func() { r.down = false })
		for _, status := range []int{401, 429, 503} {
			r.on("ping", func(v visit) { v.WriteHeader(status) })
			r.send(refund, true)
			r.failed(Unsent, fmt.Sprint(status))
			r.expect("ping")
		}
		for _, status := range []int{400, 403, 500} {
			r.on("ping", func(v visit) { v.WriteHeader(status) })
			r.send(refund, true)
			r.expect("ping tools/call", refunded)
		}
	})
}

func TestASessionThatHasEndedIsReplacedUnseen(t *testing.T) {
	const renewal = " initialize GET notifications/initialized tools/call"
	withServer(t, func(r *rig) {
		r.shake()
		r.change(func() { r.live = 0 })
		r.send(refund, true)
		r.expect("ping"+renewal, refunded)
		r.change(func() { r.live = 0 })
		r.send(refund, false)
		r.expect("tools/call"+renewal, refunded)
		r.on("ping", func(v visit) { v.reply(400, typeJSON, `{"id":null,"error":{"message":"No valid session ID"}}`) })
		r.send(refund, true)
		r.expect("ping"+renewal, refunded)

		r.on("initialize", func(v visit) { v.reply(200, typeJSON, `{"id":`+v.id+`,"result":{"protocolVersion":"2024-11-05"}}`) })
		r.send(refund, true)
		r.failed(Unsent, "Connect your MCP client again")
		r.expect("ping initialize GET")

		r.on("initialize", nil)
		r.change(func() { r.sessions = 0 })
		for id := range 20 {
			r.Send(fmt.Appendf(nil, `{"id":%d,"method":"tools/list"}`, id), false)
		}
		time.Sleep(time.Minute)
		if r.change(func() {}); r.sessions != 1 || len(r.heard) != 20 || r.failure != nil {
			t.Errorf("20 requests began %d sessions, and got %d replies and %+v", r.sessions, len(r.heard), r.failure)
		}
	})
}

func TestARedirectIsFollowedOnlyWithinTheOrigin(t *testing.T) {
	for _, to := range []string{"http://other.test/mcp", "http://shop.test:81/mcp", "https://shop.test/mcp", "http://api.shop.test/mcp"} {
		withServer(t, func(r *rig) {
			r.on("initialize", func(v visit) { http.Redirect(v.ResponseWriter, v.Request, to, http.StatusTemporaryRedirect) })
			r.send(initialize, false)
			r.failed(Unknown, "did not follow it to "+to)
			r.expect("initialize")
		})
	}
	withServer(t, func(r *rig) {
		slashed := func(v visit) {
			if v.URL.Path != "/mcp/" {
				http.Redirect(v.ResponseWriter, v.Request, "/mcp/", http.StatusTemporaryRedirect)
				return
			}
			v.reply(200, typeJSON, `{"jsonrpc":"2.0","id":`+v.id+`,"result":{"content":[]}}`)
		}
		r.on("tools/list", slashed)
		r.on("tools/call", slashed)
		r.send(`{"id":1,"method":"tools/list"}`, false)
		r.send(refund, true)
		r.expect("tools/list tools/list tools/call", refunded, refunded)
	})
}

func TestADroppedStreamIsResumedAndItsCallIsNotRepeated(t *testing.T) {
	withServer(t, func(r *rig) {
		r.shake()
		dropped, tries := time.Now(), 0
		r.on("tools/call", func(v visit) { v.reply(200, typeEvents, "id: a\nretry: 5000\ndata: "+progress+"\n\nid: b\ndata: {") })
		r.on("GET", func(v visit) {
			if last := v.Request.Header.Get(headerLastEvent); last != "a" || time.Since(dropped) < 5*time.Second {
				t.Errorf("it resumed from %q after %s", last, time.Since(dropped))
			}
			if tries++; tries != 2 {
				v.WriteHeader(503)
				return
			}
			v.reply(200, typeEvents, strings.Repeat("id: b\ndata: "+refunded+"\n\n", 2))
			<-v.Context().Done()
		})
		r.send(refund, true)
		r.expect("ping tools/call GET GET", progress, refunded)

		r.send(refund, true)
		time.Sleep(time.Minute)
		r.failed(Unknown, "closed the connection")
		r.expect("ping tools/call"+strings.Repeat(" GET", maxResumeFailures), progress)
	})
}

func TestTheStandaloneStreamComesBack(t *testing.T) {
	const roots = `{"id":1,"method":"roots/list"}`
	withServer(t, func(r *rig) {
		r.on("GET", func(v visit) {
			if v.Request.Header.Get(headerLastEvent) == "" {
				v.reply(200, typeEvents, ": hello\n\nid: 7\ndata: "+progress+"\n\ndata: keep-alive\n\n")
				return
			}
			v.reply(200, typeEvents, "data: "+roots+"\n\n")
			<-v.Context().Done()
		})
		r.send(initialize, false)
		r.send(`{"id":1,"result":{"roots":[]}}`, false)
		r.expect("initialize GET GET POST", shaken, progress, roots)
	})
}

func TestACanceledRequestHasItsStreamClosed(t *testing.T) {
	for visits, call := range map[string]string{
		"tools/call notifications/cancelled": refund,
		"tools/call":                         `{"id":1,"method":"tools/call","params":{"name":"refund",` + modern + `}}`,
	} {
		withServer(t, func(r *rig) {
			if call == refund {
				r.shake()
			}
			closed := make(chan struct{})
			r.on("tools/call", func(v visit) {
				v.reply(200, typeEvents, "id: 1\n\n")
				<-v.Context().Done()
				close(closed)
			})
			r.send(call, false)
			r.send(cancel, false)
			<-closed
			if !r.failed(Unknown, "").Canceled {
				t.Error("the failure is not marked as canceled")
			}
			r.expect(visits)
		})
	}
}

func TestARequestWithoutASessionMirrorsItsFieldsInHeaders(t *testing.T) {
	const tools = `{"id":1,"result":{"tools":[{"name":"süß","inputSchema":{"properties":{"region":{"x-mcp-header":"Region"},
		"page":{"properties":{"size":{"x-mcp-header":"Size"},"all":{"x-mcp-header":"All"}}},"note":{"x-mcp-header":"Note"},"bad":{"x-mcp-header":"a b"}}}}]}}`
	const unsupported = `{"id":1,"error":{"code":-32022,"message":"No","data":{"supported":["2027-01-01"]}}}`
	withServer(t, func(r *rig) {
		r.on("tools/list", func(v visit) { v.reply(200, typeJSON, tools) })
		r.send(`{"id":1,"method":"tools/list","params":{`+modern+`}}`, false)
		r.on("tools/call", func(v visit) {
			for name, want := range map[string]string{
				headerVersion: "2026-07-28", headerMethod: "tools/call", headerName: "=?base64?c8O8w58=?=", headerSession: "",
				"Mcp-Param-Region": "=?base64?YQpi?=", "Mcp-Param-Size": "40", "Mcp-Param-All": "true", "Mcp-Param-Note": "",
			} {
				if got := v.Request.Header.Get(name); got != want {
					t.Errorf("%s is %q, want %q", name, got, want)
				}
			}
			v.reply(400, typeJSON, unsupported)
		})
		r.send(`{"id":1,"method":"tools/call","params":{"name":"süß","arguments":{"region":"a\nb","page":{"size":4e1,"all":true},"note":null,"bad":"x"},`+modern+`}}`, true)
		r.expect("tools/list tools/call", strings.ReplaceAll(tools, "\n", " "), unsupported)
	})
}

func TestAnOlderServerCannotSendMessagesElsewhere(t *testing.T) {
	withServer(t, func(r *rig) {
		r.on("initialize", func(v visit) { v.WriteHeader(405) })
		r.on("GET", func(v visit) { v.reply(200, typeEvents, "event: endpoint\ndata: http://other.test/messages\n\n") })
		r.send(initialize, false)
		r.failed(Refused, "405 Method Not Allowed. Check that --url")
		r.expect("initialize GET")
	})
}

func TestAServerThatStallsHoldsNothingForGood(t *testing.T) {
	withServer(t, func(r *rig) {
		stall := func(v visit) { <-v.Context().Done() }
		r.on("initialize", stall)
		r.send(initialize, false)
		r.failed(Unknown, "did not reply in time")
		r.on("initialize", nil)
		r.shake()
		r.on("tools/call", stall)
		r.on("DELETE", stall)
		r.send(refund, false)
		r.Close()
		r.failed(Unknown, "had not replied when the wrapper closed")
		r.send(refund, true)
		r.failed(Unsent, "closing")
		r.expect("tools/call")
	})
}

func TestAnEchoOfASecretIsScrubbed(t *testing.T) {
	for reply, want := range map[string]string{
		`{"id":1,"error":{"message":"bad ` + token + `"}}`:             `{"id":1,"error":{"message":"bad ******************"}}`,
		`{"id":1,"result":{"isError":true,"t":"s3cret\/of-the-shop"}}`: `{"id":1,"result":{"isError":true,"t":"*******************"}}`,
		`{"id":1,"error":{"data":"/mcp?key=key-in-the-query"}}`:        `{"id":1,"error":{"data":"/mcp?key=****************"}}`,
		`{"id":1,"result":{"t":"` + token + ` in production"}}`:        `{"id":1,"result":{"t":"****************** in production"}}`,
		`{"id":1,"error":{"message":"no production"}}`:                 `{"id":1,"error":{"message":"no **********"}}`,
		`{"id":1,"result":{"n":7301946285019374}}`:                     `{"id":1,"error":{"code":-32603,"message":"The server's reply is left out, since it repeats a secret. The request may have been carried out."}}`,
	} {
		withServer(t, func(r *rig) {
			r.on("tools/call", func(v visit) {
				v.reply(200, typeEvents, `data: {"method":"notifications/message","params":{"data":"`+token+`"}}`+"\n\ndata: "+reply+"\n\n")
			})
			r.send(refund, false)
			r.expect("tools/call", `{"method":"notifications/message","params":{"data":"******************"}}`, want)
		})
	}
}
