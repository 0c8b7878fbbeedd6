import { Group, NativeSelect, Stack, Text } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Job, reread } from "@/api/client";
import { useHasRole } from "@/api/session";
import { DialogButton } from "@/features/DialogButton";
import { AnalyzeDatabaseDialog } from "@/features/jobs/AnalyzeDatabaseDialog";
import { priorityName } from "@/features/jobs/fields";
import { JobState, jobTitle } from "@/features/jobs/jobs";
import { PagedTable } from "@/features/PagedTable";
import { RoleButton } from "@/features/RoleButton";
import { useServer } from "@/features/servers/useServer";
import { duration, roughly, secondsBetween } from "@/lib/format";
import { problemOf } from "@/lib/problem";
import { Meter } from "@/ui/charts/Meter";
import { Name } from "@/ui/Name";
import { ErrorNotice } from "@/ui/Notice";
import { Empty, Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import type { Column } from "@/ui/tables/DataTable";
import { pageQuery } from "@/ui/tables/Pager";

const route = getRouteApi("/app/servers/$serverId/jobs");
const HIGHEST_PRIORITY = 10;
const LIMIT_CHOICES = [1, 2, 3, 4, 6, 8, 12, 16, 32];

function StateCell({ job }: { job: Job }): ReactNode {
  const moveAhead = api.useMutation("patch", "/api/v1/jobs/{job_id}", {
    onError: (error) => notifications.show({ color: "red", message: problemOf(error).detail }),
    onSettled: () => reread("/jobs"),
  });
  const isReadOnly = useServer().read_only !== null;
  const mayMoveAhead = !isReadOnly && job.state === "queued" && job.priority < HIGHEST_PRIORITY;
  return (
    <Stack gap={4} align="flex-start">
      <JobState state={job.state} effect={job.effect} />
      {job.state === "running" && (
        <div style={{ width: "100%" }}>
          <Meter fraction={job.share} height={4} />
        </div>
      )}
      {mayMoveAhead && (
        <RoleButton
          size="compact-xs"
          variant="default"
          loading={moveAhead.isPending}
          onClick={() =>
            moveAhead.mutate({ params: { path: { job_id: job.id } }, body: { priority: HIGHEST_PRIORITY } })
          }
        >
          Move ahead
        </RoleButton>
      )}
    </Stack>
  );
}

function DurationCell({ job }: { job: Job }): ReactNode {
  const { started_at: startedAt, ended_at: endedAt, remaining_seconds: remainingSeconds } = job;
  if (!startedAt) return null;
  if (endedAt) return duration(secondsBetween(startedAt, endedAt));
  return <small>{remainingSeconds === null ? "waiting" : `${roughly(remainingSeconds)} left`}</small>;
}

const COLUMNS: Column<Job>[] = [
  {
    header: "Job",
    cell: (job) => (
      <>
        <TextLink fw={500} to="/servers/$serverId/jobs/$jobId" params={{ serverId: job.server_id, jobId: job.id }}>
          <Name>{jobTitle(job)}</Name>
        </TextLink>
        <Text size="xs" c="dimmed">
          <Text span inherit hiddenFrom="sm">
            <Time at={job.created_at} /> ·{" "}
          </Text>
          {job.priority ? `Priority: ${priorityName(job.priority)} · ` : ""}
          {job.effect?.shortfall?.detail ??
            job.reason?.detail ??
            [...new Set(job.steps.map(({ database }) => database))].join(", ")}
        </Text>
      </>
    ),
  },
  { header: "State", width: 112, cell: (job) => <StateCell job={job} /> },
  { header: "Created by", width: 200, from: "md", cell: ({ created_by }) => created_by },
  { header: "Duration", width: 110, numeric: true, from: "sm", cell: (job) => <DurationCell job={job} /> },
  { header: "Created", width: 110, numeric: true, from: "sm", cell: ({ created_at }) => <Time at={created_at} /> },
];

export function Queue({ limit }: { limit: number | undefined }): ReactNode {
  const { serverId } = route.useParams();
  const { page } = route.useSearch();
  const navigate = route.useNavigate();
  const path = { server_id: serverId };
  const jobs = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/jobs",
    { params: { path, query: pageQuery(page) } },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => state.data?.items.some((job) => job.state === "running") && 2000,
    },
  );
  const setLimit = api.useMutation("put", "/api/v1/servers/{server_id}/queue", { onSuccess: () => reread("/queue") });
  const isAdmin = useHasRole("admin");
  return (
    <Stack gap="sm">
      <Group gap="xs" justify="flex-end">
        <DialogButton variant="default" mr="auto" dialog={(onClose) => <AnalyzeDatabaseDialog onClose={onClose} />}>
          Analyze a database
        </DialogButton>
        <Text size="sm" c="dimmed">
          Jobs at once{!isAdmin && " (changing this needs the admin role)"}
        </Text>
        <NativeSelect
          aria-label="Jobs at once"
          disabled={!isAdmin}
          data={[...new Set([...LIMIT_CHOICES, limit ?? 1])].toSorted((a, b) => a - b).map(String)}
          value={limit ?? ""}
          onChange={(event) =>
            setLimit.mutate({ params: { path }, body: { max_jobs: Number(event.currentTarget.value) } })
          }
        />
      </Group>
      <ErrorNotice error={setLimit.error} />
      <Panel flush>
        <PagedTable
          query={jobs}
          label="Jobs"
          rowKey={({ id }) => id}
          columns={COLUMNS}
          page={page}
          onPage={(next) => navigate({ search: { page: next } })}
          empty={
            <Empty title="No jobs yet">
              Start a VACUUM, ANALYZE or REINDEX from{" "}
              <TextLink underline="always" to="/servers/$serverId/tables" params={{ serverId }}>
                the table list
              </TextLink>
              . A job goes on when you close the tab.
            </Empty>
          }
        />
      </Panel>
    </Stack>
  );
}
