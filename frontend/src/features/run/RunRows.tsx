import { Anchor, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { duration, moment, secondsBetween } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { useOpenRun } from "./RunDialog";
import { describeGap, type Entry, type Gap, isGap, keyOf } from "./timeline";

export function RunLink({ run, children }: { run: Run; children: ReactNode }): ReactNode {
  const open = useOpenRun();
  return (
    <Anchor component="button" inherit truncate display="block" maw="100%" onClick={() => open(run.id)}>
      {children}
    </Anchor>
  );
}

/** A sampled run may have gone on until the next sample. */
export const tookOf = (run: Run): string =>
  `${run.record ? "" : "≥ "}${duration(secondsBetween(run.started_at, run.observed_at))}`;

export const workersOf = (run: Run): number => run.record?.workers_launched ?? run.lanes.length - 1;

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
