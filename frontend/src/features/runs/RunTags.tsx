import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { Tag } from "@/ui/Tag";
import { commandOf } from "./facts";
import { OutcomeTag } from "./OutcomeTag";

export function RunTags({ run, showOutcome }: { run: Run; showOutcome: boolean }): ReactNode {
  return (
    <>
      <Tag>{commandOf(run)}</Tag>
      {showOutcome && (run.outcome ? <OutcomeTag outcome={run.outcome} /> : <Tag>Outcome unknown</Tag>)}
      {run.started_by === "autovacuum_wraparound" && <Tag tone="caution">anti-wraparound</Tag>}
      {run.mode === "aggressive" && <Tag>aggressive</Tag>}
      {run.mode === "failsafe" && <Tag tone="trouble">failsafe</Tag>}
    </>
  );
}
