import type { ReactNode } from "react";
import type { Run, Schemas } from "@/api/client";
import { percent } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { STAGES } from "./phases";
import classes from "./RunCard.module.css";

function progressText({ stage, state, fraction }: Schemas["StageProgress"], run: Run): string {
  if (state === "done") return "✓";
  if (state === "skipped") return state;
  if (state === "ahead" || run.ended_at !== null || fraction === null) return "";
  const { indexes_processed: processed, indexes_total: total } = run.counters;
  return stage === "indexes" || stage === "cleanup" ? `${processed} of ${total}` : percent(fraction);
}

/** Each stage fills by its own progress. Where there is an estimate, each is as wide as its expected time. */
export function StageBar({ run }: { run: Run }): ReactNode {
  const expectedSeconds = new Map<string, number>(
    run.estimate?.stages.map(({ stage, spent_seconds, remaining_seconds }) => [
      stage,
      spent_seconds + remaining_seconds,
    ]),
  );
  const total = [...expectedSeconds.values()].reduce((sum, seconds) => sum + seconds, 0);
  const width = (stage: string): number => (total ? Math.round(((expectedSeconds.get(stage) ?? 0) / total) * 100) : 1);
  return (
    <ol className={classes.stages} aria-label="Stages">
      {run.stages.map((progress) => (
        <li
          key={progress.stage}
          style={{ flexGrow: width(progress.stage) }}
          aria-current={progress.state === "active" ? "step" : undefined}
        >
          <div>
            <span>{STAGES[progress.stage].label}</span> <span>{progressText(progress, run)}</span>
          </div>
          <Meter fraction={progress.fraction} color={STAGES[progress.stage].color} />
        </li>
      ))}
    </ol>
  );
}
