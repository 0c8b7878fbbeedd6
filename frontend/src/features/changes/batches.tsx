import { Button, Group, Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { count, plural, qualified } from "@/lib/format";
import { Dialog } from "@/ui/forms/Dialog";
import { Name } from "@/ui/Name";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { ChangeState } from "./ChangeState";
import { Differences, type Edits } from "./Differences";

const MAX_TABLES_LISTED = 200;

export interface TableEdits {
  table: Schemas["TableRef"];
  database: string;
  before: Edits;
  after: Edits;
  /** Why the table cannot be, or was not, changed. */
  why: Schemas["Reason"] | null | undefined;
  state?: ReactNode;
}

const COLUMNS: Column<TableEdits>[] = [
  {
    header: "Table",
    cell: ({ table, database, before, after, why, state }) => (
      <>
        <Group justify="space-between" wrap="nowrap" gap="xs">
          <Text inherit fw={500} miw={0}>
            <Name>{`${database} / ${qualified(table.schema, table.name)}`}</Name>
          </Text>
          {state}
        </Group>
        <Differences before={before} after={after} />
        {why && (
          <small style={{ whiteSpace: "normal" }}>
            {why.detail} {why.hint}
          </small>
        )}
      </>
    ),
  },
];

/** Lists tables with their old and new values. The tables that have a problem come first. */
export function EditedTables({ label, rows }: { label: string; rows: TableEdits[] }): ReactNode {
  const shown = rows.toSorted((a, b) => Number(!a.why) - Number(!b.why)).slice(0, MAX_TABLES_LISTED);
  return (
    <Paper withBorder mah={280} style={{ overflowY: "auto" }} tabIndex={0} role="group" aria-label={label}>
      <DataTable label={label} rows={shown} rowKey={(row) => `${row.table.id} ${row.why?.detail}`} columns={COLUMNS} />
      {rows.length > MAX_TABLES_LISTED && (
        <Text size="sm" c="dimmed" p="sm">
          {plural(rows.length - MAX_TABLES_LISTED, "more table")} not listed
        </Text>
      )}
    </Paper>
  );
}

interface ResultsProps {
  rows: Schemas["ChangeView"][];
  /** What was done to the tables, such as "changed". */
  verb: string;
  onClose: () => void;
  children?: ReactNode;
}

export function BatchResults({ rows, verb, onClose, children }: ResultsProps): ReactNode {
  const appliedCount = rows.filter(({ state }) => state === "applied").length;
  const results = rows.flatMap((change) => {
    const { table, database, display_before: before, display_after: after, error: why } = change;
    return table && database ? [{ table, database, before, after, why, state: <ChangeState change={change} /> }] : [];
  });
  return (
    <Dialog title={`${count(appliedCount)} of ${plural(rows.length, "table")} ${verb}`} size={720} onClose={onClose}>
      <EditedTables label="Results" rows={results} />
      <Group justify="flex-end" gap="xs">
        {children}
        <Button onClick={onClose}>Done</Button>
      </Group>
    </Dialog>
  );
}
