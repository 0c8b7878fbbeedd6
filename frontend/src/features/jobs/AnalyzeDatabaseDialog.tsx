import { Paper, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Schemas } from "@/api/client";
import { AutovacuumWarning } from "@/features/preview/AutovacuumWarning";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { useServer } from "@/features/servers/useServer";
import { count, roughly } from "@/lib/format";
import { SelectField } from "@/ui/forms/fields";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { LagLimitField, PriorityField, useJobKinds } from "./fields";
import { useStartJob } from "./useStartJob";
import { type Draft, Prediction } from "./VacuumDialog";
import { VacuumOptionsForm } from "./VacuumOptionsForm";

const COLUMNS: Column<Schemas["StagePreview"]>[] = [
  { header: "Stage", cell: ({ stage, coarse }) => `${stage}: ${coarse ? "coarse" : "in full"}` },
  { header: "Target", width: "20%", numeric: true, cell: (stage) => count(stage.statistics_target) },
  { header: "Tables", width: "20%", numeric: true, cell: (stage) => count(stage.table_count) },
  { header: "Predicted", width: "26%", numeric: true, cell: (stage) => roughly(stage.predicted_seconds) },
];

function Stages({ plan }: { plan: Schemas["JobPreview"] }): ReactNode {
  return (
    <>
      <Prediction plan={plan} />
      <Paper withBorder>
        <DataTable
          label="Stages"
          rows={plan.stages}
          rowKey={({ stage, coarse }) => `${stage} ${coarse}`}
          columns={COLUMNS}
        />
      </Paper>
      <Text size="xs" c="dimmed">
        {plan.stages.some(({ coarse }) => coarse)
          ? "The coarse stages use a low default_statistics_target, and take only tables without full statistics."
          : "No table needs a coarse stage."}{" "}
        The counts include system catalogs.
      </Text>
    </>
  );
}

interface Props {
  /** If this is not given, the dialog asks for it. */
  database?: string;
  onClose: () => void;
}

/** Starts the ANALYZE of a whole database in stages. */
export function AnalyzeDatabaseDialog({ database: given, onClose }: Props): ReactNode {
  const names = useServer().databases.map(({ name }) => name);
  const [database, setDatabase] = useState(given ?? "");
  const [draft, setDraft] = useState<Draft>({ kind: "analyze_in_stages", options: {} });
  const update = (part: Partial<Draft>): void => setDraft({ ...draft, ...part });
  const kind = useJobKinds().data?.items.find((candidate) => candidate.kind === draft.kind);
  return (
    <PreviewDialog
      title={`Analyze ${given ? `database ${given}` : "a database"} in stages`}
      label="Start analyze"
      onClose={onClose}
      request={database ? { ...draft, database } : null}
      whyNoRequest="Choose a database."
      {...useStartJob()}
      describe={(plan) => ({
        summary: <Stages plan={plan} />,
        locking: plan.locking,
        details: (
          <AutovacuumWarning
            autovacuums={plan.autovacuums}
            ifNotCancelled="The job skips the table if the lock is not released in time."
            cancel={draft.options.cancel_autovacuum ?? false}
            onChange={(cancel) =>
              update({ options: { ...draft.options, cancel_autovacuum: cancel, skip_locked: false } })
            }
          />
        ),
      })}
    >
      {!given && (
        <SelectField
          name="database"
          label="Database"
          choices={[["", "choose one"], ...names.map((name) => [name, name] as const)]}
          value={database}
          onChange={setDatabase}
        />
      )}
      {kind && (
        <VacuumOptionsForm kind={kind} options={draft.options} onChange={(options) => update({ options })}>
          <PriorityField value={draft.priority ?? 0} onChange={(priority) => update({ priority })} />
          <LagLimitField value={draft.lag_limit} onChange={(limit) => update({ lag_limit: limit })} />
        </VacuumOptionsForm>
      )}
    </PreviewDialog>
  );
}
