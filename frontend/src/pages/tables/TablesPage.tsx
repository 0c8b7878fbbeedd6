import { Button, Checkbox } from "@mantine/core";
import { useMap } from "@mantine/hooks";
import { IconRefresh } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Server, type Table } from "@/api/client";
import { useHasRole } from "@/api/session";
import { TuneButton } from "@/features/changes/TuneButton";
import { VacuumButton } from "@/features/jobs/VacuumButton";
import { Failure, Loaded } from "@/features/Loaded";
import { UnreadDatabases } from "@/features/servers/UnreadDatabases";
import { useServer } from "@/features/servers/useServer";
import { TABLE_COLUMNS, type TableSort } from "@/features/tables/cells";
import { count, plural, qualified } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { PageHeader } from "@/ui/PageHeader";
import { Pager, pageQuery } from "@/ui/Pager";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";
import { Filters } from "./Filters";
import { TuneListButton } from "./TuneListButton";

const route = getRouteApi("/app/servers/$serverId/tables");

function answer({ databases, capabilities }: Server): ReactNode {
  const read = databases.filter(({ swept_at }) => swept_at);
  const [oldest] = read.flatMap(({ swept_at }) => swept_at ?? []).toSorted();
  if (!oldest) return "No database has been read yet.";
  if (capabilities?.standby) return "This standby runs no autovacuum, and counts no dead rows.";
  if (capabilities?.autovacuum === false) return "Autovacuum is turned off on this server, so no table is next.";
  const due = read.reduce((total, { due_count }) => total + (due_count ?? 0), 0);
  const tables = plural(
    read.reduce((total, { table_count }) => total + (table_count ?? 0), 0),
    "table",
  );
  return (
    <>
      {due ? count(due) : "None"} of {tables} {due > 1 ? "are" : "is"} due for autovacuum, as of <Time at={oldest} />.
    </>
  );
}

function selectColumn(rows: Table[], selected: Map<string, Table>): Column<Table> {
  const choose = (tables: Table[], on: boolean): void => {
    for (const table of tables) on ? selected.set(table.id, table) : selected.delete(table.id);
  };
  const all = rows.every(({ id }) => selected.has(id));
  return {
    key: "select",
    width: 40,
    header: (
      <Checkbox
        size="xs"
        aria-label="Select this page"
        checked={all}
        indeterminate={!all && selected.size > 0}
        onChange={() => choose(rows, !all)}
      />
    ),
    cell: (table) => (
      <Checkbox
        size="xs"
        aria-label={`Select ${qualified(table.schema, table.name)}`}
        checked={selected.has(table.id)}
        onChange={(event) => choose([table], event.currentTarget.checked)}
      />
    ),
  };
}

export function TablesPage(): ReactNode {
  const server = useServer();
  const isOperator = useHasRole("operator");
  const { page, system, sort = "trigger", order = "desc", ...filters } = route.useSearch();
  const navigate = route.useNavigate();
  const selected = useMap<string, Table>();
  const path = { server_id: server.id };
  const query = { ...filters, system: system ? undefined : false, sort, order, ...pageQuery(page) };
  const tables = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/tables",
    { params: { path, query } },
    { placeholderData: keepPreviousData },
  );
  const refresh = api.useMutation("post", "/api/v1/servers/{server_id}/refresh");
  const sortBy = (key: TableSort): void => {
    const ascending = key === sort ? order === "desc" : key === "name" || key === "last_vacuum";
    void navigate({
      search: (rest) => ({ ...rest, sort: key, order: ascending ? "asc" : undefined, page: undefined }),
    });
  };
  const actions = (
    <>
      {selected.size > 0 && (
        <Button variant="default" onClick={() => selected.clear()}>
          Clear selection
        </Button>
      )}
      <Button
        variant="default"
        leftSection={<IconRefresh size={15} />}
        loading={refresh.isPending}
        onClick={() => refresh.mutate({ params: { path } })}
      >
        Refresh
      </Button>
      {selected.size > 0 ? (
        <TuneButton selection={{ tables: [...selected.keys()] }} label={`Tune ${plural(selected.size, "table")}`} />
      ) : filters.search || filters.kind || filters.due ? (
        <TuneListButton filters={filters} />
      ) : (
        <TuneButton selection={{ database: filters.database }} label="Tune many" />
      )}
      <VacuumButton
        tables={[...selected.values()]}
        label={selected.size ? `Vacuum ${plural(selected.size, "table")}` : "Vacuum"}
      />
    </>
  );
  return (
    <>
      <PageHeader title="Tables" answer={answer(server)} actions={isOperator && actions} />
      <Failure error={refresh.error} />
      <UnreadDatabases server={server} />
      <Filters />
      <Panel flush>
        <Loaded query={tables}>
          {({ items, total }) => (
            <>
              {items.length ? (
                <DataTable
                  label="Tables"
                  rows={items}
                  rowKey={(table) => table.id}
                  columns={isOperator ? [selectColumn(items, selected), ...TABLE_COLUMNS] : TABLE_COLUMNS}
                  sort={{ key: sort, descending: order === "desc", onChange: sortBy }}
                />
              ) : (
                <Empty title="No table matches">
                  Loosen the filters. A new table appears after its database's next reading.
                </Empty>
              )}
              <Pager
                page={page}
                total={total}
                onChange={(next) => navigate({ search: (rest) => ({ ...rest, page: next }) })}
              />
            </>
          )}
        </Loaded>
      </Panel>
    </>
  );
}
