import { SegmentedControl, Text } from "@mantine/core";
import { useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { http, type Job, type Schemas, unwrap } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { AutovacuumWarning } from "@/features/preview/AutovacuumWarning";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { FoldedCode } from "@/features/preview/parts";
import { rangeOf } from "@/features/runs/slowness";
import { useServer } from "@/features/servers/useServer";
import { capitalized, plural, qualified, roughly } from "@/lib/format";
import { LagLimitField, type Options, PriorityField, useJobKinds } from "./fields";
import { VacuumOptionsForm } from "./VacuumOptionsForm";

const PATH = "/api/v1/servers/{server_id}/jobs";
/** The preview's notes name this many child tables. */
const CHILDREN_IN_NOTES = 5;

export interface Draft {
  kind: Job["kind"];
  options: Options;
  indexes?: string[];
  priority?: number;
  lag_limit?: Schemas["LagLimitBody"];
}

function Prediction({ plan: { prediction, workers } }: { plan: Schemas["JobPreview"] }): ReactNode {
  if (!prediction) return null;
  const { seconds, index_passes: indexPasses, earlier_runs: earlierRuns } = prediction;
  const range = rangeOf(seconds);
  return (
    <Text size="sm">
      <strong>It should take {seconds.high < 1 ? "under a second" : `about ${roughly(seconds.likely)}`}</strong>
      {range && ` (${range})`}, judging by{" "}
      {earlierRuns ? plural(earlierRuns, "earlier run") : "sizes and settings alone"}.
      {workers ? ` It should get up to ${plural(workers, "parallel worker")}.` : ""}
      {indexPasses > 1 &&
        ` It needs about ${indexPasses} passes over the indexes. A larger maintenance_work_mem would save some.`}
    </Text>
  );
}

interface Props {
  tables: Schemas["TableRef"][];
  initial?: Draft;
  onClose: () => void;
}

/** Starts a job: a VACUUM, an ANALYZE or a REINDEX. */
export function VacuumDialog({ tables, initial = { kind: "vacuum", options: {} }, onClose }: Props): ReactNode {
  const server = useServer();
  const navigate = useNavigate();
  const kinds = useJobKinds();
  const [draft, setDraft] = useState(initial);
  const update = (part: Partial<Draft>): void => setDraft({ ...draft, ...part });
  // Pressing Start again after a lost response must not start a second job.
  const [idempotencyKey] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const path = { server_id: server.id };
  const [firstTable] = tables;
  const target =
    firstTable && tables.length === 1 ? qualified(firstTable.schema, firstTable.name) : plural(tables.length, "table");
  const kind = kinds.data?.items.find((candidate) => candidate.kind === draft.kind);
  return (
    <PreviewDialog
      title={`${capitalized(draft.kind)} ${draft.indexes?.join(", ") ?? target}`}
      label={`Start ${draft.kind}`}
      onClose={onClose}
      request={{ ...draft, tables: tables.map(({ id }) => id) }}
      loadPreview={(body) => unwrap(http.POST(`${PATH}/preview`, { params: { path }, body }))}
      describe={(plan) => ({
        label: plan.warning ? `Start ${plan.command_name}` : undefined,
        summary: <Prediction plan={plan} />,
        locking: plan.locking,
        warning: plan.warning,
        details: (
          <>
            {plan.children.length > CHILDREN_IN_NOTES && (
              <FoldedCode
                summary={`All ${plural(plan.children.length, "child table")}`}
                label="Child tables"
                text={plan.children.map(({ schema, name }) => qualified(schema, name)).join("\n")}
              />
            )}
            {plan.command && (
              <FoldedCode
                summary="As a shell command"
                label="Shell command"
                text={plan.command}
                open={Boolean(server.read_only ?? plan.obstacle)}
              />
            )}
            <AutovacuumWarning
              autovacuums={plan.autovacuums}
              ifNotCancelled="The job skips the table if the lock is not released in time."
              cancel={draft.options.cancel_autovacuum ?? false}
              onChange={(cancel) =>
                update({ options: { ...draft.options, cancel_autovacuum: cancel, skip_locked: false } })
              }
            />
          </>
        ),
      })}
      apply={async (request, { seen }, confirmation) => {
        const params = { path, header: { "idempotency-key": idempotencyKey } };
        const body = { ...request, seen, confirm: confirmation || undefined };
        const job = await unwrap(http.POST(PATH, { params, body }));
        await navigate({ to: "/servers/$serverId/jobs/$jobId", params: { serverId: server.id, jobId: job.id } });
      }}
    >
      <Loaded query={kinds}>
        {({ items }) =>
          !draft.indexes && (
            <SegmentedControl
              size="xs"
              aria-label="Command"
              style={{ alignSelf: "flex-start" }}
              data={items.map(({ kind, command }) => ({ value: kind, label: command }))}
              value={draft.kind}
              onChange={(chosen) => update({ kind: chosen as Draft["kind"], options: {} })}
            />
          )
        }
      </Loaded>
      {kind && (
        <VacuumOptionsForm
          key={kind.kind}
          kind={kind}
          options={draft.options}
          onChange={(options) => update({ options })}
        >
          <PriorityField value={draft.priority ?? 0} onChange={(priority) => update({ priority })} />
          <LagLimitField value={draft.lag_limit} onChange={(limit) => update({ lag_limit: limit })} />
        </VacuumOptionsForm>
      )}
    </PreviewDialog>
  );
}
