import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { TableLink } from "@/features/tables/TableLink";
import { capitalized, count, percent } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { known } from "@/ui/Figure";
import { Empty, Panel } from "@/ui/Panel";
import { Tag, type Tone } from "@/ui/Tag";
import { Time } from "@/ui/Time";

type Row = Schemas["OverdueTable"];

const WAITS: Partial<Record<Row["verdict"]["kind"], [string, Tone]>> = {
  disabled: ["Autovacuum off", "caution"],
  repeatedly_cancelled: ["Cancelled", "caution"],
  locked: ["Locked", "caution"],
  horizon_held: ["Horizon held", "caution"],
  waiting_for_slot: ["No free slot", "caution"],
  running: ["Starting", "good"],
};

const COLUMNS: Column<Row>[] = [
  {
    key: "table",
    header: "Table",
    cell: (row) => (
      <>
        <TableLink table={row.table} toastOf={row.toast_of} />
        <small>
          {row.database} · {capitalized(row.reason)}
        </small>
      </>
    ),
  },
  {
    key: "why",
    header: "Why it waits",
    width: 132,
    cell: ({ verdict }) => {
      const [label, tone] = WAITS[verdict.kind] ?? ["Next round", "plain"];
      return (
        <span title={verdict.detail}>
          <Tag tone={tone}>{label}</Tag>
        </span>
      );
    },
  },
  {
    key: "share",
    header: "Of its threshold",
    width: 130,
    numeric: true,
    from: "sm",
    cell: ({ forced, share }) => (forced ? "forced" : known(share, percent)),
  },
  {
    key: "since",
    header: "Seen due",
    width: 120,
    numeric: true,
    from: "md",
    cell: ({ due_since: at }) => (at ? <Time at={at} /> : known(null, count)),
  },
];

export function Overdue({ queue: { items, total } }: { queue: Schemas["OverdueTables"] }): ReactNode {
  const aside = total > items.length && (
    <Text size="xs" c="dimmed">
      The first {count(items.length)} of {count(total)}
    </Text>
  );
  return (
    <Panel title="Waiting for a vacuum" aside={aside} flush>
      {items.length ? (
        <DataTable
          label="Overdue tables"
          rows={items}
          rowKey={({ table }) => table.id}
          columns={COLUMNS}
          holdUnderPointer
        />
      ) : (
        <Empty title="No table is waiting" />
      )}
    </Panel>
  );
}
