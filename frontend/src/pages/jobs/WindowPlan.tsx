import { Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { momentWithZone, plural, qualified, roughly } from "@/lib/format";
import { Name } from "@/ui/Name";
import { Notice } from "@/ui/Notice";
import { type Column, DataTable } from "@/ui/tables/DataTable";

type Candidate = Schemas["Candidate"];

const COLUMNS: Column<Candidate>[] = [
  {
    header: "Table",
    cell: ({ table, database, why }) => (
      <>
        <Name>{`${database} / ${qualified(table.schema, table.name)}`}</Name>
        {why && <small>{why}</small>}
      </>
    ),
  },
  { header: "Predicted", width: 110, numeric: true, cell: (candidate) => roughly(candidate.predicted_seconds) },
];

export function Candidates({ label, rows }: { label: string; rows: Candidate[] }): ReactNode {
  return (
    <Paper withBorder mah={200} style={{ overflowY: "auto" }} tabIndex={0} role="group" aria-label={label}>
      <DataTable label={label} rows={rows} rowKey={({ table }) => table.id} columns={COLUMNS} />
    </Paper>
  );
}

interface SummaryProps {
  plan: Schemas["WindowPreview"];
  /** The window is about to be opened by hand, so its schedule is left out. */
  now?: boolean;
}

export function WindowPlanSummary({ plan, now }: SummaryProps): ReactNode {
  const [nextOpening] = plan.next_at;
  const work = plan.chosen_count
    ? `${plural(plan.chosen_count, "table")}, in about ${roughly(plan.predicted_seconds)}`
    : "no table";
  return (
    <>
      <Text size="sm">
        {!now && nextOpening && (
          <>
            <strong>{plan.opens}.</strong> The window next opens {momentWithZone(nextOpening)}.{" "}
          </>
        )}
        If it opened now, it would work on {work}.
        {plan.left_out_count > 0 && ` ${plural(plan.left_out_count, "table")} would not fit.`}
      </Text>
      {plan.selection_problem && <Notice tone={plan.selected_count ? "info" : "warning"} {...plan.selection_problem} />}
      {plan.tables.length > 0 && <Candidates label="Tables that need it" rows={plan.tables} />}
    </>
  );
}
