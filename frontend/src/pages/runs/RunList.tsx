import { Group, NativeSelect, Text, VisuallyHidden } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { memo, type ReactNode, useState } from "react";
import type { Run } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { commandOf, tableOf } from "@/features/runs/facts";
import { withGaps } from "@/features/runs/gaps";
import { OutcomeTag } from "@/features/runs/OutcomeTag";
import { RunEnd } from "@/features/runs/RunEnd";
import { RunLink, RunTable, runDuration } from "@/features/runs/RunRows";
import { useServerId } from "@/features/servers/useServer";
import { bytes, compact, count, percent } from "@/lib/format";
import { known } from "@/ui/Figure";
import { Empty, Panel } from "@/ui/Panel";
import type { Column } from "@/ui/tables/DataTable";
import { Pager } from "@/ui/tables/Pager";
import { listQuery, route, useChangeView, useRunQuery } from "./view";

const COLUMNS: Column<Run>[] = [
  {
    header: "Vacuum",
    cell: (run) => (
      <>
        <RunLink run={run}>{tableOf(run)}</RunLink>
        <small>
          <RunEnd run={run} /> · {commandOf(run)}
          {run.database && ` in ${run.database}`}
          {run.record?.reason && ` · ${run.record.reason}`}
        </small>
      </>
    ),
  },
  { header: "Outcome", width: 108, cell: ({ outcome }) => <OutcomeTag outcome={outcome} /> },
  { header: "Took", width: 96, numeric: true, cell: runDuration },
  {
    header: "Rows removed",
    width: 120,
    numeric: true,
    from: "sm",
    cell: ({ record }) => known(record?.tuples_removed, compact),
  },
  {
    header: "Not removable",
    width: 120,
    numeric: true,
    from: "lg",
    cell: ({ record }) => known(record?.tuples_recently_dead, compact),
  },
  { header: "WAL", width: 90, numeric: true, from: "lg", cell: ({ record }) => known(record?.wal_bytes, bytes) },
  { header: "Asleep", width: 80, numeric: true, from: "md", cell: ({ sleep }) => known(sleep?.share, percent) },
  { header: "Workers", width: 80, numeric: true, from: "md", cell: (run) => known(run.workers_launched, count) },
];

export const RunList = memo(function RunList(): ReactNode {
  const serverId = useServerId();
  const { page, sort } = route.useSearch();
  const change = useChangeView();
  const navigate = useNavigate();
  const filters = useRunQuery();
  const [ticked, setTicked] = useState<Run | null>(null);
  const runs = useQuery(listQuery(serverId, filters, { sort, page }));
  const tick = (run: Run): void => {
    if (!ticked || ticked.id === run.id) setTicked(ticked ? null : run);
    else
      void navigate({
        to: "/servers/$serverId/runs/$runId",
        params: { serverId, runId: ticked.id },
        search: { with: run.id },
      });
  };
  const compareColumn: Column<Run> = {
    header: <VisuallyHidden>Compare</VisuallyHidden>,
    width: 40,
    from: "sm",
    cell: (run) => (
      <input type="checkbox" aria-label="Compare this run" checked={ticked?.id === run.id} onChange={() => tick(run)} />
    ),
  };
  const aside = (
    <Group gap="sm">
      <Text size="xs" c="dimmed" visibleFrom="sm">
        {ticked ? `Tick a second run to compare with the run of ${tableOf(ticked)}.` : "Tick two runs to compare them."}
      </Text>
      <NativeSelect
        aria-label="Order"
        size="xs"
        data={[
          { value: "", label: "Newest first" },
          { value: "duration", label: "Longest first" },
        ]}
        value={sort ?? ""}
        onChange={({ currentTarget: { value } }) => change({ sort: value ? "duration" : undefined })}
      />
    </Group>
  );
  return (
    <Panel title="Ended vacuums" aside={aside} flush>
      <Loaded query={runs}>
        {(list) => (
          <>
            {list.items.length + list.gaps.length > 0 && (
              <RunTable label="Runs" rows={sort ? list.items : withGaps(list)} columns={[compareColumn, ...COLUMNS]} />
            )}
            {list.total + list.gaps.length === 0 && (
              <Empty title={Object.values(filters).some(Boolean) ? "No run matches" : "No vacuum has ended yet"} />
            )}
            <Pager page={page} total={list.total} onChange={(next) => change({ page: next })} />
          </>
        )}
      </Loaded>
    </Panel>
  );
});
