import { Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, http, type Job, reread, type Schemas, unwrap } from "@/api/client";
import { useHasRole } from "@/api/session";
import { ConfirmButton } from "@/features/ConfirmButton";
import { DialogButton } from "@/features/DialogButton";
import { JobState, JobStepsLink } from "@/features/jobs/jobs";
import { Loaded } from "@/features/Loaded";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { Coverage } from "@/features/tables/Coverage";
import { momentWithZone, plural, roughly } from "@/lib/format";
import { Empty, Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { Time } from "@/ui/Time";
import { CRITERIA, WindowDialog, windowBodyOf } from "./WindowDialog";
import { Candidates, WindowPlanSummary } from "./WindowPlan";

type Window = Schemas["WindowView"];

const PATH = "/api/v1/servers/{server_id}/windows";
const REPORTS_SHOWN = 7;

function JobOutcome({ job }: { job: Job }): ReactNode {
  const { effect, reason } = job;
  const isNotable = job.state !== "succeeded" || effect?.shortfall;
  return (
    <>
      {isNotable && <JobState state={job.state} effect={effect} />} <JobStepsLink job={job} />.{" "}
      {[reason?.detail, effect?.summary, effect?.shortfall?.detail, effect?.shortfall?.hint].filter(Boolean).join(" ")}
    </>
  );
}

function Outcome({ report }: { report: Schemas["Report"] }): ReactNode {
  const { job, missed, left_out_count: leftOutCount, selected_count: selectedCount } = report;
  if (missed) {
    return (
      <>
        <Tag tone="caution">Missed</Tag> {missed.detail}
      </>
    );
  }
  if (job) return <JobOutcome job={job} />;
  if (leftOutCount) return "No table fitted into the time.";
  if (selectedCount === 0) return <Tag tone="caution">Covers no table</Tag>;
  return selectedCount ? `No table needed it. It covered ${plural(selectedCount, "table")}.` : "No table needed it.";
}

function Report({ report }: { report: Schemas["Report"] }): ReactNode {
  return (
    <li>
      <Text size="sm">
        <Text span inherit c="dimmed">
          {momentWithZone(report.opens_at)}:
        </Text>{" "}
        <Outcome report={report} /> {report.selection_problem?.detail} {report.selection_problem?.hint}
      </Text>
      {report.left_out_count > 0 && (
        <details>
          <Text component="summary" size="sm" style={{ cursor: "pointer" }}>
            {plural(report.left_out_count, "table")} did not fit
          </Text>
          <Candidates label="Tables that did not fit" rows={report.left_out} />
        </details>
      )}
    </li>
  );
}

function OpenNowDialog({ window, onClose }: { window: Window; onClose: () => void }): ReactNode {
  const path = { server_id: window.server_id, window_id: window.id };
  return (
    <PreviewDialog
      title={`Open ${window.name} now?`}
      label="Open now"
      onClose={onClose}
      request={windowBodyOf(window)}
      loadPreview={(body) => unwrap(http.POST(`${PATH}/preview`, { params: { path }, body }))}
      describe={(plan) => ({ summary: <WindowPlanSummary plan={plan} now />, sqlLabel: "SQL for the first table" })}
      save={async () => {
        await unwrap(http.POST(`${PATH}/{window_id}/openings`, { params: { path } }));
        await reread("/windows");
        onClose();
      }}
    />
  );
}

function WindowCard({ window, onEdit }: { window: Window; onEdit: () => void }): ReactNode {
  const { name, minutes, next_at: nextOpening } = window;
  const path = { server_id: window.server_id, window_id: window.id };
  const reports = api.useQuery("get", `${PATH}/{window_id}/openings`, {
    params: { path, query: { limit: REPORTS_SHOWN } },
  }).data?.items;
  const remove = api.useMutation("delete", `${PATH}/{window_id}`, { onSuccess: () => reread("/windows") });
  return (
    <Paper component="article" withBorder p="md" aria-label={name}>
      <Stack gap="xs" style={{ overflowWrap: "anywhere" }}>
        <Group gap="xs">
          <Title order={2}>{name}</Title>
          {window.last?.job?.state === "running" && <Tag tone="active">Open</Tag>}
          <Tag>
            {nextOpening ? (
              <>
                Opens <Time at={nextOpening} />
              </>
            ) : (
              "Paused"
            )}
          </Tag>
          {useHasRole("operator") ? (
            <Group gap="xs" ml="auto">
              <DialogButton
                size="xs"
                variant="default"
                dialog={(onClose) => <OpenNowDialog window={window} onClose={onClose} />}
              >
                Open now
              </DialogButton>
              <Button size="xs" variant="default" onClick={onEdit}>
                Edit
              </Button>
              <ConfirmButton
                label="Remove"
                title={`Remove ${name}?`}
                danger
                act={() => remove.mutateAsync({ params: { path } })}
              >
                The window's reports are removed with it. Its jobs are kept, and a running job goes on.
              </ConfirmButton>
            </Group>
          ) : (
            <Text size="xs" c="dimmed" ml="auto">
              Opening or changing a window needs the operator role.
            </Text>
          )}
        </Group>
        <Text size="sm" c="dimmed">
          {window.opens}, for {roughly(minutes * 60)}: {CRITERIA[window.choose]}. When the window closes, a running step{" "}
          {window.at_deadline === "cancel" ? "is cancelled" : "may finish"}.
        </Text>
        <Coverage saved={window} />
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
  const query = api.useQuery("get", PATH, { params });
  const [editing, setEditing] = useState<{ old?: Window } | null>(null);
  return (
    <Stack gap="sm">
      <RoleButton ml="auto" onClick={() => setEditing({})}>
        New window
      </RoleButton>
      <Loaded query={query}>
        {({ items }) =>
          items.length ? (
            items.map((window) => (
              <WindowCard key={window.id} window={window} onEdit={() => setEditing({ old: window })} />
            ))
          ) : (
            <Panel>
              <Empty title="No maintenance windows">
                A maintenance window vacuums or analyzes tables in quiet hours, before autovacuum would take them in
                busy ones.
              </Empty>
            </Panel>
          )
        }
      </Loaded>
      {editing && <WindowDialog {...editing} onClose={() => setEditing(null)} />}
    </Stack>
  );
}
