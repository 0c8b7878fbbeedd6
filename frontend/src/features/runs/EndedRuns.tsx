import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Run } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServer } from "@/features/servers/useServer";
import { count } from "@/lib/format";
import { known } from "@/ui/Figure";
import { Empty, Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import type { Column } from "@/ui/tables/DataTable";
import { commandOf, tableOf } from "./facts";
import { withGaps } from "./gaps";
import { RunEnd } from "./RunEnd";
import { RunLink, RunTable, runDuration } from "./RunRows";

const MAX_ROWS = 12;

/** Lists the latest vacuums of the server, or of one table. */
export function EndedRuns({ tableId }: { tableId?: string }): ReactNode {
  const server = useServer();
  const params = { path: { server_id: server.id }, query: { table_id: tableId, limit: MAX_ROWS * 3 } };
  const runs = api.useQuery("get", "/api/v1/servers/{server_id}/runs", { params });
  // Most tables' TOAST relations are empty, and would take half of the rows.
  const isListed = (run: Run): boolean => Boolean(tableId) || run.toast_of === null || run.record?.pages_total !== 0;
  const columns: Column<Run>[] = [
    {
      header: "Vacuum",
      cell: (run) => (
        <>
          <RunLink run={run}>{tableId ? commandOf(run) : tableOf(run)}</RunLink>
          <Text size="xs" c="dimmed">
            {run.outcome === null && "Outcome unknown, "}
            {run.outcome && run.outcome !== "succeeded" && (
              <Text span inherit fw={600} c={run.outcome === "failed" ? "var(--trouble)" : "var(--caution)"}>
                {run.outcome}{" "}
              </Text>
            )}
            {!tableId && `${commandOf(run)}, `}
            <RunEnd run={run} />
          </Text>
        </>
      ),
    },
    { header: "Workers", width: 70, numeric: true, cell: (run) => known(run.workers_launched, count) },
    { header: "Took", width: 96, numeric: true, cell: runDuration },
  ];
  const allRunsLink = (
    <TextLink fz="xs" to="/servers/$serverId/runs" params={{ serverId: server.id }} search={{ table: tableId }}>
      All runs
    </TextLink>
  );
  return (
    <Panel title="Recently ended" aside={allRunsLink} flush>
      <Loaded query={runs}>
        {(page) =>
          page.items.length ? (
            <RunTable
              label="Ended vacuums"
              rows={withGaps({ ...page, items: page.items.filter(isListed) }).slice(0, MAX_ROWS)}
              columns={columns}
            />
          ) : (
            <Empty title="No vacuum has ended yet">{server.recording?.reason?.detail}</Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}
