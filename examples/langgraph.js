// LangGraph. Each tool call interrupts the graph, which resumes once the call is decided.
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, createMiddleware, tool, ToolMessage } from "langchain";
import { authorize, carryOut } from "./countersign.ts";
import { description, refund, schema, task } from "./refund.ts";

// The graph resumes with a ticket for a decision. An allow that stood in a checkpoint would run again after a crash.
const decisions = new Map();

const countersign = createMiddleware({
  name: "Countersign",
  // On a resume this runs again from its first line, so the asking is done outside the graph.
  async wrapToolCall(request, handler) {
    const { name, args, id = "" } = request.toolCall;
    let decision;
    while (!decision) {
      const ticket = interrupt({ tool: name, input: args, id });
      decision = decisions.get(ticket);
      decisions.delete(ticket);
    }
    const content = await carryOut(decision, async (input) => {
      const result = await handler({ ...request, toolCall: { ...request.toolCall, args: input } });
      if (!ToolMessage.isInstance(result)) throw new Error("This middleware takes only tools that return content.");
      return result.text;
    });
    return new ToolMessage({ name, content, tool_call_id: id });
  },
});

const agent = createAgent({
  model: new ChatOpenAI({ model: "gpt-5.6-luna", useResponsesApi: true }),
  tools: [tool(refund, { name: "refund", description, schema })],
  middleware: [countersign],
  checkpointer: new MemorySaver(),
});

const session = crypto.randomUUID();
const config = { configurable: { thread_id: session } };

let result = await agent.invoke({ messages: [{ role: "user", content: task }] }, config);
while (result.__interrupt__?.length) {
  // One at a time: an allow that waited for another call's answer could run after a pause.
  const { id, value } = result.__interrupt__[0];
  const call = /** @type {import("./countersign.ts").Call} */ (value);
  const ticket = crypto.randomUUID();
  decisions.set(ticket, await authorize({ ...call, session }));
  result = await agent.invoke(new Command({ resume: { [String(id)]: ticket } }), config);
}
console.log(result.messages.at(-1)?.text);
