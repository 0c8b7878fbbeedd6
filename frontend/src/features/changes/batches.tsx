import { Button, Group, Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { AutovacuumWarning } from "@/features/AutovacuumWarning";
import { Notes, Terms } from "@/features/preview/parts";
import { count, plural, qualified } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { type Column, DataTable } from "@/ui/DataTable";
import { Dialog } from "@/ui/Dialog";
import { Name } from "@/ui/Name";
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
    key: "table",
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

interface PlanProps {
  plan: Schemas["BatchPreview"];
  cancel: boolean;
  onCancel?: (cancel: boolean) => void;
}

export function BatchPlan({ plan, cancel, onCancel }: PlanProps): ReactNode {
  const changing = plan.tables.filter(({ after }) => Object.keys(after).length > 0);
  const barred = changing.filter(({ obstacle }) => obstacle).length;
  const same = plan.tables.length - changing.length;
  return (
    <>
      <Text size="sm" fw={600}>
        {plural(changing.length - barred, "table")} to change{barred > 0 && `, ${count(barred)} that cannot be`}
        {same > 0 && `, and ${count(same)} already as asked`}.
      </Text>
      {changing.length > 0 && (
        <EditedTables label="Tables to change" rows={changing.map((row) => ({ ...row, why: row.obstacle }))} />
      )}
      {plan.sql && <CodeBlock label="SQL to run" text={plan.sql} maxHeight={130} />}
      <Terms privilege={plan.privilege}>
        One table at a time, each with the {plan.lock} lock for a moment: reads and writes go on. It gives up on a table
        after waiting {count(plan.lock_timeout_ms)} ms.
      </Terms>
      <Notes notes={plan.notes} />
      {onCancel && (
        <AutovacuumWarning
          autovacuums={plan.autovacuums}
          otherwise="A table that is locked will be left as it is."
          cancel={cancel}
          onChange={onCancel}
        />
      )}
    </>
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
