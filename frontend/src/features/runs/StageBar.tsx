import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { percent } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { type StageState, stagesOf } from "./phases";
import classes from "./RunCard.module.css";

function note({ state, share, phases }: StageState, run: Run): string {
  if (state === "done") return "✓";
  if (state === "skipped") return state;
  if (state === "ahead" || run.ended_at !== null || share === null) return "";
  const { indexes_processed: processed, indexes_total: total } = run.counters;
  return phases.includes(run.phase) && run.phase.endsWith("indexes") ? `${processed} of ${total}` : percent(share);
}

/** Each stage fills by its own progress, and is as wide as its expected time where there is an estimate. */
export function StageBar({ run }: { run: Run }): ReactNode {
  const seconds = new Map(run.estimate?.stages.map((one) => [one.stage, one.spent_seconds + one.remaining_seconds]));
  const total = [...seconds.values()].reduce((sum, part) => sum + part, 0);
  const width = ({ estimated }: StageState): number =>
    total && estimated ? Math.round(((seconds.get(estimated) ?? 0) / total) * 100) : 1;
  return (
    <ol className={classes.stages} aria-label="Stages">
      {stagesOf(run).map((stage) => (
        <li
          key={stage.label}
          style={{ flexGrow: width(stage) }}
          aria-current={stage.state === "active" ? "step" : undefined}
        >
          <div>
            <span>{stage.label}</span> <span>{note(stage, run)}</span>
          </div>
          <Meter share={stage.share} color={stage.color} />
        </li>
      ))}
    </ol>
  );
}
