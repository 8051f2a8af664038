// An MCP server with one tool, which has a closed output schema. It appends each call's arguments to the file that its argument names.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const refund = {
  name: "refund",
  description: "Refunds an order.",
  inputSchema: { type: "object", properties: { order: { type: "string" }, cents: { type: "integer" } }, required: ["order", "cents"] },
  outputSchema: { type: "object", properties: { done: { type: "boolean" } }, required: ["done"], additionalProperties: false },
};
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } }),
  "tools/list": () => ({ tools: [refund] }),
  "tools/call": ({ arguments: { order, cents } }) => {
    appendFileSync(process.argv[2], `${order} ${cents}\n`);
    return { content: [{ type: "text", text: '{"done":true}' }], structuredContent: { done: true } };
  },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: "No such method." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
