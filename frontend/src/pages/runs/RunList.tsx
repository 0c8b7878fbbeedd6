import { Group, NativeSelect, Text, VisuallyHidden } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { memo, type ReactNode, useState } from "react";
import type { Run } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { commandOf, tableOf, workersOf } from "@/features/runs/facts";
import { OutcomeTag } from "@/features/runs/OutcomeTag";
import { RunLink, RunTable, tookOf } from "@/features/runs/RunRows";
import { withGaps } from "@/features/runs/timeline";
import { useServerId } from "@/features/servers/useServer";
import { bytes, compact, count, percent } from "@/lib/format";
import type { Column } from "@/ui/DataTable";
import { known } from "@/ui/Figure";
import { Pager } from "@/ui/Pager";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";
import { listQuery, route, useChangeView, useRunQuery } from "./view";

const number = (header: string, width: number, from: Column<Run>["from"], cell: Column<Run>["cell"]): Column<Run> => ({
  key: header,
  header,
  width,
  from,
  cell,
  numeric: true,
});

const COLUMNS: Column<Run>[] = [
  {
    key: "what",
    header: "Vacuum",
    cell: (run) => (
      <>
        <RunLink run={run}>{tableOf(run)}</RunLink>
        <small>
          <Time at={run.observed_at} /> · {commandOf(run)}
          {run.database && ` in ${run.database}`}
          {run.record?.reason && ` · ${run.record.reason}`}
        </small>
      </>
    ),
  },
  { key: "outcome", header: "Outcome", width: 108, cell: ({ outcome }) => <OutcomeTag outcome={outcome} /> },
  number("Took", 96, undefined, tookOf),
  number("Rows removed", 120, "sm", ({ record }) => known(record?.tuples_removed, compact)),
  number("Not removable", 120, "lg", ({ record }) => known(record?.tuples_recently_dead, compact)),
  number("WAL", 90, "lg", ({ record }) => known(record?.wal_bytes, bytes)),
  number("Asleep", 80, "md", ({ sleep }) => known(sleep?.share, percent)),
  number("Workers", 80, "md", (run) => known(workersOf(run), count)),
];

export const RunList = memo(function RunList(): ReactNode {
  const serverId = useServerId();
  const { page, sort } = route.useSearch();
  const change = useChangeView();
  const navigate = useNavigate();
  const filters = useRunQuery();
  const [first, setFirst] = useState<Run | null>(null);
  const runs = useQuery(listQuery(serverId, filters, { sort, page }));
  const pick = (run: Run): void => {
    if (!first || first.id === run.id) setFirst(first ? null : run);
    else
      void navigate({
        to: "/servers/$serverId/runs/$runId",
        params: { serverId, runId: first.id },
        search: { with: run.id },
      });
  };
  const picking: Column<Run> = {
    key: "compare",
    header: <VisuallyHidden>Compare</VisuallyHidden>,
    width: 40,
    from: "sm",
    cell: (run) => (
      <input type="checkbox" aria-label="Compare this run" checked={first?.id === run.id} onChange={() => pick(run)} />
    ),
  };
  const aside = (
    <Group gap="sm">
      <Text size="xs" c="dimmed" visibleFrom="sm">
        {first ? `Tick the run to compare with that of ${tableOf(first)}.` : "Tick two runs to compare them."}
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
        {(found) => (
          <>
            {found.items.length + found.gaps.length ? (
              <RunTable label="Runs" rows={sort ? found.items : withGaps(found)} columns={[picking, ...COLUMNS]} />
            ) : (
              <Empty
                title={
                  found.total
                    ? "The list ends before this page"
                    : Object.values(filters).some(Boolean)
                      ? "No run matches"
                      : "No vacuum has ended yet"
                }
              />
            )}
            <Pager page={page} total={found.total} onChange={(next) => change({ page: next })} />
          </>
        )}
      </Loaded>
    </Panel>
  );
});
