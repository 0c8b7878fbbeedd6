import { Button, Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, type Reason, reread, type Schemas, type Table } from "@/api/client";
import { useHasRole } from "@/api/session";
import { type Draft, VacuumDialog } from "@/features/jobs/VacuumDialog";
import { Failure, Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { bytes, percent } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { type Column, DataTable } from "@/ui/DataTable";
import { Dialog } from "@/ui/Dialog";
import { Unknown } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";

interface Part {
  size_bytes: number;
  exact: boolean;
  doubt: Reason | null;
}

const REMEDIES = { vacuum: "VACUUM", reindex: "REINDEX CONCURRENTLY", rewrite: "A rewrite" };

const words = (doubt: Reason | null): string => [doubt?.detail, doubt?.hint].filter(Boolean).join(" ");

function amount(value: number | null, { size_bytes: size, exact, doubt }: Part): ReactNode {
  if (value === null) return <Unknown why={words(doubt)} />;
  return (
    <>
      {exact ? "" : "≈ "}
      {bytes(value)}
      <small>{percent(size ? value / size : 0)}</small>
    </>
  );
}

const named = (name: string, { exact, doubt }: Part, known: boolean): ReactNode => (
  <>
    {name}
    <small style={{ whiteSpace: "normal" }}>
      {doubt ? `${known ? "Unreliable: " : ""}${words(doubt)}` : exact ? "Exact" : "Estimated"}
    </small>
  </>
);

const SIZE = {
  key: "size",
  header: "Size",
  width: 100,
  numeric: true,
  from: "sm",
  cell: (part: Part) => bytes(part.size_bytes),
} as const;
const HEAPS: Column<Schemas["Heap"]>[] = [
  {
    key: "name",
    header: "Part",
    cell: (heap) => named(heap.toast ? "TOAST" : "Heap", heap, heap.reusable_bytes !== null),
  },
  SIZE,
  { key: "dead", header: "Dead rows", width: 100, numeric: true, cell: (heap) => amount(heap.dead_bytes, heap) },
  { key: "free", header: "Reusable", width: 100, numeric: true, cell: (heap) => amount(heap.reusable_bytes, heap) },
];
const INDEXES: Column<Schemas["IndexSpace"]>[] = [
  { key: "name", header: "Index", cell: (index) => named(index.name, index, index.bloat_bytes !== null) },
  SIZE,
  { key: "bloat", header: "Bloat", width: 100, numeric: true, cell: (index) => amount(index.bloat_bytes, index) },
];

function jobFor({ action, index, only }: Schemas["Remedy"]): Draft | null {
  if (action === "reindex") return index ? { kind: "reindex", options: {}, indexes: [index] } : null;
  return { kind: "vacuum", options: { full: action === "rewrite" || undefined, only: only || undefined } };
}

function Start({ table, draft }: { table: Table; draft: Draft | null }): ReactNode {
  const [open, setOpen] = useState(false);
  if (!useHasRole("operator") || !draft) return null;
  return (
    <>
      <Button size="xs" variant="default" onClick={() => setOpen(true)}>
        Review the job
      </Button>
      {open && <VacuumDialog tables={[table]} initial={draft} onClose={() => setOpen(false)} />}
    </>
  );
}

function Measured({
  table,
  space: { heaps, indexes, remedies },
}: {
  table: Table;
  space: Schemas["Space"];
}): ReactNode {
  const unknown = heaps.some(({ reusable_bytes: free }) => free === null);
  return (
    <>
      {remedies.length === 0 && (
        <Notice
          tone="info"
          detail={unknown ? "Of what is known, nothing is worth getting back." : "Nothing is worth getting back."}
          hint="Some free space is healthy: updates reuse it."
        />
      )}
      <Panel title="Table" flush>
        <DataTable label="Table space" rows={heaps} rowKey={({ toast }) => String(toast)} columns={HEAPS} />
      </Panel>
      {indexes.length > 0 && (
        <Panel title="Indexes" flush>
          <DataTable label="Index space" rows={indexes} rowKey={({ name }) => name} columns={INDEXES} />
        </Panel>
      )}
      {remedies.map((remedy) => {
        const { action, detail, lock, disk_bytes: disk, sql } = remedy;
        return (
          <Panel
            key={sql}
            title={`${REMEDIES[action]} would help`}
            aside={<Start table={table} draft={jobFor(remedy)} />}
          >
            <Stack gap="xs">
              <Text size="sm">{detail}</Text>
              <Text size="sm" c="dimmed">
                Its lock is {lock}{" "}
                {disk ? `It needs ${bytes(disk)} of free disk, and writes as much WAL.` : "It needs no free disk."}
              </Text>
              <CodeBlock label={`SQL of ${REMEDIES[action]}`} text={sql} />
            </Stack>
          </Panel>
        );
      })}
    </>
  );
}

export function Space({ table }: { table: Table }): ReactNode {
  const params = { path: { server_id: useServerId(), table_id: table.id } };
  const [asking, setAsking] = useState(false);
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}/space", { params });
  const measure = api.useMutation("post", "/api/v1/servers/{server_id}/tables/{table_id}/space", {
    onSuccess: () => reread("/space"),
    onSettled: () => setAsking(false),
  });
  const start = (exact: boolean): void => measure.mutate({ params, body: { exact } });
  const isOperator = useHasRole("operator");
  const last = query.data?.last;
  const total = table.indexes.reduce((sum, { size_bytes: size }) => sum + (size ?? 0), table.size_bytes ?? 0);
  return (
    <Stack>
      <Group gap="xs">
        <Text size="sm" c="dimmed" mr="auto">
          {last && (
            <>
              Measured <Time at={last.measured_at} />
            </>
          )}
        </Text>
        <Button variant="default" disabled={!isOperator} onClick={() => setAsking(true)}>
          Measure exactly
        </Button>
        <Button disabled={!isOperator} loading={measure.isPending && !asking} onClick={() => start(false)}>
          Estimate
        </Button>
      </Group>
      <Failure error={measure.error} />
      <Loaded query={query}>
        {(found) =>
          found.last ? (
            <Measured table={table} space={found.last} />
          ) : (
            <Panel>
              <Empty title="Not measured yet">
                An operator can estimate it in a moment, from the table's size and its column statistics.
              </Empty>
            </Panel>
          )
        }
      </Loaded>
      {asking && (
        <Dialog
          title="Measure exactly"
          onClose={() => setAsking(false)}
          submit={{ label: "Measure", busy: measure.isPending, onSubmit: () => start(true) }}
        >
          <Text size="sm">
            pgstattuple reads the table, its TOAST and its B-tree indexes, unthrottled: {bytes(total)} or more. Like a
            long SELECT, it holds the horizon and makes DDL wait meanwhile. Each relation gets 5 minutes.
          </Text>
          {last?.why_no_exact && <Notice tone="info" {...last.why_no_exact} />}
        </Dialog>
      )}
    </Stack>
  );
}
