import { Divider, SegmentedControl, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, type Job, type Schemas } from "@/api/client";
import { AutovacuumWarning } from "@/features/AutovacuumWarning";
import { Failure, Loaded } from "@/features/Loaded";
import { Confirmation, Notes, Terms } from "@/features/preview/parts";
import { rangeOf } from "@/features/runs/slowness";
import { useServer } from "@/features/servers/useServer";
import { capitalized, plural, qualified, roughly } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { LagLimitField, PrioritySelect } from "./fields";
import { type Options, VacuumOptionsForm } from "./VacuumOptionsForm";

const KINDS: Job["kind"][] = ["vacuum", "analyze", "reindex"];
const NAMED_IN_NOTES = 5;

export interface Draft {
  kind: Job["kind"];
  options: Options;
  indexes?: string[];
  priority?: number;
  lag_limit?: Schemas["LagLimitBody"];
}

function waitOf({ lock_wait_seconds: seconds }: Schemas["JobPreview"], { kind, options }: Draft): string {
  if (seconds === 0) return "A locked table is skipped.";
  if (options.cancel_autovacuum)
    return kind === "reindex" ? "It queues for that lock." : `It queues for that lock for up to ${seconds} s.`;
  const how = kind === "reindex" ? "It stays" : "SKIP_LOCKED keeps it";
  return `${how} out of the lock queue: a locked table is tried again for ${seconds} s, then skipped.`;
}

function Prediction({ plan: { prediction, workers } }: { plan: Schemas["JobPreview"] }): ReactNode {
  if (!prediction) return null;
  const { seconds, index_passes: passes, earlier_runs: runs } = prediction;
  const range = rangeOf(seconds);
  return (
    <Text size="sm">
      <strong>It should take {seconds.high < 1 ? "under a second" : `about ${roughly(seconds.likely)}`}</strong>
      {range && ` (${range})`}, judging by {runs ? plural(runs, "earlier run") : "sizes and settings alone"}.
      {workers ? ` It should get up to ${plural(workers, "worker")}.` : ""}
      {passes > 1 && ` It needs about ${plural(passes, "index pass", "index passes")}; more memory would save some.`}
    </Text>
  );
}

interface Props {
  tables: Schemas["TableRef"][];
  initial?: Draft;
  onClose: () => void;
}

export function VacuumDialog({ tables, initial = { kind: "vacuum", options: {} }, onClose }: Props): ReactNode {
  const server = useServer();
  const navigate = useNavigate();
  const [draft, setDraft] = useState(initial);
  const [confirmed, setConfirmed] = useState({ seen: "", typed: "" });
  // Pressing the button again after a lost answer must not start a second job.
  const [key] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const [previewed] = useDebouncedValue(draft, 250);
  const { kind, options } = draft;
  const path = { server_id: server.id };
  const body = { ...previewed, tables: tables.map(({ id }) => id) } satisfies Schemas["NewJob"];
  const preview = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/jobs/preview",
    { params: { path }, body },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  const start = api.useMutation("post", "/api/v1/servers/{server_id}/jobs", {
    onSuccess: (job) =>
      navigate({ to: "/servers/$serverId/jobs/$jobId", params: { serverId: server.id, jobId: job.id } }),
    // A table may have been renamed, or have gained a child, since the preview.
    onError: () => preview.refetch(),
  });
  // The words confirm the tables that were shown when they were typed.
  const typed = confirmed.seen === preview.data?.seen ? confirmed.typed : "";
  // What is sent is what is shown: the button waits for the preview of the options as they now stand.
  const readable = ![...Object.values(options), draft.lag_limit?.max_bytes].some(Number.isNaN);
  const shown = readable && previewed === draft && !preview.isPlaceholderData ? preview.data : undefined;
  const obstacle = server.read_only ?? preview.data?.obstacle;
  const [only] = tables;
  const what = tables.length === 1 && only ? qualified(only.schema, only.name) : plural(tables.length, "table");
  return (
    <Dialog
      title={`${capitalized(kind)} ${draft.indexes?.join(", ") ?? what}`}
      size={680}
      onClose={onClose}
      submit={{
        label: options.full ? "Start VACUUM FULL" : `Start ${kind}`,
        danger: options.full,
        busy: start.isPending,
        disabled: !shown || Boolean(obstacle) || (shown.confirmation !== null && typed !== shown.confirmation),
        onSubmit: () =>
          start.mutate({
            params: { path, header: { "idempotency-key": key } },
            body: { ...body, confirm: typed || undefined, seen: shown?.seen },
          }),
      }}
    >
      {!draft.indexes && (
        <SegmentedControl
          size="xs"
          aria-label="Command"
          style={{ alignSelf: "flex-start" }}
          data={KINDS.map((value) => ({ value, label: value.toUpperCase() }))}
          value={kind}
          onChange={(next) => setDraft({ kind: KINDS.find((one) => one === next) ?? kind, options: {} })}
        />
      )}
      <VacuumOptionsForm
        key={kind}
        kind={kind}
        options={options}
        onChange={(next) => setDraft({ ...draft, options: next })}
      >
        <PrioritySelect value={draft.priority ?? 0} onChange={(priority) => setDraft({ ...draft, priority })} />
        <LagLimitField value={draft.lag_limit} onChange={(limit) => setDraft({ ...draft, lag_limit: limit })} />
      </VacuumOptionsForm>
      <Divider />
      <Loaded query={preview}>
        {(plan) => (
          <>
            <Prediction plan={plan} />
            <CodeBlock label="SQL to run" text={plan.sql} />
            <Terms privilege={plan.privilege}>
              Takes the {plan.lock} lock{plan.confirmation === null && ": reads and writes go on, schema changes wait"}.{" "}
              {waitOf(plan, previewed)}
            </Terms>
            {plan.command && (
              <details open={Boolean(obstacle)}>
                <Text component="summary" size="sm" style={{ cursor: "pointer" }}>
                  As a shell command
                </Text>
                <CodeBlock label="Shell command" text={plan.command} />
              </details>
            )}
            {plan.children.length > NAMED_IN_NOTES && (
              <details>
                <Text component="summary" size="sm" style={{ cursor: "pointer" }}>
                  All {plural(plan.children.length, "child table")}
                </Text>
                <CodeBlock
                  label="Child tables"
                  text={plan.children.map(({ schema, name }) => qualified(schema, name)).join("\n")}
                />
              </details>
            )}
            <Notes notes={plan.notes} />
            <AutovacuumWarning
              autovacuums={plan.autovacuums}
              otherwise="The job will not disturb it, and skips the table if it runs on."
              cancel={options.cancel_autovacuum ?? false}
              onChange={(cancel) =>
                setDraft({ ...draft, options: { ...options, cancel_autovacuum: cancel, skip_locked: false } })
              }
            />
            {plan.confirmation !== null && (
              <Confirmation
                detail={
                  tables.length + plan.children.length > 1
                    ? "Every read and write of each table is blocked while it is rewritten, through its parent too."
                    : "Every read and write of the table is blocked until the rewrite ends."
                }
                hint="It also needs disk for a second copy of the table and its indexes."
                words={plan.confirmation}
                typed={typed}
                onChange={(next) => setConfirmed({ seen: plan.seen, typed: next })}
              />
            )}
          </>
        )}
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={start.error} />
    </Dialog>
  );
}
