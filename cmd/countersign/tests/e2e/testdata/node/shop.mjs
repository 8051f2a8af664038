// An MCP server over HTTP, on a loopback port of its own choice. It prints "listening URL", and then a line for each thing that happens.
//
//   --json            reply with JSON, not with event streams
//   --header 'N: v'   answer 401 to a request without this header
//
// /mcp speaks Streamable HTTP with sessions, and /sse the older HTTP+SSE. POST /forget ends every session, as a restart would.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { parseArgs } from "node:util";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const { values: flags } = parseArgs({ options: { json: { type: "boolean" }, header: { type: "string" } } });
const text = (text) => ({ content: [{ type: "text", text }] });

function newShop() {
  const shop = new McpServer({ name: "shop", version: "1" });
  shop.registerTool("refund", { inputSchema: { order: z.string(), cents: z.number() } }, ({ order, cents }) => {
    console.log(`ran refund ${order} ${cents}`);
    return text(`refunded ${cents} on ${order}`);
  });
  shop.registerTool("balance", { annotations: { readOnlyHint: true } }, () => text("100"));
  // Reports progress twice. With `interrupt`, it closes its stream in between, so the client has to resume.
  shop.registerTool("count", { inputSchema: { interrupt: z.boolean().optional() } }, async ({ interrupt }, call) => {
    console.log("ran count");
    const progressToken = call._meta?.progressToken;
    for (const progress of [1, 2]) {
      if (progressToken !== undefined) await call.sendNotification({ method: "notifications/progress", params: { progressToken, progress } });
      if (interrupt && progress === 1) call.closeSSEStream();
    }
    return text("counted");
  });
  // Asks the client on the call's own stream, or with `aside` on the session's standalone one.
  shop.registerTool("greet", { inputSchema: { aside: z.boolean().optional() } }, async ({ aside }, call) => {
    const form = { message: "Who are you?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } };
    const answer = await shop.server.elicitInput(form, aside ? {} : { relatedRequestId: call.requestId });
    return text(`hello ${answer.content.name}`);
  });
  shop.registerTool("hang", {}, async (call) => {
    console.log("ran hang");
    await new Promise((resolve) => call.signal.addEventListener("abort", resolve));
    console.log("canceled hang");
    return text("");
  });
  return shop;
}

const sessions = new Map();

async function newSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    enableJsonResponse: flags.json,
    eventStore: new InMemoryEventStore(),
    retryInterval: 10,
    onsessioninitialized: (id) => {
      sessions.set(id, transport);
      console.log("session opened");
    },
    onsessionclosed: (id) => {
      sessions.delete(id);
      console.log("session deleted");
    },
  });
  await newShop().connect(transport);
  return transport;
}

async function serve(request, response) {
  const url = new URL(request.url, "http://localhost");
  const route = `${request.method} ${url.pathname}`;
  if (route === "POST /forget") {
    const ended = [...sessions.values()];
    sessions.clear();
    await Promise.all(ended.map((transport) => transport.close()));
    return response.end();
  }
  const [name, value] = flags.header?.split(": ") ?? [];
  if (name && request.headers[name.toLowerCase()] !== value) return response.writeHead(401, { "WWW-Authenticate": "Bearer" }).end();
  if (route === "GET /sse") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    return newShop().connect(transport);
  }
  if (route === "POST /messages" && sessions.has(url.searchParams.get("sessionId"))) {
    return sessions.get(url.searchParams.get("sessionId")).handlePostMessage(request, response);
  }
  if (url.pathname !== "/mcp") return response.writeHead(404).end();
  const id = request.headers["mcp-session-id"];
  const transport = id ? sessions.get(id) : await newSession();
  if (!transport) return response.writeHead(404).end();
  return transport.handleRequest(request, response);
}

const server = createServer(serve).listen(0, "127.0.0.1", () => console.log(`listening http://127.0.0.1:${server.address().port}/mcp`));
