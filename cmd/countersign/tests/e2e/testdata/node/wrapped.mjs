// Writes a file twice through the reference filesystem server, behind the wrapper. Arguments: the countersign program and a folder.
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [program, folder] = process.argv.slice(2);
const server = fileURLToPath(new URL("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", import.meta.url));
const client = new Client({ name: "e2e", version: "1" });
await client.connect(
  new StdioClientTransport({ command: program, args: ["mcp", "wrap", "--name", "files", "--", process.execPath, server, folder], env: process.env }),
);
await client.listTools();

async function call(step, name, args) {
  const result = await client.callTool({ name, arguments: args }, undefined, {
    onprogress: ({ message }) => console.log(`${step} held: ${message}`),
  });
  console.log(`${step} ${result.isError ? "failed" : "done"}: ${result.content[0].text}`);
}

const path = `${folder}/notes.txt`;
await call("early read", "read_text_file", { path });
await call("first write", "write_file", { path, content: "hello" });
await call("late read", "read_text_file", { path });
await call("second write", "write_file", { path, content: "hello" });
await client.close();
