import { SegmentedControl } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { TableNameLink } from "@/features/tables/TableLink";
import { bytes, count, distant, percent } from "@/lib/format";
import { known, Unknown } from "@/ui/Figure";
import { Empty, Panel } from "@/ui/Panel";
import { type Column, DataTable } from "@/ui/tables/DataTable";

const route = getRouteApi("/app/servers/$serverId/wraparound");

const columnsFor = (outdated: boolean): Column<Schemas["OldRelation"]>[] => [
  {
    header: "Relation",
    cell: ({ table, toast_of: toastOf, database, system, temporary, running }) => (
      <>
        <TableNameLink table={table} toastOf={toastOf} />
        <small>
          {[database, system && "catalog", temporary && "temporary", running && !outdated && "being vacuumed"]
            .filter(Boolean)
            .join(" · ")}
        </small>
      </>
    ),
  },
  { header: "Age", width: 130, numeric: true, cell: ({ age }) => count(age) },
  {
    header: "% of max age",
    width: 150,
    numeric: true,
    from: "sm",
    cell: ({ age, forced_age: maxAge }) => known(maxAge && age / maxAge, percent),
  },
  { header: "Heap size", width: 110, numeric: true, from: "md", cell: ({ size_bytes: size }) => known(size, bytes) },
  {
    header: "Time to freeze",
    width: 130,
    numeric: true,
    from: "sm",
    cell: ({ temporary, freeze_seconds: seconds }) =>
      temporary ? (
        <Unknown why="Autovacuum cannot reach a temporary table. Only its session can vacuum it.">never</Unknown>
      ) : (
        known(seconds, (value) => (value < 1 ? "under 1 s" : distant(value)))
      ),
  },
];

export function OldestRelations({ wraparound }: { wraparound: Schemas["WraparoundView"] }): ReactNode {
  const { by } = route.useSearch();
  const navigate = route.useNavigate();
  const rows = by ? wraparound.oldest_by_multixact : wraparound.oldest_by_xid;
  const picker = (
    <SegmentedControl
      size="xs"
      aria-label="Kind of age"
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
          columns={columnsFor(wraparound.outdated)}
          holdUnderPointer
        />
      ) : (
        <Empty title={by ? "No relation has a multixact age above 0" : "No relation has an XID age above 0"} />
      )}
    </Panel>
  );
}
