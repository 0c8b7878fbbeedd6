import type { ReactNode } from "react";
import { api, type Run, type Schemas } from "@/api/client";
import { FRESH } from "@/features/diagnosis/queries";
import { useServerId } from "@/features/servers/useServer";
import { describeScores, leadingMeasure, scoreText } from "@/features/tables/scores";
import { TableNameLink } from "@/features/tables/TableLink";
import { count } from "@/lib/format";
import { Notice } from "@/ui/Notice";
import { Empty, Panel } from "@/ui/Panel";
import { type Column, DataTable } from "@/ui/tables/DataTable";

type Entry = Schemas["QueuedTableView"];

const MAX_ROWS = 15;

function workOf({ vacuum, analyze, anti_wraparound: antiWraparound }: Entry): string {
  if (!vacuum) return "ANALYZE";
  return (antiWraparound ? "Anti-wraparound vacuum" : "Vacuum") + (analyze ? " and ANALYZE" : "");
}

const COLUMNS: Column<Entry>[] = [
  {
    header: "Table",
    cell: (entry) => (
      <>
        <TableNameLink table={entry.table} toastOf={entry.toast_of} />
        <small>
          Number {count(entry.position)} in {entry.database}
        </small>
      </>
    ),
  },
  { header: "Work", width: 200, from: "sm", cell: workOf },
  {
    header: "Score",
    width: 130,
    numeric: true,
    cell: ({ scores }) => (
      <span title={describeScores(scores)}>
        {scoreText(scores.highest)}
        <small>{leadingMeasure(scores)}</small>
      </span>
    ),
  },
];

/** Shows what autovacuum takes next, where it goes by scores. A table stays in its queue until its vacuum ends. */
export function AutovacuumQueue({ running }: { running: Run[] }): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const queue = api.useQuery("get", "/api/v1/servers/{server_id}/autovacuum-queue", { params }, FRESH).data;
  if (!queue?.shown_by_server) return null;
  const waiting = queue.items.filter(({ table }) => !running.some((run) => run.table_id === table.id));
  const rows = waiting.slice(0, MAX_ROWS).map((entry, index, first) => ({
    ...entry,
    position: first.slice(0, index + 1).filter(({ database }) => database === entry.database).length,
  }));
  const total = queue.total - (queue.items.length - waiting.length);
  const shown = total > rows.length && rows.length > 0 ? `The first ${count(rows.length)} of ${count(total)}. ` : "";
  return (
    <Panel
      title="Next for autovacuum"
      note={`${shown}A worker takes the highest score first, among the tables that were due when it started`}
      flush
    >
      {queue.incomplete && <Notice tone="warning" {...queue.incomplete} />}
      {rows.length > 0 ? (
        <DataTable
          label="Autovacuum's queue"
          rows={rows}
          rowKey={({ table }) => table.id}
          columns={COLUMNS}
          holdUnderPointer
        />
      ) : (
        !queue.incomplete && <Empty title="No table is waiting for autovacuum" />
      )}
    </Panel>
  );
}
