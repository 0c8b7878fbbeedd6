import { Divider, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, type Schemas, type Table } from "@/api/client";
import { AutovacuumWarning } from "@/features/AutovacuumWarning";
import { Failure, Loaded } from "@/features/Loaded";
import { rangeOf } from "@/features/run/slowness";
import { useServer } from "@/features/server/useServer";
import { plural, qualified, roughly } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { type Options, VacuumOptionsForm } from "./VacuumOptionsForm";

const MOST_NOTES = 5;

function waitOf({ lock_wait_seconds: seconds }: Schemas["JobPreview"], options: Options): string {
  if (seconds === 0) return "A locked table is skipped.";
  if (options.cancel_autovacuum) return `It queues for that lock for up to ${seconds} s.`;
  return `SKIP_LOCKED keeps it out of the lock queue: a locked table is tried again for ${seconds} s, then skipped.`;
}

function Prediction({ seconds, index_passes: passes, earlier_runs: runs }: Schemas["Prediction"]): ReactNode {
  const range = rangeOf(seconds);
  return (
    <Text size="sm">
      <strong>It should take {seconds.high < 1 ? "under a second" : `about ${roughly(seconds.likely)}`}</strong>
      {range && ` (${range})`}, judging by {runs ? plural(runs, "earlier run") : "sizes and settings alone"}.
      {passes > 1 && ` It needs about ${plural(passes, "index pass", "index passes")}; more memory would save some.`}
    </Text>
  );
}

export function VacuumDialog({ tables, onClose }: { tables: Table[]; onClose: () => void }): ReactNode {
  const server = useServer();
  const navigate = useNavigate();
  const [options, setOptions] = useState<Options>({});
  const [typed, setTyped] = useState("");
  const [previewed] = useDebouncedValue(options, 250);
  const params = { path: { server_id: server.id } };
  const body = { kind: "vacuum", tables: tables.map(({ id }) => id), options: previewed } satisfies Schemas["NewJob"];
  const preview = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/jobs/preview",
    { params, body },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  const start = api.useMutation("post", "/api/v1/servers/{server_id}/jobs", {
    onSuccess: (job) =>
      navigate({ to: "/servers/$serverId/jobs/$jobId", params: { serverId: server.id, jobId: job.id } }),
  });
  // What is sent is what is shown: the button waits for the preview of the options as they now stand.
  const readable = !Object.values(options).some(Number.isNaN);
  const shown = readable && previewed === options && !preview.isPlaceholderData ? preview.data : undefined;
  const [only] = tables;
  return (
    <Dialog
      title={`Vacuum ${tables.length === 1 && only ? qualified(only.schema, only.name) : plural(tables.length, "table")}`}
      size={680}
      onClose={onClose}
      submit={{
        label: options.full ? "Start VACUUM FULL" : "Start vacuum",
        danger: options.full,
        busy: start.isPending,
        disabled: !shown || server.read_only !== null || (shown.confirmation !== null && typed !== shown.confirmation),
        onSubmit: () => start.mutate({ params, body: { ...body, confirm: typed || undefined } }),
      }}
    >
      <VacuumOptionsForm options={options} onChange={setOptions} />
      <Divider />
      <Loaded query={preview}>
        {(plan) => (
          <>
            {plan.prediction && <Prediction {...plan.prediction} />}
            <CodeBlock label="SQL to run" text={plan.sql} />
            <Text size="sm" c="dimmed">
              Takes the {plan.lock} lock{plan.confirmation === null && ": reads and writes go on, schema changes wait"}.{" "}
              {waitOf(plan, previewed)}
            </Text>
            {plan.notes.slice(0, MOST_NOTES).map((note) => (
              <Notice key={note} tone="info" detail={note} />
            ))}
            {plan.notes.length > MOST_NOTES && (
              <Text size="sm">And {plural(plan.notes.length - MOST_NOTES, "more such table")}.</Text>
            )}
            <AutovacuumWarning
              autovacuums={plan.autovacuums}
              otherwise="The job will not disturb it, and skips the table if it runs on."
              cancel={options.cancel_autovacuum ?? false}
              onChange={(cancel) => setOptions({ ...options, cancel_autovacuum: cancel, skip_locked: false })}
            />
            {plan.confirmation !== null && (
              <Notice
                tone="warning"
                detail="Every read and write of the table is blocked until the rewrite ends."
                hint="It also needs disk for a second copy of the table and its indexes."
              >
                <TextInput
                  label={`Type ${plan.confirmation} to confirm`}
                  autoComplete="off"
                  value={typed}
                  onChange={(event) => setTyped(event.currentTarget.value)}
                />
              </Notice>
            )}
          </>
        )}
      </Loaded>
      {server.read_only && <Notice tone="info" {...server.read_only} />}
      <Failure error={start.error} />
    </Dialog>
  );
}
