import { Button, Checkbox, Text } from "@mantine/core";
import { useMap } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Server, type Table } from "@/api/client";
import { useHasRole } from "@/api/session";
import { TuneButton } from "@/features/changes/TuneButton";
import { VacuumButton } from "@/features/jobs/VacuumButton";
import { PagedTable } from "@/features/PagedTable";
import { UnreadDatabases } from "@/features/servers/UnreadDatabases";
import { useServer } from "@/features/servers/useServer";
import { TABLE_COLUMNS, type TableSort } from "@/features/tables/cells";
import { RefreshButton } from "@/features/tables/RefreshButton";
import { plural, qualified } from "@/lib/format";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";
import type { Column } from "@/ui/tables/DataTable";
import { pageQuery } from "@/ui/tables/Pager";
import { Filters } from "./Filters";
import { TuneListButton } from "./TuneListButton";

const route = getRouteApi("/app/servers/$serverId/tables");

function DueSummary({ server: { databases, capabilities, state } }: { server: Server }): ReactNode {
  const [oldestReading] = databases.flatMap((database) => database.swept_at ?? []).toSorted();
  if (!oldestReading) return "pgvac has not read any table statistics yet.";
  if (capabilities?.standby) return "This server is a standby, so it runs no autovacuum and counts no dead rows.";
  if (capabilities?.autovacuum === false) {
    return "Autovacuum is off on this server, so only anti-wraparound vacuums start by themselves.";
  }
  const dueCount = databases.reduce((total, database) => total + (database.due_count ?? 0), 0);
  const dueTables = dueCount ? plural(dueCount, "table") : "No table";
  const [present, past] = dueCount > 1 ? ["are", "were"] : ["is", "was"];
  return (
    <>
      {dueTables} {state === "up" ? present : past} due for autovacuum. Statistics were read <Time at={oldestReading} />
      .
    </>
  );
}

function checkboxColumn(rows: Table[], selected: Map<string, Table>): Column<Table> {
  const setSelected = (tables: Table[], checked: boolean): void => {
    for (const table of tables) {
      if (checked) selected.set(table.id, table);
      else selected.delete(table.id);
    }
  };
  const allSelected = rows.every(({ id }) => selected.has(id));
  return {
    width: 40,
    header: (
      <Checkbox
        size="xs"
        aria-label="Select this page"
        checked={allSelected}
        indeterminate={!allSelected && selected.size > 0}
        onChange={() => setSelected(rows, !allSelected)}
      />
    ),
    cell: (table) => (
      <Checkbox
        size="xs"
        aria-label={`Select ${qualified(table.schema, table.name)}`}
        checked={selected.has(table.id)}
        onChange={(event) => setSelected([table], event.currentTarget.checked)}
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
  // Most tables have a TOAST table that stays empty, and those would crowd out the rest.
  const showsEmptyToast = filters.kind === "toast" || /toast/i.test(filters.search ?? "");
  const query = {
    ...filters,
    system: system ? undefined : false,
    include_empty_toast: showsEmptyToast,
    sort,
    order,
    ...pageQuery(page),
  };
  const tables = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/tables",
    { params: { path, query } },
    { placeholderData: keepPreviousData },
  );
  const sortBy = (key: TableSort): void => {
    const ascending = key === sort ? order === "desc" : key === "name" || key === "last_vacuum";
    void navigate({
      search: (rest) => ({ ...rest, sort: key, order: ascending ? "asc" : undefined, page: undefined }),
    });
  };
  const tuneButton = (): ReactNode => {
    if (selected.size > 0) {
      return (
        <TuneButton selection={{ tables: [...selected.keys()] }} label={`Tune ${plural(selected.size, "table")}`} />
      );
    }
    if (filters.search || filters.kind || filters.due) return <TuneListButton filters={filters} />;
    return <TuneButton selection={{ database: filters.database }} label="Tune many" />;
  };
  const actions = (
    <>
      {selected.size > 0 && (
        <Button variant="default" onClick={() => selected.clear()}>
          Clear selection
        </Button>
      )}
      <RefreshButton />
      {tuneButton()}
      <VacuumButton
        tables={[...selected.values()]}
        label={selected.size ? `Vacuum ${plural(selected.size, "table")}` : "Vacuum"}
      />
    </>
  );
  return (
    <>
      <PageHeader title="Tables" answer={<DueSummary server={server} />} actions={actions} />
      <UnreadDatabases server={server} />
      <Filters />
      <Panel flush>
        <PagedTable
          query={tables}
          label="Tables"
          rowKey={(table) => table.id}
          columns={isOperator ? [checkboxColumn(tables.data?.items ?? [], selected), ...TABLE_COLUMNS] : TABLE_COLUMNS}
          sort={{ key: sort, descending: order === "desc", onChange: sortBy }}
          page={page}
          onPage={(next) => navigate({ search: (rest) => ({ ...rest, page: next }) })}
          empty={
            <Empty title="No table matches">
              Try fewer filters. A new table appears when pgvac next reads its database's statistics.
            </Empty>
          }
        />
      </Panel>
      {!filters.kind && !showsEmptyToast && (
        <Text size="xs" c="dimmed">
          Empty TOAST tables are left out. To list them, choose the kind "TOAST tables".
        </Text>
      )}
    </>
  );
}
