import { Anchor, Text } from "@mantine/core";
import { useNavigate, useSearch } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Run } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServer } from "@/features/server/useServer";
import { duration, secondsBetween } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { Dialog } from "@/ui/Dialog";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";
import { commandOf, tableOf } from "./facts";
import { RunCard } from "./RunCard";

function RunDialog({ runId, onClose }: { runId: string; onClose: () => void }): ReactNode {
  const path = { server_id: useServer().id, run_id: runId };
  const run = api.useQuery("get", "/api/v1/servers/{server_id}/runs/{run_id}", { params: { path } });
  return (
    <Dialog title="An ended vacuum, as it was sampled" size={1000} onClose={onClose}>
      <Loaded query={run}>{(found) => <RunCard run={found} />}</Loaded>
    </Dialog>
  );
}

/** The latest vacuums that were seen, of the server or of one table. Each opens its swimlanes. */
export function EndedRuns({ tableId }: { tableId?: string }): ReactNode {
  const params = { path: { server_id: useServer().id }, query: { table_id: tableId, limit: 12 } };
  const runs = api.useQuery("get", "/api/v1/servers/{server_id}/runs", { params });
  const opened = useSearch({ strict: false }).run;
  const navigate = useNavigate();
  const open = (run: string | undefined): void =>
    void navigate({ to: ".", search: (rest) => ({ ...rest, run }), resetScroll: false });
  const columns: Column<Run>[] = [
    {
      key: "what",
      header: "Vacuum",
      cell: (run) => (
        <>
          <Anchor component="button" inherit truncate display="block" maw="100%" onClick={() => open(run.id)}>
            {tableId ? commandOf(run) : tableOf(run)}
          </Anchor>
          <Text size="xs" c="dimmed" truncate>
            {!tableId && `${commandOf(run)}, `}
            <Time at={run.observed_at} />
          </Text>
        </>
      ),
    },
    { key: "processes", header: "Workers", width: 70, numeric: true, cell: (run) => run.lanes.length - 1 },
    {
      key: "took",
      header: "Seen for",
      width: 92,
      numeric: true,
      cell: (run) => duration(secondsBetween(run.started_at, run.observed_at)),
    },
  ];
  return (
    <Panel title="Recently ended" flush>
      <Loaded query={runs}>
        {({ items }) =>
          items.length ? (
            <DataTable label="Ended vacuums" rows={items} rowKey={(run) => run.id} columns={columns} />
          ) : (
            <Empty title="None seen yet">A vacuum that lasts under half a second can pass unseen.</Empty>
          )
        }
      </Loaded>
      {opened && <RunDialog runId={opened} onClose={() => open(undefined)} />}
    </Panel>
  );
}
