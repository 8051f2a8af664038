// A Countersign client with no dependencies. Copy it into your project.
import { setTimeout as sleep } from "node:timers/promises";

export type Input = Record<string, unknown>;

export type Call = {
  tool: string;
  input: Input;
  /** Names the conversation. Its cards share a thread, and people can write to it. */
  session: string;
  /** The model's ID for this call, for the record. */
  id?: string;
  /** Ends the wait. The review stays open, and the same call joins it later. */
  signal?: AbortSignal;
};

/** An allow is good for one run, with this input, which people may have edited. The note is for the model. */
export type Decision = { allowed: boolean; input: Input; note: string };

type Verdict = { decision: string; url?: string; action?: { input: Input }; for_model?: string };

/** An error that asking again won't mend. */
class Refusal extends Error {}

async function post(path: string, key: string, body?: object, signal?: AbortSignal): Promise<string> {
  const server = (process.env.COUNTERSIGN_URL || "http://127.0.0.1:8484").trim().replace(/\/$/, "");
  const timeout = AbortSignal.timeout(60_000);
  const reply = await fetch(`${server}/api/v1${path}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.COUNTERSIGN_KEY}`, "Content-Type": "application/json", "Idempotency-Key": key },
    body: JSON.stringify(body),
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  const text = await reply.text();
  if (reply.ok) return text;
  throw new (reply.status === 429 || reply.status >= 500 ? Error : Refusal)(`${reply.status} ${text.trim()}`);
}

/** JSON.parse turns a long number into another, which nobody approved. */
function isRounded(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return value instanceof Object && Object.values(value).some(isRounded);
}

/** Waits until the call is allowed or denied. It never throws: a failure is a denial. */
export async function authorize({ tool, input, session, id, signal }: Call): Promise<Decision> {
  // With one key for all tries, a lost reply costs no approval and a budget counts the call once.
  // It is not made from the call's ID, since a second run under the same key would be allowed too.
  const key = crypto.randomUUID();
  const request = {
    // Without a server, a tool named like a coding agent's own, such as "task", could pass as read-only.
    action: { kind: "tool", server: "app", tool, input },
    editable: ["*"],
    session: { id: session },
    call_id: id,
    shared_call_id: true, // Some providers repeat their IDs.
  };
  const ask = async (wait: string): Promise<Verdict> => JSON.parse(await post(`/actions?wait=${wait}`, key, request, signal));

  try {
    let verdict = await ask("0s");
    if (verdict.decision === "pending") console.error(`Waiting for people: ${verdict.url}`);
    while (verdict.decision === "pending") {
      try {
        verdict = await ask("30s");
      } catch (error) {
        if (error instanceof Refusal) throw error; // The review outlasts anything else, such as a restart.
      }
      if (verdict.decision === "pending") await sleep(1000, null, { signal });
    }
    if (verdict.decision === "allow" && isRounded(verdict.action?.input)) {
      return { allowed: false, input, note: `${verdict.for_model}\n\nThe edited call was not run, since JavaScript would round one of its numbers.` };
    }
    return { allowed: verdict.decision === "allow", input: verdict.action?.input ?? input, note: verdict.for_model ?? "" };
  } catch (error) {
    // Any approval or message that this try won is kept for the next.
    await post("/actions/give-back", key, undefined, AbortSignal.timeout(2000)).catch(() => {});
    console.error(`No verdict from Countersign: ${(error instanceof Error && error.cause) || error}`);
    return { allowed: false, input, note: "Countersign could not check this call, so it was not run. This is not a person's refusal." };
  }
}

/** Runs an allowed call, and returns all that the model should read. An error of the tool's does not cost the note. */
export async function carryOut({ allowed, input, note }: Decision, run: (input: Input) => string | Promise<string>): Promise<string> {
  if (!allowed) return note;
  try {
    return `${await run(input)}\n\n${note}`.trim();
  } catch (error) {
    return `The tool failed. ${error}\n\n${note}`.trim();
  }
}
