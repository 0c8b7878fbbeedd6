import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { factsOf, nameOf } from "@/features/horizon/holders";
import { PagedTable } from "@/features/PagedTable";
import { LAST_NAMES, usePeriodQuery } from "@/features/period/PeriodPicker";
import { useServerId } from "@/features/servers/useServer";
import { compact, distant, moment, secondsBetween } from "@/lib/format";
import type { Last } from "@/lib/period";
import { choicesOf, Select } from "@/ui/forms/Select";
import { Name } from "@/ui/Name";
import { Empty, Panel } from "@/ui/Panel";
import type { Column } from "@/ui/tables/DataTable";
import { pageQuery } from "@/ui/tables/Pager";
import classes from "./Blockers.module.css";

const route = getRouteApi("/app/servers/$serverId/blockers");

const COLUMNS: Column<Schemas["PastHolder"]>[] = [
  {
    header: "Holder",
    cell: ({ holder }) => (
      <>
        <Name>{nameOf(holder)}</Name>
        <small>{factsOf(holder)}</small>
        {holder.query && (
          <code className={classes.query} title={holder.query}>
            {holder.query}
          </code>
        )}
      </>
    ),
  },
  { header: "Held since", width: 200, from: "md", cell: ({ holder }) => moment(holder.since) },
  { header: "Last seen", width: 200, from: "sm", cell: ({ seen_at: at }) => moment(at) },
  {
    header: "Held for",
    width: 90,
    numeric: true,
    cell: ({ holder, seen_at: at }) => distant(secondsBetween(holder.since, at)),
  },
  { header: "XID age", width: 120, numeric: true, from: "sm", cell: ({ holder }) => compact(holder.xid_age) },
];

export function PastHolders(): ReactNode {
  const { database, last = "24h", page } = route.useSearch();
  const navigate = route.useNavigate();
  const params = {
    path: { server_id: useServerId() },
    query: { database, ...usePeriodQuery({ last }), ...pageQuery(page) },
  };
  const query = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/horizon/history",
    { params },
    { refetchInterval: 10_000, placeholderData: keepPreviousData },
  );
  const setSearch = (changes: { last?: Last; page?: number }): void =>
    void navigate({ search: (rest) => ({ ...rest, page: undefined, ...changes }), resetScroll: false });
  const periodPicker = (
    <Select
      aria-label="Period"
      size="xs"
      choices={choicesOf(LAST_NAMES)}
      value={last}
      onChange={(next) => setSearch({ last: next })}
    />
  );
  return (
    <Panel title={`Longest holds on the xmin horizon${database ? ` in ${database}` : ""}`} aside={periodPicker} flush>
      <PagedTable
        query={query}
        label="Past holders"
        rowKey={({ holder }) => holder.id + holder.since}
        columns={COLUMNS}
        page={page}
        onPage={(next) => setSearch({ page: next })}
        empty={
          <Empty title="No hold lasted 10 seconds or more">
            This covers only the time that pgvac was monitoring the server.
          </Empty>
        }
      />
    </Panel>
  );
}
