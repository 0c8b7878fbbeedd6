import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { duration, moment } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { known } from "@/ui/Figure";
import { TextLink } from "@/ui/TextLink";
import { tableOf } from "./facts";
import { describeGap, type Entry, type Gap, isGap, keyOf } from "./timeline";

export function RunLink({ run, children }: { run: Run; children: ReactNode }): ReactNode {
  const params = { serverId: useServerId(), runId: run.id };
  return (
    <TextLink
      title={tableOf(run)}
      truncate
      display="block"
      w="fit-content"
      maw="100%"
      to="/servers/$serverId/runs/$runId"
      params={params}
    >
      {children}
    </TextLink>
  );
}

/** A sampled run may have gone on until the next sample. */
export const tookOf = (run: Run): ReactNode =>
  known(run.seconds, (seconds) => `${run.ended_between && !run.record ? "≥ " : ""}${duration(seconds)}`);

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

/** Runs, with a row across the table wherever some are missing. */
export function RunTable({
  label,
  rows,
  columns,
}: {
  label: string;
  rows: Entry[];
  columns: Column<Run>[];
}): ReactNode {
  return (
    <DataTable
      label={label}
      rows={rows}
      rowKey={keyOf}
      columns={columns.map((column) => ({ ...column, cell: (row: Entry) => !isGap(row) && column.cell(row) }))}
      wholeRow={(row) => isGap(row) && <GapRow gap={row} />}
      holdUnderPointer
    />
  );
}
