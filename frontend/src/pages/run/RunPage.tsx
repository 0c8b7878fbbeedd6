import { Flex, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Run } from "@/api/client";
import { useDisconnected, vacuumsQuery } from "@/api/stream";
import { Loaded } from "@/features/Loaded";
import { factsOf, hasTable, tableOf, triggersOf } from "@/features/runs/facts";
import { RecordFigures } from "@/features/runs/RecordFigures";
import { RunCard } from "@/features/runs/RunCard";
import { RunNotices } from "@/features/runs/RunNotices";
import { RunTags } from "@/features/runs/RunTags";
import { remedyOf } from "@/features/runs/slowness";
import { TimeSplit } from "@/features/runs/TimeSplit";
import { IndexCosts } from "@/features/tables/IndexCosts";
import { duration, moment } from "@/lib/format";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { Compared } from "./Compared";
import { CompareMenu } from "./CompareMenu";
import { Estimates } from "./Estimates";
import { Replay } from "./Replay";

const route = getRouteApi("/app/servers/$serverId/runs/$runId");
const SOURCES: Record<Run["sources"][number], string> = {
  record: "the server's record",
  samples: "samples",
  log: "the server's log",
  counter: "the table's vacuum counter",
};
const LIST = new Intl.ListFormat("en");

function WithRun({ id, children }: { id: string; children: (run: Run) => ReactNode }): ReactNode {
  const params = { path: { server_id: route.useParams().serverId, run_id: id } };
  return (
    <Loaded query={api.useQuery("get", "/api/v1/servers/{server_id}/runs/{run_id}", { params })}>{children}</Loaded>
  );
}

function Answer({ run }: { run: Run }): ReactNode {
  const { seconds, ended_between: between, record } = run;
  if (run.ended_at === null) return "It is still running.";
  const vague = seconds === null && between;
  return (
    <>
      It ended{" "}
      {vague ? `between ${moment(between.started_at)} and ${moment(between.ended_at)}` : <Time at={run.ended_at} />}
      {seconds === null
        ? ". How long it took is unknown"
        : `, after ${between && !record ? "at least " : ""}${duration(seconds)}`}
      .{record?.triggers?.length ? ` It was started for ${triggersOf(record.triggers)}.` : null}
    </>
  );
}

function WhySlow({ slowness }: { slowness: NonNullable<Run["slowness"]> }): ReactNode {
  return (
    <Panel title="Where the time went">
      <Stack gap="sm">
        <Text size="sm">
          <strong>{slowness.verdict?.detail ?? "Most of its time was not observed."}</strong>{" "}
          {slowness.verdict
            ? remedyOf(slowness)
            : "Waits are sampled, which takes a run of a few seconds that pgvac watches."}{" "}
          {slowness.workers_note}
        </Text>
        <TimeSplit slowness={slowness} />
      </Stack>
    </Panel>
  );
}

function OneRun({ run: stored }: { run: Run }): ReactNode {
  const { serverId } = route.useParams();
  const live = useQuery(vacuumsQuery(serverId)).data;
  const stale = useDisconnected() || live?.stale;
  const run = (stored.ended_at === null && live?.items.find(({ id }) => id === stored.id)) || stored;
  const ended = run.ended_at !== null;
  const params = { path: { server_id: serverId, run_id: run.id } };
  const analysis = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/runs/{run_id}/analysis",
    { params },
    { refetchInterval: ended ? false : 3000 },
  ).data;
  const finished = ended && (run.outcome ?? "succeeded") === "succeeded";
  const badges = (
    <>
      {run.database && <Tag>in {run.database}</Tag>}
      <RunTags run={run} settled={ended} />
      {hasTable(run) && (
        <TextLink
          fz="sm"
          to="/servers/$serverId/tables/$tableId"
          params={{ serverId, tableId: run.table_id }}
          search={{ tab: "history" }}
        >
          The table's history
        </TextLink>
      )}
    </>
  );
  return (
    <>
      <PageHeader
        title={tableOf(run)}
        badges={badges}
        answer={<Answer run={run} />}
        actions={ended && hasTable(run) && <CompareMenu run={run} />}
      />
      <RunNotices run={run} />
      {!ended && <RunCard run={run} stale={stale} />}
      {run.slowness && <WhySlow slowness={run.slowness} />}
      {ended && Boolean(run.lanes[0]?.spans.length) && (
        <Panel title="Replay">
          <Replay run={run} estimates={finished ? (analysis?.estimates ?? []) : []} />
        </Panel>
      )}
      {analysis && (
        <Flex gap="md" wrap="wrap" align="flex-start">
          {analysis.indexes.length > 0 && run.kind === "vacuum" && run.lanes[0]?.spans.length !== 0 && (
            <Stack flex="1 1 480px" miw={0}>
              <Panel title="Indexes" flush>
                <IndexCosts
                  costs={analysis.indexes}
                  whyUncounted="The server had not counted this."
                  last={run.slowness?.last_index}
                />
              </Panel>
            </Stack>
          )}
          {finished && run.seconds !== null && analysis.estimates.length > 2 && (
            <Stack flex="1 1 420px" miw={0}>
              <Panel>
                <Estimates estimates={analysis.estimates} seconds={run.seconds} />
              </Panel>
            </Stack>
          )}
        </Flex>
      )}
      {ended && (
        <Panel title="What is known of it">
          {run.record && <RecordFigures record={run.record} />}
          <Text size="xs" c="dimmed">
            {factsOf(run, null).join(" ")} From {LIST.format(run.sources.map((source) => SOURCES[source]))}.
            {run.sources.join() === "counter" && " The server's log would add its details."}
          </Text>
        </Panel>
      )}
    </>
  );
}

export function RunPage(): ReactNode {
  const otherId = route.useSearch().with;
  return (
    <WithRun id={route.useParams().runId}>
      {(run) =>
        otherId ? (
          <WithRun id={otherId}>{(other) => <Compared one={run} other={other} />}</WithRun>
        ) : (
          <OneRun key={run.id} run={run} />
        )
      }
    </WithRun>
  );
}
