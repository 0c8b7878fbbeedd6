import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { duration, moment } from "@/lib/format";
import { known } from "@/ui/Figure";
import { Name } from "@/ui/Name";
import { TextLink } from "@/ui/TextLink";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { describeGap, type Gap, isGap, type RunOrGap, rowKey } from "./gaps";

export function RunLink({ run, children }: { run: Run; children: string }): ReactNode {
  const params = { serverId: useServerId(), runId: run.id };
  return (
    <TextLink display="block" w="fit-content" maw="100%" to="/servers/$serverId/runs/$runId" params={params}>
      <Name>{children}</Name>
    </TextLink>
  );
}

export const runDuration = (run: Run): ReactNode =>
  known(run.seconds, (seconds) => `${run.seconds_at_least ? "≥ " : ""}${duration(seconds)}`);

function GapRow({ gap }: { gap: Gap }): ReactNode {
  const { what, why } = describeGap(gap);
  return (
    <Text size="xs" c="dimmed" style={{ whiteSpace: "normal" }}>
      <Text span size="sm" fw={600} c="var(--caution)" display="block">
        {what}
      </Text>
      From {moment(gap.started_at)} to {moment(gap.ended_at)}. {why}
    </Text>
  );
}

/** Lists runs, with a row across the table wherever some are missing. */
export function RunTable({
  label,
  rows,
  columns,
}: {
  label: string;
  rows: RunOrGap[];
  columns: Column<Run>[];
}): ReactNode {
  return (
    <DataTable
      label={label}
      rows={rows}
      rowKey={rowKey}
      columns={columns.map((column) => ({ ...column, cell: (row: RunOrGap) => !isGap(row) && column.cell(row) }))}
      wholeRow={(row) => isGap(row) && <GapRow gap={row} />}
      holdUnderPointer
    />
  );
}
