import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Run } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServer } from "@/features/servers/useServer";
import { count } from "@/lib/format";
import type { Column } from "@/ui/DataTable";
import { known } from "@/ui/Figure";
import { Empty, Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { commandOf, tableOf, workersOf } from "./facts";
import { RunLink, RunTable, tookOf } from "./RunRows";
import { withGaps } from "./timeline";

const MOST = 12;

/** The latest vacuums, of the server or of one table. */
export function EndedRuns({ tableId }: { tableId?: string }): ReactNode {
  const server = useServer();
  const params = { path: { server_id: server.id }, query: { table_id: tableId, limit: MOST * 3 } };
  const runs = api.useQuery("get", "/api/v1/servers/{server_id}/runs", { params });
  // Most tables' TOAST relations are empty, and would take half of the rows.
  const worthARow = (run: Run): boolean => Boolean(tableId) || run.toast_of === null || run.record?.pages_total !== 0;
  const columns: Column<Run>[] = [
    {
      key: "what",
      header: "Vacuum",
      cell: (run) => (
        <>
          <RunLink run={run}>{tableId ? commandOf(run) : tableOf(run)}</RunLink>
          <Text size="xs" c="dimmed" truncate>
            {run.outcome && run.outcome !== "succeeded" && (
              <Text span inherit fw={600} c={run.outcome === "failed" ? "var(--trouble)" : "var(--caution)"}>
                {run.outcome}{" "}
              </Text>
            )}
            {!tableId && `${commandOf(run)}, `}
            <Time at={run.observed_at} />
          </Text>
        </>
      ),
    },
    { key: "processes", header: "Workers", width: 70, numeric: true, cell: (run) => known(workersOf(run), count) },
    { key: "took", header: "Took", width: 96, numeric: true, cell: tookOf },
  ];
  const all = (
    <TextLink fz="xs" to="/servers/$serverId/runs" params={{ serverId: server.id }} search={{ table: tableId }}>
      All runs
    </TextLink>
  );
  return (
    <Panel title="Recently ended" aside={all} flush>
      <Loaded query={runs}>
        {(page) =>
          page.items.length ? (
            <RunTable
              label="Ended vacuums"
              rows={withGaps({ ...page, items: page.items.filter(worthARow) }).slice(0, MOST)}
              columns={columns}
            />
          ) : (
            <Empty title="None yet">{server.recording?.reason?.detail}</Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}
