import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Job, Schemas } from "@/api/client";
import { JobState } from "@/features/vacuum/jobs";
import { duration, qualified, secondsBetween } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";

type Step = Schemas["Step"];

function remarks({ reason, workers }: Step): string {
  const asked = workers?.asked === null ? "" : `${workers?.asked} asked for, `;
  const tally =
    workers && (workers.asked || workers.planned)
      ? `Workers: ${asked}${workers.planned} planned, ${workers.launched} launched.`
      : "";
  return [reason?.detail, reason?.hint, tally, workers?.shortfall?.detail, workers?.shortfall?.hint]
    .filter(Boolean)
    .join(" ");
}

export function Steps({ job }: { job: Job }): ReactNode {
  const columns: Column<Step>[] = [
    {
      key: "table",
      header: "Table",
      cell: (step) => (
        <>
          <TextLink
            fw={500}
            to="/servers/$serverId/tables/$tableId"
            params={{ serverId: job.server_id, tableId: step.table.id }}
          >
            {step.database} / {qualified(step.table.schema, step.table.name)}
          </TextLink>
          <Text size="xs" c="dimmed" style={{ whiteSpace: "normal" }}>
            {remarks(step)}
          </Text>
        </>
      ),
    },
    { key: "state", header: "State", width: 112, cell: ({ state }) => <JobState state={state} /> },
    {
      key: "took",
      header: "Took",
      width: 110,
      numeric: true,
      from: "sm",
      cell: ({ started_at, ended_at }) => started_at && ended_at && duration(secondsBetween(started_at, ended_at)),
    },
  ];
  return (
    <Panel flush>
      <DataTable label="Tables of this job" rows={job.steps} rowKey={({ table }) => table.id} columns={columns} />
    </Panel>
  );
}
