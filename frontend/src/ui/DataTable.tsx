import { Table, UnstyledButton } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconArrowDown, IconArrowUp } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import classes from "./DataTable.module.css";

const HOLD_MS = 3000;

export interface Column<Row, SortKey extends string = never> {
  key: string;
  header: ReactNode;
  cell: (row: Row) => ReactNode;
  sort?: SortKey;
  width?: number | string;
  numeric?: boolean;
  /** The column is left out on narrower screens. */
  from?: "sm" | "md" | "lg";
}

interface Props<Row, SortKey extends string> {
  label: string;
  rows: Row[];
  rowKey: (row: Row) => string;
  columns: Column<Row, SortKey>[];
  sort?: { key: SortKey; descending: boolean; onChange: (key: SortKey) => void };
  /** Where this gives something, it takes the place of the row's cells. */
  wholeRow?: (row: Row) => ReactNode;
  /** For rows that come and go by themselves. A sorted table always does this. */
  holdUnderPointer?: boolean;
}

// The cells are plain elements: Mantine's take longer to render than all that is in them.
const visibleFrom = (size: string | undefined): string | undefined => size && `mantine-visible-from-${size}`;

export function DataTable<Row, SortKey extends string = never>(props: Props<Row, SortKey>): ReactNode {
  const { label, rows, rowKey, columns, sort, wholeRow, holdUnderPointer } = props;
  // Under the pointer, rows keep their places while their values change, so that a click lands where it was aimed.
  const [held, setHeld] = useState<Row[] | null>(null);
  // A pointer that only rests there must not freeze the list.
  const letGo = useDebouncedCallback(() => setHeld(null), HOLD_MS);
  const latest = new Map(rows.map((row) => [rowKey(row), row]));
  const shown = held ? held.map((row) => latest.get(rowKey(row)) ?? row) : rows;

  const heading = (column: Column<Row, SortKey>): ReactNode => {
    const key = column.sort;
    const active = sort !== undefined && key === sort.key;
    const Arrow = sort?.descending ? IconArrowDown : IconArrowUp;
    return (
      <Table.Th
        key={column.key}
        w={column.width}
        visibleFrom={column.from}
        data-numeric={column.numeric}
        aria-sort={active ? (sort.descending ? "descending" : "ascending") : undefined}
      >
        {sort && key ? (
          <UnstyledButton className={classes.sort} onClick={() => sort.onChange(key)}>
            {column.header}
            {active && <Arrow size={13} />}
          </UnstyledButton>
        ) : (
          column.header
        )}
      </Table.Th>
    );
  };

  const cells = (row: Row): ReactNode => {
    const whole = wholeRow?.(row);
    // Spanning a column that a narrow screen leaves out would bring it back.
    const spanned = columns.filter((column) => !column.from).length;
    if (whole) {
      return (
        <>
          <td colSpan={spanned} data-whole>
            {whole}
          </td>
          {columns.map(({ key, from }) => from && <td key={key} className={visibleFrom(from)} data-whole />)}
        </>
      );
    }
    return columns.map((column) => (
      <td key={column.key} className={visibleFrom(column.from)} data-numeric={column.numeric}>
        {column.cell(row)}
      </td>
    ));
  };

  return (
    <Table
      className={classes.table}
      aria-label={label}
      layout="fixed"
      highlightOnHover
      verticalSpacing={7}
      horizontalSpacing="sm"
    >
      <Table.Thead>
        <Table.Tr>{columns.map(heading)}</Table.Tr>
      </Table.Thead>
      <Table.Tbody
        onPointerMove={({ pointerType }) => {
          if (!(sort || holdUnderPointer) || pointerType !== "mouse") return;
          setHeld(held ?? rows);
          letGo();
        }}
        onPointerLeave={() => setHeld(null)}
      >
        {shown.map((row) => (
          <Table.Tr key={rowKey(row)}>{cells(row)}</Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
