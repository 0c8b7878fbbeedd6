import { Button, Group, NativeSelect, Text } from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Run } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { commandOf, tableOf } from "@/features/run/facts";
import { OutcomeTag } from "@/features/run/OutcomeTag";
import { OpenedRun } from "@/features/run/RunDialog";
import { RunLink, RunTable, tookOf, workersOf } from "@/features/run/RunRows";
import { withGaps } from "@/features/run/timeline";
import { RecordingNotice } from "@/features/server/RecordingNotice";
import { useServer } from "@/features/server/useServer";
import { bytes, capitalized, compact, count, percent, plural } from "@/lib/format";
import type { Column } from "@/ui/DataTable";
import { PageHeader } from "@/ui/PageHeader";
import { Pager, pageQuery } from "@/ui/Pager";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";

const route = getRouteApi("/app/servers/$serverId/runs");
const OUTCOMES = ["succeeded", "cancelled", "failed", "skipped"] as const;

const known = (value: number | null | undefined, format: (value: number) => string): ReactNode =>
  value == null ? (
    <Text span inherit c="dimmed" aria-label="unknown" role="img">
      –
    </Text>
  ) : (
    format(value)
  );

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
        <Text size="xs" c="dimmed" truncate>
          <Time at={run.observed_at} /> · {commandOf(run)} in {run.database}
          {run.record?.reason && ` · ${run.record.reason}`}
        </Text>
      </>
    ),
  },
  { key: "outcome", header: "Outcome", width: 104, cell: ({ outcome }) => <OutcomeTag outcome={outcome} /> },
  number("Took", 96, undefined, tookOf),
  number("Rows removed", 120, "sm", ({ record }) => known(record?.tuples_removed, compact)),
  number("Not removable", 120, "lg", ({ record }) => known(record?.tuples_recently_dead, compact)),
  number("WAL", 90, "lg", ({ record }) => known(record?.wal_bytes, bytes)),
  number("Asleep", 80, "md", ({ sleep }) => known(sleep?.share, percent)),
  number("Workers", 80, "md", workersOf),
];

function useTotal(outcome: Run["outcome"]): number | undefined {
  const query = { outcome, table_id: route.useSearch().table, limit: 1 };
  const params = { path: { server_id: useServer().id }, query };
  return api.useQuery("get", "/api/v1/servers/{server_id}/runs", { params }).data?.total;
}

function Answer(): ReactNode {
  const total = useTotal(null);
  const others = { failed: useTotal("failed"), cancelled: useTotal("cancelled"), skipped: useTotal("skipped") };
  if (total === undefined) return null;
  const parts = Object.entries(others).flatMap(([outcome, runs]) => (runs ? [`${count(runs)} ${outcome}`] : []));
  return `${plural(total, "ended vacuum")} ${total === 1 ? "is" : "are"} kept${parts.length ? `: ${parts.join(", ")}` : ""}.`;
}

export function RunsPage(): ReactNode {
  const { outcome, table, page } = route.useSearch();
  const navigate = route.useNavigate();
  const params = { path: { server_id: useServer().id }, query: { outcome, table_id: table, ...pageQuery(page) } };
  const runs = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/runs",
    { params },
    { placeholderData: keepPreviousData },
  );
  const first = runs.data?.items[0];
  return (
    <>
      <PageHeader title="Runs" answer={<Answer />} />
      <RecordingNotice />
      <Group gap="sm">
        <NativeSelect
          aria-label="Outcome"
          data={[
            { value: "", label: "Any outcome" },
            ...OUTCOMES.map((value) => ({ value, label: capitalized(value) })),
          ]}
          value={outcome ?? ""}
          onChange={({ currentTarget: { value } }) =>
            navigate({ search: { table, outcome: OUTCOMES.find((choice) => choice === value) } })
          }
        />
        {table && (
          <Button
            variant="default"
            rightSection={<IconX size={14} />}
            onClick={() => navigate({ search: { outcome } })}
          >
            Only {first?.table_id === table ? tableOf(first) : "one table"}
          </Button>
        )}
      </Group>
      <Panel flush>
        <Loaded query={runs}>
          {(found) => (
            <>
              {found.items.length + found.gaps.length ? (
                <RunTable label="Runs" rows={withGaps(found)} columns={COLUMNS} />
              ) : (
                <Empty title={outcome || table ? "No run matches" : "No vacuum has ended yet"} />
              )}
              <Pager
                page={page}
                total={found.total}
                onChange={(next) => navigate({ search: { outcome, table, page: next } })}
              />
            </>
          )}
        </Loaded>
      </Panel>
      <OpenedRun />
    </>
  );
}
