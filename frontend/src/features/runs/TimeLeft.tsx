import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { count, duration, moment, percent, plural, roughly } from "@/lib/format";
import { Unknown } from "@/ui/Figure";
import { BLOCKER_NAMES } from "./phases";
import { rangeOf } from "./slowness";

const ENDINGS = {
  succeeded: "The vacuum has finished",
  cancelled: "The vacuum was cancelled",
  failed: "The vacuum failed",
  skipped: "The vacuum skipped the table",
  unknown: "The vacuum has ended, with no outcome reported yet",
};

function Done({ share }: { share: number }): ReactNode {
  return (
    <Text fw={600} flex="none">
      {percent(share)}{" "}
      <Text span size="sm" c="dimmed" fw={400}>
        done
      </Text>
    </Text>
  );
}

/** Says when a running vacuum will end, or that it has stalled. */
export function TimeLeft({ run, stale }: { run: Run; stale?: boolean }): ReactNode {
  const { remaining_seconds: remaining, estimate, stall } = run;
  if (run.ended_at !== null || stale) {
    return (
      <Text fw={600} c="dimmed">
        {run.ended_at !== null && ENDINGS[run.outcome ?? "unknown"]}
        {run.ended_at === null && (estimate ? `${percent(estimate.share)} done when last seen` : "Time left unknown")}
      </Text>
    );
  }
  if (stall) {
    return (
      <Group justify="space-between" align="baseline" gap="0 12px" wrap="nowrap" role="group" aria-label="Estimate">
        <Text fw={600} c="var(--trouble)">
          Stalled for {duration(stall.seconds)}{" "}
          <Text span size="sm" c="dimmed" fw={400}>
            since {moment(stall.since)}
            {stall.blocked_by && `, in a ${BLOCKER_NAMES[stall.blocked_by]}`}
          </Text>
        </Text>
        {estimate && <Done share={estimate.share} />}
      </Group>
    );
  }
  if (!remaining || !estimate) {
    return (
      <Text>
        <Unknown why="An estimate needs the table's size and indexes, from a database that pgvac can read.">
          No estimate yet
        </Unknown>
      </Text>
    );
  }
  const range = rangeOf(remaining);
  const blocker = run.leader?.blocked_by;
  const pass = Math.min(run.index_pass, estimate.index_passes);
  const earlierRuns = estimate.earlier_runs ? ` and ${plural(estimate.earlier_runs, "earlier run")} of this table` : "";
  return (
    <Group justify="space-between" align="baseline" gap="0 12px" wrap="nowrap" role="group" aria-label="Estimate">
      <Text fw={600} title={`This is estimated from the vacuum's pace so far${earlierRuns}.`}>
        About {roughly(remaining.likely)} left{" "}
        <Text span size="sm" c="dimmed" fw={400}>
          {[
            blocker ? `once its ${BLOCKER_NAMES[blocker]} ends` : range && `(${range})`,
            estimate.index_passes > 1 && `index pass ${count(pass)} of about ${count(estimate.index_passes)}`,
          ]
            .filter(Boolean)
            .join(", ")}
        </Text>
      </Text>
      <Done share={estimate.share} />
    </Group>
  );
}
