import { SegmentedControl } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { TableLink } from "@/features/tables/TableLink";
import { bytes, count, distant, percent } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { known, Unknown } from "@/ui/Figure";
import { Empty, Panel } from "@/ui/Panel";

const route = getRouteApi("/app/servers/$serverId/wraparound");

const COLUMNS: Column<Schemas["OldRelation"]>[] = [
  {
    key: "name",
    header: "Relation",
    cell: ({ table, toast_of: owner, database, system, temporary, running }) => (
      <>
        <TableLink table={table} toastOf={owner} />
        <small>
          {[database, system && "catalog", temporary && "temporary", running && "being vacuumed"]
            .filter(Boolean)
            .join(" · ")}
        </small>
      </>
    ),
  },
  { key: "age", header: "Age", width: 124, numeric: true, cell: ({ age }) => count(age) },
  {
    key: "share",
    header: "Of forced age",
    width: 120,
    numeric: true,
    from: "sm",
    cell: ({ age, forced_age: limit }) => known(limit && age / limit, percent),
  },
  {
    key: "size",
    header: "Heap size",
    width: 110,
    numeric: true,
    from: "md",
    cell: ({ size_bytes: size }) => known(size, bytes),
  },
  {
    key: "time",
    header: "Freezing takes",
    width: 130,
    numeric: true,
    from: "sm",
    cell: ({ temporary, freeze_seconds: seconds }) =>
      temporary ? (
        <Unknown why="Autovacuum cannot reach a temporary table. Only its session can vacuum it.">never comes</Unknown>
      ) : (
        known(seconds, (value) => (value < 1 ? "under 1 s" : distant(value)))
      ),
  },
];

export function Oldest({ wraparound }: { wraparound: Schemas["Wraparound"] }): ReactNode {
  const { by } = route.useSearch();
  const navigate = route.useNavigate();
  const rows = by ? wraparound.oldest_by_multixact : wraparound.oldest_by_xid;
  const picker = (
    <SegmentedControl
      size="xs"
      aria-label="Age in"
      data={["XIDs", "Multixacts"]}
      value={by ? "Multixacts" : "XIDs"}
      onChange={(next) => navigate({ search: { by: next === "XIDs" ? undefined : "multixact" }, resetScroll: false })}
    />
  );
  return (
    <Panel title="Oldest relations" aside={picker} flush>
      {rows.length ? (
        <DataTable
          label="Oldest relations"
          rows={rows}
          rowKey={({ table }) => table.id}
          columns={COLUMNS}
          holdUnderPointer
        />
      ) : (
        <Empty title="None has any age" />
      )}
    </Panel>
  );
}
