// The OpenAI Agents SDK. Its needsApproval can't carry an edit, so the tool asks.
import { Agent, run, tool } from "@openai/agents";
import { authorize, carryOut } from "./countersign.ts";
import { description, refund, schema, task } from "./refund.ts";

const session = crypto.randomUUID();

const refundTool = tool({
  name: "refund",
  description,
  parameters: schema,
  async execute(input, _context, details) {
    const decision = await authorize({ tool: "refund", input, session, id: details?.toolCall?.callId, signal: details?.signal });
    return carryOut(decision, refund);
  },
});

const agent = new Agent({ name: "Support", tools: [refundTool] });
const result = await run(agent, task, { maxTurns: 20 });
console.log(result.finalOutput);
