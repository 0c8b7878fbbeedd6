import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { count, percent, plural, roughly } from "@/lib/format";
import { Unknown } from "@/ui/Figure";
import { blockedOn } from "./phases";
import { rangeOf } from "./slowness";

/** When a running vacuum will end. */
export function Outlook({ run }: { run: Run }): ReactNode {
  const { remaining_seconds: remaining, estimate } = run;
  if (run.ended_at !== null)
    return (
      <Text fw={600} c="dimmed">
        It has ended
      </Text>
    );
  if (!remaining || !estimate) {
    return (
      <Text>
        <Unknown why="An estimate needs the table's size and indexes, from a database that pgvac can read.">
          No estimate yet
        </Unknown>
      </Text>
    );
  }
  const blocked = run.leader && blockedOn(run.leader.wait_event);
  const pass = Math.min(
    (run.counters.index_passes ?? 0) + Number(run.phase !== "vacuuming heap"),
    estimate.index_passes,
  );
  const basis = estimate.earlier_runs ? ` and ${plural(estimate.earlier_runs, "earlier run")} of this table` : "";
  return (
    <Group justify="space-between" align="baseline" gap="0 12px" wrap="nowrap" role="group" aria-label="Estimate">
      <Text fw={600} truncate title={`From its pace so far${basis}.`}>
        About {roughly(remaining.likely)} left{" "}
        <Text span size="sm" c="dimmed" fw={400}>
          {blocked ? `once its ${blocked} ends` : rangeOf(remaining)}
          {estimate.index_passes > 1 && `, pass ${count(pass)} of about ${count(estimate.index_passes)}`}
        </Text>
      </Text>
      <Text fw={600} flex="none">
        {percent(estimate.share)}{" "}
        <Text span size="sm" c="dimmed" fw={400}>
          done
        </Text>
      </Text>
    </Group>
  );
}
