import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { TableNameLink } from "@/features/tables/TableLink";
import { count } from "@/lib/format";
import { Time } from "@/ui/Time";
import { type Column, DataTable } from "@/ui/tables/DataTable";

type Fallback = Schemas["FallbackView"];

const COLUMNS: Column<Fallback>[] = [
  {
    header: "Why not in parallel",
    cell: ({ explanation, serial, table }) => (
      <Text size="sm" style={{ whiteSpace: "normal", overflowWrap: "anywhere" }}>
        {table && (
          <>
            <TableNameLink table={table} inText />:{" "}
          </>
        )}
        {explanation.detail}{" "}
        <Text span inherit c="dimmed">
          {!serial && "The table's updates and deletes are applied one transaction at a time. "}
          {explanation.hint}
        </Text>
      </Text>
    ),
  },
  { header: "Transactions", numeric: true, width: 110, cell: (row) => count(row.transactions) },
  { header: "Last seen", numeric: true, width: 110, from: "sm", cell: (row) => <Time at={row.last_at} /> },
];

export function Fallbacks({ name, fallbacks }: { name: string; fallbacks: Fallback[] }): ReactNode {
  const rows = fallbacks.map((fallback, index) => ({ ...fallback, index }));
  return (
    <DataTable
      label={`Transactions of ${name} that were not applied in parallel`}
      rows={rows}
      rowKey={({ index }) => String(index)}
      columns={COLUMNS}
    />
  );
}
