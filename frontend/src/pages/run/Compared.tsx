import { Button, Group, Stack, Text } from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { tableOf } from "@/features/runs/facts";
import { RunLanes } from "@/features/runs/RunLanes";
import { RunLink } from "@/features/runs/RunRows";
import { RunTags } from "@/features/runs/RunTags";
import { moment, secondsBetween } from "@/lib/format";
import { known } from "@/ui/Figure";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { type ComparisonRow, comparisonRows, describeChange, summarizeComparison } from "./comparison";

const route = getRouteApi("/app/servers/$serverId/runs/$runId");

const COLUMNS: Column<ComparisonRow>[] = [
  { header: "Figure", cell: ({ label }) => label },
  { header: "Earlier", width: "24%", numeric: true, cell: (row) => known(row.values[0], row.format) },
  { header: "Later", width: "24%", numeric: true, cell: (row) => known(row.values[1], row.format) },
];
const CHANGE: Column<ComparisonRow> = {
  header: "Change",
  width: "16%",
  from: "sm",
  numeric: true,
  cell: ({ values }) => describeChange(values),
};

function RunOnScale({ name, run, end }: { name: string; run: Run; end: number }): ReactNode {
  return (
    <Stack gap={6} component="article" aria-label={`${name} run`}>
      <Group gap="2px 8px">
        <Text fw={600}>{name}</Text>
        <Text size="sm" component="div" miw={0}>
          <RunLink run={run}>{`${tableOf(run)}, ${moment(run.started_at)}`}</RunLink>
        </Text>
        <RunTags run={run} showOutcome />
      </Group>
      {run.lanes[0]?.spans.length ? (
        <RunLanes run={run} history end={end} />
      ) : (
        <Text size="sm" c="dimmed">
          Its phases were not observed.
        </Text>
      )}
    </Stack>
  );
}

export function Compared({ run, other }: { run: Run; other: Run }): ReactNode {
  const navigate = route.useNavigate();
  const [earlier, later] = secondsBetween(run.started_at, other.started_at) >= 0 ? [run, other] : [other, run];
  const end = Math.max(earlier.seconds ?? 0, later.seconds ?? 0, 0.0001);
  const close = (
    <Button variant="default" leftSection={<IconX size={15} />} onClick={() => navigate({ search: {} })}>
      Stop comparing
    </Button>
  );
  return (
    <>
      <PageHeader title="Two runs" answer={summarizeComparison(earlier, later)} actions={close} />
      <Panel title="Both runs on the same time scale">
        <Stack>
          <RunOnScale name="Earlier" run={earlier} end={end} />
          <RunOnScale name="Later" run={later} end={end} />
        </Stack>
      </Panel>
      <Panel flush>
        <DataTable
          label="Differences"
          rows={comparisonRows(earlier, later)}
          rowKey={({ label }) => label}
          columns={earlier.outcome === "succeeded" && later.outcome === "succeeded" ? [...COLUMNS, CHANGE] : COLUMNS}
        />
      </Panel>
    </>
  );
}
