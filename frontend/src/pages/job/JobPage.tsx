import { Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Job, type Run } from "@/api/client";
import { useDisconnected, vacuumsQuery } from "@/api/stream";
import { priorityName } from "@/features/jobs/fields";
import { CancelJob, JobProgress, JobState, jobTitle } from "@/features/jobs/jobs";
import { Loaded } from "@/features/Loaded";
import { RunCard } from "@/features/runs/RunCard";
import { bytes, duration, moment, secondsBetween } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { SmoothHeight } from "@/ui/SmoothHeight";
import { Time } from "@/ui/Time";
import { Steps } from "./Steps";

const route = getRouteApi("/app/servers/$serverId/jobs/$jobId");
const RUN_KINDS: Run["kind"][] = ["vacuum", "vacuum_full", "analyze"];
const MAX_ENDED_RUNS = 6;

function describeState(job: Job): string {
  if (job.state === "queued" && job.after_job_id) return "It starts when the job that it follows has ended.";
  if (job.state === "queued")
    return job.reason?.detail ?? "It starts as soon as fewer jobs are running than this server allows.";
  if (job.state === "running" && job.cancelled_by) return "It is being cancelled.";
  if (job.state === "running") return job.reason?.detail ?? "It goes on if you close this tab.";
  if (job.reason) return job.reason.detail;
  return job.started_at && job.ended_at
    ? `It finished in ${duration(secondsBetween(job.started_at, job.ended_at))}.`
    : "";
}

const describeTerms = ({ priority, lag_limit: lag, deadline }: Job): string =>
  [
    priority && `Its priority is ${priorityName(priority)}.`,
    lag && `Its replication lag limit is ${bytes(lag.max_bytes)}.`,
    deadline && `Its deadline is ${moment(deadline.at)}.`,
  ]
    .filter(Boolean)
    .join(" ");

/** The job's own notice says the same, and names the holder. */
const withoutHorizonNotice = (run: Run): Run => ({
  ...run,
  slowness: run.slowness && { ...run.slowness, horizon: null },
});

function Runs({ job }: { job: Job }): ReactNode {
  const live = useQuery(vacuumsQuery(job.server_id)).data;
  const stale = useDisconnected() || live?.stale;
  const params = {
    path: { server_id: job.server_id },
    query: { job_id: job.id, kind: RUN_KINDS, limit: MAX_ENDED_RUNS },
  };
  const ended = api.useQuery("get", "/api/v1/servers/{server_id}/runs", { params }).data?.items ?? [];
  const running = live?.items.filter((run) => run.job_id === job.id && !ended.some(({ id }) => id === run.id)) ?? [];
  // An empty TOAST relation takes no time, and a try at a locked table does nothing, so neither gets a card.
  const deservesCard = (run: Run): boolean =>
    run.outcome !== "skipped" &&
    (run.ended_at === null || job.kind !== "analyze_in_stages") &&
    (run.toast_of === null || secondsBetween(run.started_at, run.observed_at) >= 1);
  const runs = [...ended.toReversed(), ...running].filter(deservesCard);
  const shortfall = job.effect?.shortfall;
  return (
    <>
      {shortfall && <Notice tone="warning" {...shortfall} />}
      {runs.map((run) => (
        <SmoothHeight key={run.id}>
          <RunCard
            run={shortfall ? withoutHorizonNotice(run) : run}
            stale={stale}
            requestedWorkers={job.options.parallel}
          />
        </SmoothHeight>
      ))}
    </>
  );
}

export function JobPage(): ReactNode {
  const params = { path: { job_id: route.useParams().jobId } };
  // A job's progress follows its vacuum, and the stream does not announce that as a change to the job.
  const query = api.useQuery(
    "get",
    "/api/v1/jobs/{job_id}",
    { params },
    { refetchInterval: ({ state }) => state.data?.state === "running" && 1000 },
  );
  const output = api.useQuery("get", "/api/v1/jobs/{job_id}/output", { params });
  return (
    <Loaded query={query}>
      {(job) => (
        <>
          <PageHeader
            title={jobTitle(job)}
            badges={<JobState state={job.state} effect={job.effect} />}
            answer={
              <>
                Created by {job.created_by} <Time at={job.created_at} />. {describeState(job)}{" "}
                {job.ended_at && job.effect?.summary} {describeTerms(job)}
              </>
            }
            actions={job.ended_at === null && <CancelJob jobId={job.id} />}
          />
          {job.state === "running" && (job.step_count > 1 || !job.has_runs) && (
            <Panel>
              <JobProgress job={job} />
            </Panel>
          )}
          <Runs job={job} />
          <Steps job={job} />
          <Panel title={job.steps.length < job.step_count ? `SQL of the first ${job.steps.length} steps` : "SQL"}>
            <CodeBlock label="SQL of this job" text={job.steps.map(({ sql }) => sql).join("\n")} maxHeight={560} />
          </Panel>
          <Panel title="Output">
            <Loaded query={output}>
              {({ items }) =>
                items.length ? (
                  <CodeBlock
                    label="VERBOSE output"
                    maxHeight={560}
                    text={items.map(({ severity, text }) => `${severity}:  ${text}`).join("\n")}
                  />
                ) : (
                  <Text size="sm" c="dimmed">
                    The server has sent no {job.kind === "analyze_in_stages" ? "warnings" : "messages"}
                    {job.ended_at === null && " yet"}.
                  </Text>
                )
              }
            </Loaded>
          </Panel>
        </>
      )}
    </Loaded>
  );
}
