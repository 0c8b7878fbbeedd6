import { Button, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { Failure, Loaded } from "@/features/Loaded";
import { count, duration, momentWithZone, secondsBetween } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { type Column, DataTable } from "@/ui/DataTable";
import { Dialog } from "@/ui/Dialog";
import { known } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";

type Change = Schemas["Change"];
type Measure = [string, (side: Schemas["Side"]) => ReactNode];

const MEASURES: Measure[] = [
  ["Time watched", ({ since, until }) => duration(secondsBetween(since, until))],
  ["Autovacuums", ({ autovacuums }) => count(autovacuums)],
  ["Their mean duration", ({ mean_seconds: seconds }) => known(seconds, duration)],
  ["Most dead rows", ({ most_dead_rows: rows }) => known(rows, count)],
  ["Rows changed", ({ changed_rows: rows }) => known(rows, count)],
];

function Effect({ change }: { change: Change }): ReactNode {
  const params = { path: { change_id: change.id } };
  const query = api.useQuery("get", "/api/v1/changes/{change_id}/effect", { params }, { refetchInterval: 5000 });
  return (
    <Loaded query={query}>
      {({ before, after }) => {
        const columns: Column<Measure>[] = [
          { key: "what", header: "Effect", cell: ([name]) => name },
          {
            key: "before",
            header: "Before",
            width: 100,
            numeric: true,
            cell: ([, read]) => (before ? read(before) : "–"),
          },
          { key: "after", header: "After", width: 100, numeric: true, cell: ([, read]) => read(after) },
        ];
        const rows = change.table ? MEASURES : MEASURES.slice(0, 3);
        return <DataTable label="Before and after" rows={rows} rowKey={([name]) => name} columns={columns} />;
      }}
    </Loaded>
  );
}

export function ChangeDetails({
  change,
  mayKeep,
  onClose,
}: {
  change: Change;
  mayKeep: boolean;
  onClose: () => void;
}): ReactNode {
  const keep = api.useMutation("delete", "/api/v1/changes/{change_id}/expiry", {
    onSuccess: () => reread("/changes").then(onClose),
  });
  const { error: late, ended = [] } = change.expiry_progress ?? {};
  return (
    <Dialog title="What was done" size={640} onClose={onClose}>
      <Text size="sm" style={{ overflowWrap: "anywhere" }}>
        <strong>{change.summary}</strong>
        <br />
        By {change.actor}, {momentWithZone(change.created_at)}. {change.note}
      </Text>
      {change.error && <Notice tone="warning" {...change.error} />}
      {change.sql && <CodeBlock label="Its SQL" text={change.sql} />}
      {change.state === "applied" && (change.kind === "reloptions" || change.kind === "settings") && (
        <Effect change={change} />
      )}
      {late && <Notice tone="warning" {...late} />}
      {change.expires_at && (
        <Group justify="space-between">
          <Text size="sm">
            {late ? "It was to expire" : "pgvac will undo it"} at {momentWithZone(change.expires_at)}.
            {ended.length > 0 && ` That no longer applies to ${ended.join(", ")}.`}
          </Text>
          {mayKeep && (
            <Button
              size="xs"
              variant="default"
              loading={keep.isPending}
              onClick={() => keep.mutate({ params: { path: { change_id: change.id } } })}
            >
              Keep it
            </Button>
          )}
        </Group>
      )}
      <Failure error={keep.error} />
    </Dialog>
  );
}
