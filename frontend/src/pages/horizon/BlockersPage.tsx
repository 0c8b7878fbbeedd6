import { NativeSelect } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { FRESH } from "@/features/diagnosis/queries";
import { nameOf } from "@/features/horizon/holders";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { distant, plural, secondsBetween } from "@/lib/format";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { Chain } from "./Chain";
import { HolderRow } from "./HolderRow";
import { PastHolders } from "./PastHolders";

const route = getRouteApi("/app/servers/$serverId/blockers");
const IN_PASSING_S = 10;

function answer(
  { items: [first], database, observed_at: at }: Schemas["Horizon"],
  chain?: Schemas["LockChain"],
): string {
  const heldS = first?.xid_age ? secondsBetween(first.since, at) : 0;
  const horizon =
    first && heldS >= IN_PASSING_S
      ? `${nameOf(first)} has held back vacuum in ${database} for ${distant(heldS)} and ${plural(first.xid_age, "transaction")}.`
      : `Nothing holds back vacuum in ${database}${first ? " for more than a moment" : ""}.`;
  return chain ? `${chain.detail} ${horizon}` : horizon;
}

export function BlockersPage(): ReactNode {
  const path = { server_id: useServerId() };
  const { database } = route.useSearch();
  const navigate = route.useNavigate();
  const horizon = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/horizon",
    { params: { path, query: { database } } },
    { ...FRESH, placeholderData: keepPreviousData },
  );
  const locks = api.useQuery("get", "/api/v1/servers/{server_id}/locks", { params: { path } }, FRESH);
  const names = horizon.data?.databases.map(({ name }) => name).toSorted() ?? [];
  const picker = (
    <NativeSelect
      aria-label="Database"
      maw={260}
      data={[{ value: "", label: "The most held database" }, ...names.map((name) => ({ value: name, label: name }))]}
      value={database ?? ""}
      onChange={({ currentTarget: { value } }) =>
        navigate({ search: (rest) => ({ ...rest, database: value || undefined, page: undefined }) })
      }
    />
  );
  return (
    <>
      <PageHeader
        title="Blockers"
        answer={horizon.data && answer(horizon.data, locks.data?.items[0])}
        actions={picker}
      />
      {horizon.data?.incomplete && <Notice tone="warning" {...horizon.data.incomplete} />}
      <Panel title="Lock chains with a vacuum in them" flush>
        <Loaded query={locks}>
          {({ items }) =>
            items.length ? items.map((chain) => <Chain key={chain.root.pid} chain={chain} />) : <Empty title="None" />
          }
        </Loaded>
      </Panel>
      <Loaded query={horizon}>
        {({ items, catalog_items: catalogs, database: shown, observed_at: at }) => (
          <>
            <Panel title={`Who holds the horizon in ${shown}`} flush>
              {items.map((holder, place) => (
                <HolderRow key={holder.id} holder={holder} at={at} release={holder.release} first={place === 0} />
              ))}
              {items.length === 0 && <Empty title="Nobody">Vacuum can remove every dead row.</Empty>}
            </Panel>
            {catalogs.length > 0 && (
              <Panel title="Who holds back the catalogs alone" flush>
                {catalogs.map((holder) => (
                  <HolderRow key={holder.id} holder={holder} at={at} />
                ))}
              </Panel>
            )}
          </>
        )}
      </Loaded>
      <PastHolders />
    </>
  );
}
