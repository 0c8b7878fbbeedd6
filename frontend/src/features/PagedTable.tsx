import type { ReactNode } from "react";
import { DataTable, type DataTableProps } from "@/ui/tables/DataTable";
import { Pager } from "@/ui/tables/Pager";
import { Loaded, type Query } from "./Loaded";

interface Props<Row, SortKey extends string> extends Omit<DataTableProps<Row, SortKey>, "rows"> {
  query: Query<{ items: Row[]; total: number }>;
  page: number | undefined;
  onPage: (page: number) => void;
  /** What to show when the whole list is empty. */
  empty: ReactNode;
}

/** Shows one page of a list that the API divides into pages. */
export function PagedTable<Row, SortKey extends string = never>(props: Props<Row, SortKey>): ReactNode {
  const { query, page, onPage, empty, ...table } = props;
  return (
    <Loaded query={query}>
      {({ items, total }) => (
        <>
          {items.length > 0 && <DataTable {...table} rows={items} />}
          {total === 0 && empty}
          <Pager page={page} total={total} onChange={onPage} />
        </>
      )}
    </Loaded>
  );
}
