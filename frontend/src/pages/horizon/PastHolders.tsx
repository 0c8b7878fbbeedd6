import { NativeSelect } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { factsOf, nameOf } from "@/features/horizon/holders";
import { Loaded } from "@/features/Loaded";
import { LAST_NAMES, usePeriodQuery } from "@/features/period/PeriodPicker";
import { useServerId } from "@/features/servers/useServer";
import { compact, distant, moment, secondsBetween } from "@/lib/format";
import type { Last } from "@/lib/period";
import { Name } from "@/ui/Name";
import { Empty, Panel } from "@/ui/Panel";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { Pager, pageQuery } from "@/ui/tables/Pager";
import classes from "./Blockers.module.css";

const route = getRouteApi("/app/servers/$serverId/blockers");

const COLUMNS: Column<Schemas["PastHolder"]>[] = [
  {
    key: "holder",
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
  { key: "from", header: "Held since", width: 200, from: "md", cell: ({ holder }) => moment(holder.since) },
  { key: "to", header: "Last seen", width: 200, from: "sm", cell: ({ seen_at: at }) => moment(at) },
  {
    key: "for",
    header: "Held for",
    width: 90,
    numeric: true,
    cell: ({ holder, seen_at: at }) => distant(secondsBetween(holder.since, at)),
  },
  {
    key: "age",
    header: "XID age",
    width: 120,
    numeric: true,
    from: "sm",
    cell: ({ holder }) => compact(holder.xid_age),
  },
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
    <NativeSelect
      aria-label="Period"
      size="xs"
      data={Object.entries(LAST_NAMES).map(([value, label]) => ({ value, label }))}
      value={last}
      onChange={(event) => setSearch({ last: event.currentTarget.value as Last })}
    />
  );
  return (
    <Panel title={`Longest holds on the xmin horizon${database ? ` in ${database}` : ""}`} aside={periodPicker} flush>
      <Loaded query={query}>
        {({ items, total }) => (
          <>
            {items.length > 0 && (
              <DataTable
                label="Past holders"
                rows={items}
                rowKey={({ holder }) => holder.id + holder.since}
                columns={COLUMNS}
              />
            )}
            {total === 0 && (
              <Empty title="No hold lasted 10 seconds or more">
                This covers only the time that pgvac was monitoring the server.
              </Empty>
            )}
            <Pager page={page} total={total} onChange={(next) => setSearch({ page: next })} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
