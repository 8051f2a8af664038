// The Claude Agent SDK. It skips canUseTool for a tool that is allowed already, so a PreToolUse hook asks.
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { authorize } from "./countersign.ts";
import { description, refund, schema, task } from "./refund.ts";

const waitSeconds = 24 * 60 * 60;

/** @type {import("@anthropic-ai/claude-agent-sdk").HookCallback} */
async function countersign(event, id, { signal }) {
  if (event.hook_event_name !== "PreToolUse") return {};
  const { allowed, input, note } = await authorize({
    tool: event.tool_name.replace(/^mcp__shop__/, ""),
    input: /** @type {import("./countersign.ts").Input} */ (event.tool_input),
    session: event.session_id,
    id,
    signal: AbortSignal.any([signal, AbortSignal.timeout(waitSeconds * 1000)]),
  });
  return {
    hookSpecificOutput: allowed
      ? { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput: input, additionalContext: note }
      : { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: note },
  };
}

const refundTool = tool("refund", description, schema.shape, async (input) => ({ content: [{ type: "text", text: refund(input) }] }));

for await (const message of query({
  prompt: task,
  options: {
    mcpServers: { shop: createSdkMcpServer({ name: "shop", tools: [refundTool] }) },
    tools: [], // None of the built-in ones.
    settingSources: [],
    maxTurns: 20,
    // Our wait ends before the SDK's, and what the hook does not allow is denied.
    hooks: { PreToolUse: [{ hooks: [countersign], timeout: waitSeconds + 60, onFailure: "block" }] },
    permissionMode: "dontAsk",
  },
})) {
  if (message.type === "result") console.log(message.subtype === "success" ? message.result : message.errors.join("\n"));
}
