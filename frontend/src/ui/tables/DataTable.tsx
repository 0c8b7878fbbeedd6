import { Table, UnstyledButton } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconArrowDown, IconArrowUp } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import classes from "./DataTable.module.css";

/** Rows start to move again when the pointer has rested for this long. */
const HOLD_MS = 3000;

export interface Column<Row, SortKey extends string = never> {
  header: ReactNode;
  cell: (row: Row) => ReactNode;
  sort?: SortKey;
  /** The usual width, which grows to fit a number or a button. Columns without one share the rest. */
  width?: number | string;
  /** The cells align to the right and never wrap. Text in other cells wraps. */
  numeric?: boolean;
  /** The column is hidden on screens that are narrower than this breakpoint. */
  from?: "sm" | "md" | "lg";
}

export interface DataTableProps<Row, SortKey extends string> {
  label: string;
  rows: Row[];
  rowKey: (row: Row) => string;
  columns: Column<Row, SortKey>[];
  sort?: { key: SortKey; descending: boolean; onChange: (key: SortKey) => void };
  /** When this returns content, that content replaces the row's cells. */
  wholeRow?: (row: Row) => ReactNode;
  /** Rows keep their places under the pointer, so that a click lands where it was aimed. A sorted table always does this. */
  holdUnderPointer?: boolean;
}

// Body cells are plain elements, because Mantine's take longer to render than their contents do.
const visibleFromClass = (breakpoint: string | undefined): string | undefined =>
  breakpoint && `mantine-visible-from-${breakpoint}`;

export function DataTable<Row, SortKey extends string = never>(props: DataTableProps<Row, SortKey>): ReactNode {
  const { label, rows, rowKey, sort, wholeRow, holdUnderPointer } = props;
  const columns = props.columns.map((column, position) => ({ ...column, key: position }));
  const [heldRows, setHeldRows] = useState<Row[] | null>(null);
  const releaseLater = useDebouncedCallback(() => setHeldRows(null), HOLD_MS);
  const rowsByKey = new Map(rows.map((row) => [rowKey(row), row]));
  const visibleRows = heldRows ? heldRows.map((row) => rowsByKey.get(rowKey(row)) ?? row) : rows;

  const layoutAttributes = ({ numeric, width }: Column<Row, SortKey>) => ({
    "data-numeric": numeric || undefined,
    "data-flexible": (width === undefined && !numeric) || undefined,
  });

  const renderHeader = (column: (typeof columns)[number]): ReactNode => {
    const sortKey = column.sort;
    const isSorted = sort !== undefined && sortKey === sort.key;
    const direction = sort?.descending ? "descending" : "ascending";
    const Arrow = sort?.descending ? IconArrowDown : IconArrowUp;
    return (
      <Table.Th
        key={column.key}
        w={column.width}
        visibleFrom={column.from}
        aria-sort={isSorted ? direction : undefined}
        {...layoutAttributes(column)}
      >
        {sort && sortKey ? (
          <UnstyledButton className={classes.sort} onClick={() => sort.onChange(sortKey)}>
            {column.header}
            {isSorted && <Arrow size={13} />}
          </UnstyledButton>
        ) : (
          column.header
        )}
      </Table.Th>
    );
  };

  const renderCells = (row: Row): ReactNode => {
    const content = wholeRow?.(row);
    if (content) {
      // The content spans only columns that are always visible, since spanning a hidden one would bring it back.
      return (
        <>
          <td colSpan={columns.filter((column) => !column.from).length} data-whole-row data-flexible>
            {content}
          </td>
          {columns.map(({ key, from }) => from && <td key={key} className={visibleFromClass(from)} data-whole-row />)}
        </>
      );
    }
    return columns.map((column) => (
      <td key={column.key} className={visibleFromClass(column.from)} {...layoutAttributes(column)}>
        {column.cell(row)}
      </td>
    ));
  };

  return (
    <div className={classes.scroller}>
      <Table className={classes.table} aria-label={label} highlightOnHover verticalSpacing={7} horizontalSpacing="sm">
        <Table.Thead>
          <Table.Tr>{columns.map(renderHeader)}</Table.Tr>
        </Table.Thead>
        <Table.Tbody
          onPointerMove={({ pointerType }) => {
            if (!(sort || holdUnderPointer) || pointerType !== "mouse") return;
            setHeldRows(heldRows ?? rows);
            releaseLater();
          }}
          onPointerLeave={() => setHeldRows(null)}
        >
          {visibleRows.map((row) => (
            <Table.Tr key={rowKey(row)}>{renderCells(row)}</Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}
