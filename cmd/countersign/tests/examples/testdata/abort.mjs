// Waits for the call that plain.ts makes, until it is interrupted.
import { authorize } from "../../../../../examples/countersign.ts";

const waiting = new AbortController();
process.on("SIGINT", () => waiting.abort());
console.log(await authorize({ tool: "refund", input: { order: "A-1042", cents: 12900 }, session: "s1", signal: waiting.signal }));
