// Uses shop.mjs through the wrapper. Arguments: the countersign program, the server's URL, and "streams" to try those too.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [program, url, streams] = process.argv.slice(2);
const client = new Client({ name: "e2e", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "Ada" } }));
const args = ["mcp", "wrap", "--url", url, "--header", "Authorization: Bearer env:SHOP_TOKEN"];
await client.connect(new StdioClientTransport({ command: program, args, env: process.env }));
await client.listTools();

async function call(step, name, args = {}) {
  const result = await client.callTool({ name, arguments: args }, undefined, { onprogress: ({ message }) => console.log(`${step}: ${message}`) });
  console.log(`${step}: ${result.content.map((part) => part.text).join(" ")}`);
}

if (streams) {
  await call("in the call", "greet");
  await call("aside", "greet", { aside: true });
}
await Promise.all([call("refund", "refund", { order: "A-1", cents: 12900 }), call("balance", "balance")]);
await client.close();
