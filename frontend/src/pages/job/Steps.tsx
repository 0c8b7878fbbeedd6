import { Checkbox, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Job, type Schemas } from "@/api/client";
import { JobState, tallyOf } from "@/features/jobs/jobs";
import { bytes, capitalized, duration, qualified, secondsBetween } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { Pager, pageQuery } from "@/ui/Pager";
import { Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";

const route = getRouteApi("/app/servers/$serverId/jobs/$jobId");
const UNDONE: Job["state"][] = ["skipped", "failed", "cancelled", "interrupted"];

type Step = Schemas["StepView"];

function remarks({ reason, workers, untidy, most_lag_bytes: lag, ended_at: ended }: Step): string {
  const asked = workers?.asked === null ? "" : `${workers?.asked} asked for, `;
  const tally =
    workers && (workers.asked || workers.planned)
      ? `Workers: ${asked}${workers.planned} planned, ${workers.launched} launched.`
      : "";
  return [
    reason?.detail,
    reason?.hint,
    tally,
    workers?.shortfall?.detail,
    workers?.shortfall?.hint,
    lag != null && `Most lag seen: ${bytes(lag)}.`,
    untidy && ended && "pgvac will drop any invalid index that it left, as soon as it can.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function Steps({ job }: { job: Job }): ReactNode {
  const { page, undone } = route.useSearch();
  const navigate = route.useNavigate();
  const params = { path: { job_id: job.id }, query: { state: undone && UNDONE, ...pageQuery(page) } };
  const listed = api.useQuery(
    "get",
    "/api/v1/jobs/{job_id}/steps",
    { params },
    { placeholderData: keepPreviousData },
  ).data;
  const mixed = job.step_count > 1 && UNDONE.some((state) => job.step_counts[state]);
  const columns: Column<Step>[] = [
    {
      key: "table",
      header: job.kind === "reindex" ? "Index" : "Table",
      cell: (step) => (
        <>
          <TextLink
            fw={500}
            to="/servers/$serverId/tables/$tableId"
            params={{ serverId: job.server_id, tableId: step.table.id }}
          >
            {step.index ?? `${step.database} / ${qualified(step.table.schema, step.table.name)}`}
          </TextLink>
          <Text size="xs" c="dimmed" style={{ whiteSpace: "normal" }}>
            {step.index && `On ${qualified(step.table.schema, step.table.name)} in ${step.database}. `}
            {remarks(step)}
          </Text>
        </>
      ),
    },
    { key: "state", header: "State", width: 112, cell: ({ state }) => <JobState state={state} /> },
    {
      key: "took",
      header: "Took",
      width: 110,
      numeric: true,
      from: "sm",
      cell: ({ started_at, ended_at }) => started_at && ended_at && duration(secondsBetween(started_at, ended_at)),
    },
  ];
  return (
    <Panel
      flush
      title={job.step_count === 1 ? undefined : job.state === "running" ? "Steps" : capitalized(tallyOf(job))}
      aside={
        mixed && (
          <Checkbox
            size="xs"
            label="Only those not done"
            checked={Boolean(undone)}
            onChange={() => navigate({ search: { undone: !undone || undefined } })}
          />
        )
      }
    >
      <DataTable
        label="Tables of this job"
        rows={listed?.items ?? []}
        rowKey={({ position }) => String(position)}
        columns={columns}
      />
      <Pager page={page} total={listed?.total ?? 0} onChange={(next) => navigate({ search: { undone, page: next } })} />
    </Panel>
  );
}
