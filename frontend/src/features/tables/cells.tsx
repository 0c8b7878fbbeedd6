import { Box, Group, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Table } from "@/api/client";
import { vacuumsQuery } from "@/api/stream";
import { useServerId } from "@/features/servers/useServer";
import { bytes, compact, count, percent, qualified } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import type { Column } from "@/ui/DataTable";
import { Unknown } from "@/ui/Figure";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { nearestTrigger, triggerColor } from "./triggers";

export type TableSort = "trigger" | "name" | "size" | "rows" | "dead_rows" | "xid_age" | "last_vacuum";

export const WHY_UNCOUNTED: Record<Table["statistics"], string> = {
  counted: "",
  reset:
    "The server's counters began after these rows were loaded: a crash, a reset or a restore. ANALYZE recounts them.",
  standby: "A standby does not count rows. Look at the primary.",
  off: "track_counts is off. Turn it on and reload.",
};
const NEVER_MEASURED = "The table has never been vacuumed or analyzed. ANALYZE measures it.";

function Count({ value }: { value: number }): ReactNode {
  return <span title={count(value)}>{compact(value)}</span>;
}

export const sizeOf = (table: Table): ReactNode =>
  table.size_bytes === null ? <Unknown why={NEVER_MEASURED} /> : bytes(table.size_bytes);

export const rowsOf = (table: Table): ReactNode =>
  table.rows === null ? <Unknown why={NEVER_MEASURED} /> : <Count value={table.rows} />;

export const deadRowsOf = (table: Table): ReactNode =>
  table.dead_rows === null ? <Unknown why={WHY_UNCOUNTED[table.statistics]} /> : <Count value={table.dead_rows} />;

export const ageOf = (table: Table): ReactNode =>
  table.xid_age === null ? (
    <Unknown why="It stores no rows, so it has no age.">none</Unknown>
  ) : (
    <Count value={table.xid_age} />
  );

export function lastOf(table: Table, kind: "vacuums" | "analyzes"): ReactNode {
  const at = [table[kind]?.last_manual_at, table[kind]?.last_auto_at]
    .flatMap((time) => time ?? [])
    .toSorted()
    .at(-1);
  if (at) return <Time at={at} />;
  if (table.statistics !== "counted") return <Unknown why={WHY_UNCOUNTED[table.statistics]} />;
  if (table.kind === "partitioned" && kind === "vacuums")
    return <Unknown why="Each partition is vacuumed by itself.">by partition</Unknown>;
  return <Unknown why="There has been none since the server's counters began.">none yet</Unknown>;
}

export function KindTags({ table }: { table: Table }): ReactNode {
  const kind = {
    table: table.parent && "partition",
    materialized_view: "materialized view",
    partitioned: "partitioned",
    toast: "TOAST",
  }[table.kind];
  return (
    <>
      {kind && <Tag>{kind}</Tag>}
      {table.persistence !== "permanent" && <Tag>{table.persistence}</Tag>}
      {table.system && <Tag>system</Tag>}
    </>
  );
}

function Name({ table }: { table: Table }): ReactNode {
  const serverId = useServerId();
  const running = useQuery({
    ...vacuumsQuery(serverId),
    select: ({ items, stale }) => !stale && items.find((run) => run.table_id === table.id)?.kind,
  }).data;
  const owner =
    table.kind === "toast" && table.parent ? `, of ${qualified(table.parent.schema, table.parent.name)}` : "";
  return (
    <>
      <Group gap={6} wrap="nowrap">
        <TextLink truncate fw={500} to="/servers/$serverId/tables/$tableId" params={{ serverId, tableId: table.id }}>
          {qualified(table.schema, table.name)}
        </TextLink>
        <Group gap={6} wrap="nowrap" visibleFrom="sm">
          <KindTags table={table} />
        </Group>
      </Group>
      <Text size="xs" c="dimmed" truncate>
        {table.database}
        {owner}
        {running && (
          <Text span inherit fw={600} c="var(--good)">
            {running === "analyze" ? " · analyzing now" : " · vacuuming now"}
          </Text>
        )}
      </Text>
    </>
  );
}

function NearestTrigger({ table }: { table: Table }): ReactNode {
  const trigger = nearestTrigger(table);
  const off = table.autovacuum_off;
  if (!trigger)
    return <Unknown why={off ? `${off.detail} ${off.hint}` : WHY_UNCOUNTED[table.statistics]}>none</Unknown>;
  return (
    <Box title={`${count(trigger.value)} ${trigger.counts}; ${trigger.starts} starts at ${count(trigger.firesAt)}`}>
      <Group justify="space-between" gap="0 6px" mb={4} fz="xs">
        <Text span inherit c="dimmed" truncate>
          {off ? <Unknown why={`${off.detail} ${off.hint}`}>autovacuum off</Unknown> : trigger.counts}
        </Text>
        <Text span inherit fw={600} c={trigger.share >= 1 ? "var(--caution)" : undefined}>
          {table.due && "due, "}
          {percent(trigger.share)}
        </Text>
      </Group>
      <Meter share={trigger.share} color={triggerColor(table, trigger)} height={5} />
    </Box>
  );
}

export const TABLE_COLUMNS: Column<Table, TableSort>[] = [
  { key: "name", header: "Table", sort: "name", cell: (table) => <Name table={table} /> },
  {
    key: "trigger",
    header: "Nearest trigger",
    sort: "trigger",
    width: "clamp(136px, 16vw, 220px)",
    cell: (table) => <NearestTrigger table={table} />,
  },
  { key: "dead", header: "Dead rows", sort: "dead_rows", width: 112, numeric: true, from: "sm", cell: deadRowsOf },
  { key: "rows", header: "Rows", sort: "rows", width: 108, numeric: true, from: "lg", cell: rowsOf },
  { key: "size", header: "Heap size", sort: "size", width: 100, numeric: true, from: "md", cell: sizeOf },
  { key: "age", header: "XID age", sort: "xid_age", width: 108, numeric: true, from: "lg", cell: ageOf },
  {
    key: "vacuumed",
    header: "Last vacuum",
    sort: "last_vacuum",
    width: 120,
    numeric: true,
    from: "md",
    cell: (table) => lastOf(table, "vacuums"),
  },
];
