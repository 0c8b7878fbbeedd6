import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { count, duration, momentWithZone, qualified, secondsBetween } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { known } from "@/ui/Figure";
import { Dialog } from "@/ui/forms/Dialog";
import { Name } from "@/ui/Name";
import { Notice } from "@/ui/Notice";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { ChangeState } from "./ChangeState";
import { Differences } from "./Differences";
import { KeepOrUndo } from "./Temporary";

type Change = Schemas["ChangeView"];

interface Measure {
  label: string;
  format: (activity: Schemas["AutovacuumActivity"]) => ReactNode;
}

const SERVER_MEASURES: Measure[] = [
  { label: "Time compared", format: ({ since, until }) => duration(secondsBetween(since, until)) },
  { label: "Autovacuums", format: ({ autovacuums }) => count(autovacuums) },
  { label: "Mean autovacuum duration", format: ({ mean_seconds: seconds }) => known(seconds, duration) },
];
const TABLE_MEASURES: Measure[] = [
  ...SERVER_MEASURES,
  { label: "Peak dead rows", format: ({ most_dead_rows: rows }) => known(rows, count) },
  { label: "Rows changed", format: ({ changed_rows: rows }) => known(rows, count) },
];

export const targetOf = ({ kind, database, table }: Change): string | null => {
  if (table) return `${database} / ${qualified(table.schema, table.name)}`;
  return kind === "settings" ? "Server settings (ALTER SYSTEM)" : null;
};

function Effect({ change }: { change: Change }): ReactNode {
  const params = { path: { change_id: change.id } };
  const effect = api.useQuery("get", "/api/v1/changes/{change_id}/effect", { params }, { refetchInterval: 5000 });
  return (
    <Loaded query={effect}>
      {({ before, after }) => {
        const figure = { width: 100, numeric: true };
        const columns: Column<Measure>[] = [
          { header: change.table ? "On this table" : "On this server", cell: ({ label }) => label },
          { header: "Before", ...figure, cell: ({ format }) => (before ? format(before) : "–") },
          { header: "After", ...figure, cell: ({ format }) => format(after) },
        ];
        const measures = change.table ? TABLE_MEASURES : SERVER_MEASURES;
        return (
          <>
            <DataTable label="Before and after" rows={measures} rowKey={({ label }) => label} columns={columns} />
            {!before && (
              <Text size="xs" c="dimmed">
                pgvac has no history from before this change.
              </Text>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Expiry({ change, expiresAt, onUndo }: { change: Change; expiresAt: string; onUndo: () => void }): ReactNode {
  const { error: lateReason, ended = [], edited = [] } = change.expiry_progress ?? {};
  const isEdited = change.expiring_names.some((name) => edited.includes(name));
  return (
    <>
      <Group justify="space-between" gap="xs">
        <Text size="sm" flex="1 1 260px" style={{ overflowWrap: "anywhere" }}>
          {lateReason ? "This change should have expired on" : "This change is temporary. pgvac will undo it on"}{" "}
          {momentWithZone(expiresAt)}.{ended.length > 0 && ` That no longer applies to ${ended.join(", ")}.`}
        </Text>
        <KeepOrUndo change={change} size="xs" isEdited={isEdited} onUndo={onUndo} />
      </Group>
      {lateReason && <Notice tone="warning" {...lateReason} />}
    </>
  );
}

interface Props {
  change: Change;
  onUndo: () => void;
  onClose: () => void;
}

export function ChangeDetails({ change, onUndo, onClose }: Props): ReactNode {
  const target = targetOf(change);
  const hasValues = Object.keys(change.display_after).length > 0;
  return (
    <Dialog title="Details" size={640} onClose={onClose}>
      <Group justify="space-between" align="flex-start" wrap="nowrap" gap="xs">
        <Text fw={600} miw={0}>
          <Name>{target ?? change.summary}</Name>
        </Text>
        <ChangeState change={change} />
      </Group>
      {hasValues ? (
        <Differences before={change.display_before} after={change.display_after} />
      ) : (
        target && (
          <Text size="sm" style={{ overflowWrap: "anywhere" }}>
            {change.summary}
          </Text>
        )
      )}
      <Text size="sm" c="dimmed" style={{ overflowWrap: "anywhere" }}>
        By {change.actor}, {momentWithZone(change.created_at)}. {change.note}
      </Text>
      {change.error && <Notice tone="warning" {...change.error} />}
      {change.expires_at && <Expiry change={change} expiresAt={change.expires_at} onUndo={onUndo} />}
      {change.sql && <CodeBlock label="SQL of the change" text={change.sql} />}
      {change.has_effect && <Effect change={change} />}
    </Dialog>
  );
}
