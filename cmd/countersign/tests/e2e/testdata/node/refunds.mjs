// Refunds through a remote MCP server as a model would, retrying while a call is held.
// Arguments: the server's URL, and the countersign program to wrap it with. Without one, requests go to HTTP_PROXY.
import { request } from "node:http";
import { Readable } from "node:stream";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, program] = process.argv.slice(2);

// Node 20's own fetch takes no proxy.
function viaProxy(target, { method, headers, body, signal }) {
  const proxy = new URL(process.env.HTTP_PROXY);
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  headers = { ...Object.fromEntries(new Headers(headers)), "Proxy-Authorization": `Basic ${login}` };
  return new Promise((resolve, reject) => {
    const answered = (reply) => resolve(new Response(Readable.toWeb(reply), { status: reply.statusCode, headers: reply.headers }));
    request({ host: proxy.hostname, port: proxy.port, path: String(target), method, headers, signal }, answered).on("error", reject).end(body);
  });
}

function newTransport() {
  if (program) return new StdioClientTransport({ command: program, args: ["mcp", "wrap", "--url", url], env: process.env });
  return new (url.endsWith("/sse") ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), { fetch: viaProxy });
}

// Each try has a session of its own. The ping gives its call another id than the last.
let tries = 0;
async function refund(step, cents) {
  const client = new Client({ name: "e2e", version: "1" });
  await client.connect(newTransport());
  await client.listTools();
  if (tries++ % 2) await client.ping();
  const onprogress = ({ message }) => console.log(`${step} held: ${message}`);
  const text = await client.callTool({ name: "refund", arguments: { order: "A-1", cents } }, undefined, { onprogress }).then(
    (result) => `${result.isError ? "failed" : "done"}: ${result.content[0].text}`,
    (error) => `threw: ${error.message}`,
  );
  await client.transport.terminateSession?.();
  await client.close();
  const held = text.includes("retry the same call");
  console.log(`${step} ${held ? "held: " : ""}${text}`);
  if (held) await refund(step, cents);
}

await refund("small", 50);
await refund("first", 5000);
await refund("second", 5000);
