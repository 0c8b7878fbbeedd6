import { Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Asking } from "@/features/Asking";
import { tallyOf } from "@/features/jobs/jobs";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { describeSelection } from "@/features/tables/SelectionForm";
import { count, momentWithZone, roughly } from "@/lib/format";
import { Empty, Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { bodyOf, CRITERIA, WindowDialog } from "./WindowDialog";
import { Candidates, WindowPlan } from "./WindowPlan";

type Window = Schemas["WindowView"];

const REPORTS = 7;

function Report({ report }: { report: Schemas["Report"] }): ReactNode {
  const { job, missed, left_out: leftOut, left_out_count: left } = report;
  return (
    <li>
      <Text size="sm">
        <Text span inherit c="dimmed">
          {momentWithZone(report.opens_at)}:
        </Text>{" "}
        {missed ? (
          <>
            <Tag tone="caution">Missed</Tag> {missed.detail}
          </>
        ) : job ? (
          <TextLink
            underline="always"
            to="/servers/$serverId/jobs/$jobId"
            params={{ serverId: job.server_id, jobId: job.id }}
          >
            {tallyOf(job)}
          </TextLink>
        ) : left ? (
          "No table fitted."
        ) : (
          "No table needed it."
        )}
      </Text>
      {left > 0 && (
        <details>
          <Text component="summary" size="sm" style={{ cursor: "pointer" }}>
            {count(left)} carried over
          </Text>
          <Candidates label="Carried over" rows={leftOut} />
        </details>
      )}
    </li>
  );
}

function WindowCard({ window, onEdit }: { window: Window; onEdit: () => void }): ReactNode {
  const { name, minutes, next_at: next } = window;
  const path = { server_id: window.server_id, window_id: window.id };
  const reports = api.useQuery("get", "/api/v1/servers/{server_id}/windows/{window_id}/openings", {
    params: { path, query: { limit: REPORTS } },
  }).data?.items;
  const done = { onSuccess: () => reread("/windows") };
  const open = api.useMutation("post", "/api/v1/servers/{server_id}/windows/{window_id}/openings", done);
  const remove = api.useMutation("delete", "/api/v1/servers/{server_id}/windows/{window_id}", done);
  return (
    <Paper component="article" withBorder p="md" aria-label={name}>
      <Stack gap="xs" style={{ overflowWrap: "anywhere" }}>
        <Group gap="xs">
          <Title order={2}>{name}</Title>
          {window.last?.job?.state === "running" && <Tag tone="active">Open</Tag>}
          <Tag>
            {next ? (
              <>
                Opens <Time at={next} />
              </>
            ) : (
              "Paused"
            )}
          </Tag>
          {useHasRole("operator") && (
            <Group gap="xs" ml="auto">
              <Asking label="Open now" title={`Open ${name} now?`} act={() => open.mutateAsync({ params: { path } })}>
                <WindowPlan body={bodyOf(window)} now />
              </Asking>
              <Button size="xs" variant="default" onClick={onEdit}>
                Edit
              </Button>
              <Asking
                label="Remove"
                title={`Remove ${name}?`}
                danger
                act={() => remove.mutateAsync({ params: { path } })}
              >
                Its reports go with it. Its jobs stay, and one that is running goes on.
              </Asking>
            </Group>
          )}
        </Group>
        <Text size="sm" c="dimmed">
          {window.opens}, for {roughly(minutes * 60)}: {CRITERIA[window.choose]}. {describeSelection(window.selection)}.
          When it closes, the running table {window.at_deadline === "cancel" ? "is cancelled" : "may finish"}.
        </Text>
        {reports && reports.length > 0 && (
          <Stack component="ul" gap={4} m={0} p={0} style={{ listStyle: "none" }} aria-label={`Reports of ${name}`}>
            {reports.map((report) => (
              <Report key={report.opens_at} report={report} />
            ))}
          </Stack>
        )}
      </Stack>
    </Paper>
  );
}

export function Windows(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/windows", { params });
  const [editing, setEditing] = useState<{ old?: Window } | null>(null);
  return (
    <Stack gap="sm">
      {useHasRole("operator") && (
        <Button ml="auto" onClick={() => setEditing({})}>
          New window
        </Button>
      )}
      <Loaded query={query}>
        {({ items }) =>
          items.length ? (
            items.map((old) => <WindowCard key={old.id} window={old} onEdit={() => setEditing({ old })} />)
          ) : (
            <Panel>
              <Empty title="No maintenance windows">
                A window does in quiet hours what autovacuum would otherwise start in busy ones.
              </Empty>
            </Panel>
          )
        }
      </Loaded>
      {editing && <WindowDialog {...editing} onClose={() => setEditing(null)} />}
    </Stack>
  );
}
