// Asks before a call, with no framework and no model.
import { authorize } from "./countersign.ts";

const { allowed, input, note } = await authorize({
  tool: "refund",
  input: { order: "A-1042", cents: Number(process.argv[2] ?? 12900) },
  session: crypto.randomUUID(),
});
if (allowed) console.log(`[refund] ${input.order} ${input.cents}`);
if (note) console.log(note);
process.exitCode = allowed ? 0 : 1;
