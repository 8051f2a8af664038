// The tool and the task that all the examples share.
import { z } from "zod";

export const task = process.argv[2] ?? "Refund 12900 cents on order A-1042.";
export const description = "Refunds part or all of an order.";
export const schema = z.object({ order: z.string(), cents: z.int().positive() });

export function refund(input: unknown): string {
  const { order, cents } = schema.parse(input); // An edit keeps a field's JSON type, but may break the schema.
  console.log(`[refund] ${order} ${cents}`);
  return `Refunded ${cents} cents on order ${order}.`;
}
