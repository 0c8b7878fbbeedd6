import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { percent } from "@/lib/format";
import { Meter } from "@/ui/Meter";
import { type StageState, stagesOf } from "./phases";
import classes from "./RunCard.module.css";

function note({ state, share, phases }: StageState, run: Run): string {
  if (state === "done") return "✓";
  if (state === "skipped") return state;
  if (state === "ahead" || run.ended_at !== null || share === null) return "";
  const { indexes_processed: processed, indexes_total: total } = run.counters;
  return phases.includes(run.phase) && run.phase.endsWith("indexes") ? `${processed} of ${total}` : percent(share);
}

/** Each stage fills by its own progress. They are equally wide because their durations are not known in advance. */
export function StageBar({ run }: { run: Run }): ReactNode {
  return (
    <ol className={classes.stages} aria-label="Stages">
      {stagesOf(run).map((stage) => (
        <li key={stage.label} aria-current={stage.state === "active" ? "step" : undefined}>
          <div>
            <span>{stage.label}</span> <span>{note(stage, run)}</span>
          </div>
          <Meter share={stage.share} color={stage.color} />
        </li>
      ))}
    </ol>
  );
}
