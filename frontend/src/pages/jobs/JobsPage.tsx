import { Tabs, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Job } from "@/api/client";
import { ChangeList } from "@/features/change/ChangeList";
import { Loaded } from "@/features/Loaded";
import { JobState, titleOf } from "@/features/vacuum/jobs";
import { count, duration, plural, secondsBetween } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { PageHeader } from "@/ui/PageHeader";
import { Pager, pageQuery } from "@/ui/Pager";
import { Empty, Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";

const route = getRouteApi("/app/servers/$serverId/jobs");

const COLUMNS: Column<Job>[] = [
  {
    key: "job",
    header: "Job",
    cell: (job) => (
      <>
        <TextLink fw={500} to="/servers/$serverId/jobs/$jobId" params={{ serverId: job.server_id, jobId: job.id }}>
          {titleOf(job)}
        </TextLink>
        <Text size="xs" c="dimmed" truncate>
          <Text span inherit hiddenFrom="sm">
            <Time at={job.created_at} /> ·{" "}
          </Text>
          {job.reason?.detail ?? [...new Set(job.steps.map(({ database }) => database))].join(", ")}
        </Text>
      </>
    ),
  },
  { key: "state", header: "State", width: 112, cell: ({ state }) => <JobState state={state} /> },
  { key: "by", header: "Started by", width: 170, from: "md", cell: ({ created_by }) => created_by },
  {
    key: "took",
    header: "Took",
    width: 110,
    numeric: true,
    from: "sm",
    cell: ({ started_at, ended_at }) => started_at && ended_at && duration(secondsBetween(started_at, ended_at)),
  },
  {
    key: "when",
    header: "Created",
    width: 110,
    numeric: true,
    from: "sm",
    cell: ({ created_at }) => <Time at={created_at} />,
  },
];

function useCount(state: Job["state"]): number | undefined {
  const params = { path: { server_id: route.useParams().serverId }, query: { state, limit: 1 } };
  return api.useQuery("get", "/api/v1/servers/{server_id}/jobs", { params }).data?.total;
}

function answer(running: number | undefined, queued: number | undefined): string {
  if (running === undefined || queued === undefined) return "";
  if (!running && !queued) return "No job is running or queued.";
  return `${plural(running, "job")} ${running === 1 ? "is" : "are"} running${queued ? `, and ${count(queued)} queued` : ""}.`;
}

export function JobsPage(): ReactNode {
  const { serverId } = route.useParams();
  const { tab, page } = route.useSearch();
  const navigate = route.useNavigate();
  const onPage = (next: number): void => void navigate({ search: { tab, page: next } });
  const jobs = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/jobs",
    { params: { path: { server_id: serverId }, query: pageQuery(page) } },
    { placeholderData: keepPreviousData },
  );
  return (
    <>
      <PageHeader title="Jobs" answer={answer(useCount("running"), useCount("queued"))} />
      <Tabs
        value={tab ?? "jobs"}
        onChange={(next) => navigate({ search: { tab: next === "changes" ? next : undefined } })}
      >
        <Tabs.List mb="md">
          <Tabs.Tab value="jobs">Vacuum jobs</Tabs.Tab>
          <Tabs.Tab value="changes">Changes</Tabs.Tab>
        </Tabs.List>
        <Tabs.Panel value="jobs">
          <Panel flush>
            <Loaded query={jobs}>
              {({ items, total }) => (
                <>
                  {items.length ? (
                    <DataTable label="Jobs" rows={items} rowKey={({ id }) => id} columns={COLUMNS} />
                  ) : (
                    <Empty title="No jobs yet">
                      Start a vacuum from{" "}
                      <TextLink underline="always" to="/servers/$serverId/tables" params={{ serverId }}>
                        the table list
                      </TextLink>
                      . It goes on when you close the tab.
                    </Empty>
                  )}
                  <Pager page={page} total={total} onChange={onPage} />
                </>
              )}
            </Loaded>
          </Panel>
        </Tabs.Panel>
        <Tabs.Panel value="changes">
          <ChangeList page={page} onPage={onPage} />
        </Tabs.Panel>
      </Tabs>
    </>
  );
}
