import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import type { PreviewText } from "@/features/preview/PreviewDialog";
import { count, plural } from "@/lib/format";
import { EditedTables } from "./batches";
import { describeLocking } from "./useChangeOptions";

type Plan = Schemas["BatchPreview"];

const tablesToChange = (plan: Plan) => plan.tables.filter(({ after }) => Object.keys(after).length > 0);

/** The SQL alone does not show which values it replaces. */
export function haveSameBatchEffect(shown: Plan, latest: Plan): boolean {
  const effectOf = (plan: Plan) => [plan.sql, tablesToChange(plan).map(({ table, before }) => [table.id, before])];
  return JSON.stringify(effectOf(shown)) === JSON.stringify(effectOf(latest));
}

export function describeBatch(plan: Plan, details: ReactNode): PreviewText {
  const tables = tablesToChange(plan);
  const refusedCount = tables.filter(({ obstacle }) => obstacle).length;
  const unchangedCount = plan.tables.length - tables.length;
  const counts = [
    `${plural(tables.length - refusedCount, "table")} to change`,
    refusedCount > 0 && `${count(refusedCount)} that cannot be changed`,
    unchangedCount > 0 && `${count(unchangedCount)} with these values already`,
  ];
  return {
    summary: (
      <>
        <Text size="sm" fw={600}>
          {counts.filter(Boolean).join(", ")}.
        </Text>
        {tables.length > 0 && (
          <EditedTables label="Tables to change" rows={tables.map((row) => ({ ...row, why: row.obstacle }))} />
        )}
      </>
    ),
    locking: `pgvac changes one table at a time. ${describeLocking(plan)}`,
    details,
  };
}
