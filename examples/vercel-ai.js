// The Vercel AI SDK. Its toolApproval can't carry an edit, so the tool asks.
import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, tool } from "ai";
import { authorize, carryOut } from "./countersign.ts";
import { description, refund, schema, task } from "./refund.ts";

const session = crypto.randomUUID();

const refundTool = tool({
  description,
  inputSchema: schema,
  async execute(input, { toolCallId, abortSignal }) {
    const decision = await authorize({ tool: "refund", input, session, id: toolCallId, signal: abortSignal });
    return carryOut(decision, refund);
  },
});

const result = await generateText({
  model: openai("gpt-5.6-luna"),
  tools: { refund: refundTool },
  prompt: task,
  stopWhen: isStepCount(20),
});
console.log(result.text);
