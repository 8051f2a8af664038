// Asks, polls and withdraws through the official SDK. Arguments: "http", or "stdio" and the countersign program.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [over, program] = process.argv.slice(2);
const client = new Client({ name: "e2e", version: "1" });
await client.connect(
  over === "stdio"
    ? new StdioClientTransport({ command: program, args: ["mcp"], env: process.env })
    : new StreamableHTTPClientTransport(new URL("/mcp", process.env.COUNTERSIGN_URL), {
        requestInit: { headers: { Authorization: `Bearer ${process.env.COUNTERSIGN_KEY}` } },
      }),
);

// Once it has the list, the SDK checks each result against its tool's output schema.
assert.equal((await client.listTools()).tools.length, 10);
async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  return result.structuredContent;
}

let review = await call("request_review", { question: "Ship it?", choices: ["yes", "hold"] });
assert.equal((await call("get_review", { id: review.id, wait: "10ms" })).status, "open");
console.log(`asked ${review.id}`);
while (review.status === "open") review = await call("get_review", { id: review.id, wait: "50s" });
console.log(`${review.outcome} by ${review.answered_by}: ${review.answer_comment}`);

const spare = await call("ask_clarification", { question: "Which region?" });
console.log(`${(await call("withdraw_review", { id: spare.id })).status} ${spare.id}`);

const late = await client.callTool({ name: "withdraw_review", arguments: { id: review.id } });
assert.ok(late.isError);
assert.equal(JSON.parse(late.content[0].text).code, "NOT_OPEN");

const prompt = await client.callTool({ name: "permission_prompt", arguments: { tool_name: "Bash", input: { command: "deploy" } } }, undefined, {
  onprogress: () => console.log("progress"),
});
console.log(`prompt ${prompt.content[0].text}`);
await client.close();
