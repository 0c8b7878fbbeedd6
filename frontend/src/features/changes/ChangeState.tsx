import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { capitalized } from "@/lib/format";
import { Tag, type Tone } from "@/ui/Tag";

type Change = Pick<Schemas["ChangeView"], "state" | "undone_by">;

const STATES: Record<Change["state"] | "undone", [Tone, string]> = {
  pending: ["active", "The job has not ended yet."],
  applied: ["good", "The change took effect."],
  unchanged: ["plain", "The values were already as requested."],
  incomplete: ["caution", "Some steps of the job were skipped, cancelled or interrupted."],
  failed: ["trouble", "The change was sent, and did not take effect."],
  refused: ["caution", "Nothing was sent to the server."],
  unconfirmed: ["caution", "The server has not confirmed the change, so it may or may not have taken effect."],
  undone: ["plain", "The old values have been put back."],
};

export function ChangeState({ change }: { change: Change }): ReactNode {
  const state = change.undone_by ? "undone" : change.state;
  const [tone, meaning] = STATES[state];
  return (
    <span title={meaning}>
      <Tag tone={tone}>{capitalized(state)}</Tag>
    </span>
  );
}
