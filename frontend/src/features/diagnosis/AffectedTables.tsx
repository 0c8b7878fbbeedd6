import { Anchor, Box, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Schemas } from "@/api/client";
import { TableNameLink } from "@/features/tables/TableLink";
import { count, plural } from "@/lib/format";
import classes from "./AffectedTables.module.css";

const SHOWN_AT_FIRST = 3;

/** The tables that a finding's cause affects, worst first. */
export function AffectedTables({ finding }: { finding: Schemas["FindingView"] }): ReactNode {
  const { tables = [], table_count: total = 0, table, database } = finding;
  const [isExpanded, setExpanded] = useState(false);
  // A finding about a single table has said all there is about it.
  if (tables.length === 0 || (total === 1 && table)) return null;
  const shown = isExpanded ? tables : tables.slice(0, SHOWN_AT_FIRST);
  return (
    <Box component="section" aria-label="Affected tables" fz="sm">
      <Text size="sm" fw={500} mb={4}>
        {plural(total, "table")} affected
        {isExpanded && total > tables.length && `, of which these are the worst ${count(tables.length)}`}
      </Text>
      <ul className={classes.list}>
        {shown.map((row) => (
          <li key={`${row.table.id} ${row.toast}`}>
            <span>
              <TableNameLink table={row.table} />
              {row.database !== database && <span className={classes.quiet}> in {row.database}</span>}
            </span>
            <span className={classes.quiet}>{row.detail}</span>
          </li>
        ))}
      </ul>
      {tables.length > SHOWN_AT_FIRST && (
        <Anchor component="button" inherit mt={4} aria-expanded={isExpanded} onClick={() => setExpanded(!isExpanded)}>
          {isExpanded ? "Show fewer" : `Show ${count(tables.length - SHOWN_AT_FIRST)} more`}
        </Anchor>
      )}
    </Box>
  );
}
