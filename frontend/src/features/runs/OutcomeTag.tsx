import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { capitalized } from "@/lib/format";
import { Unknown } from "@/ui/Figure";
import { Tag, type Tone } from "@/ui/Tag";

const TONES: Record<NonNullable<Run["outcome"]>, Tone> = {
  succeeded: "good",
  cancelled: "caution",
  skipped: "caution",
  failed: "trouble",
};

export function OutcomeTag({ outcome }: { outcome: Run["outcome"] }): ReactNode {
  if (outcome === null)
    return <Unknown why="pgvac saw this run's progress, but the server did not report how it ended." />;
  return <Tag tone={TONES[outcome]}>{capitalized(outcome)}</Tag>;
}
