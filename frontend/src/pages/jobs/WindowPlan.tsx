import { Paper, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { count, momentWithZone, plural, qualified, roughly } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { type Column, DataTable } from "@/ui/DataTable";

type Candidate = Schemas["Candidate"];

const COLUMNS: Column<Candidate>[] = [
  {
    key: "table",
    header: "Table",
    cell: ({ table, database, why }) => (
      <>
        {database} / {qualified(table.schema, table.name)}
        {why && <small>{why}</small>}
      </>
    ),
  },
  { key: "needs", header: "Needs about", width: 110, numeric: true, cell: (one) => roughly(one.predicted_seconds) },
];

export function Candidates({ label, rows }: { label: string; rows: Candidate[] }): ReactNode {
  return (
    <Paper withBorder mah={200} style={{ overflowY: "auto" }} tabIndex={0} role="group" aria-label={label}>
      <DataTable label={label} rows={rows} rowKey={({ table }) => table.id} columns={COLUMNS} />
    </Paper>
  );
}

export function useWindowPlan(body: Schemas["WindowBody"]) {
  const request = { params: { path: { server_id: useServerId() } }, body: { ...body, name: "preview" } };
  return api.useQuery("post", "/api/v1/servers/{server_id}/windows/preview", request, {
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
}

export function WindowPlan({ body, now }: { body: Schemas["WindowBody"]; now?: boolean }): ReactNode {
  return (
    <Loaded query={useWindowPlan(body)}>
      {({
        opens,
        next_at: [next],
        chosen_count: chosen,
        predicted_seconds: seconds,
        left_out_count: left,
        tables,
        sql,
      }) => (
        <>
          <Text size="sm">
            {!now && next && (
              <>
                <strong>{opens}.</strong> It next opens {momentWithZone(next)}.{" "}
              </>
            )}
            {chosen
              ? `Opened now, it would take ${plural(chosen, "table")}, for about ${roughly(seconds)}`
              : "Opened now, it would take no table"}
            {left > 0 && `, and carry over ${count(left)}`}.
          </Text>
          {tables.length > 0 && <Candidates label="Tables that need it" rows={tables} />}
          {sql && <CodeBlock label="SQL for the first table" text={sql} />}
        </>
      )}
    </Loaded>
  );
}
