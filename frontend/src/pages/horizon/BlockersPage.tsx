import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { FRESH } from "@/features/diagnosis/queries";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { Select } from "@/ui/forms/Select";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { HolderRow } from "./HolderRow";
import { LockChain } from "./LockChain";
import { PastHolders } from "./PastHolders";

const route = getRouteApi("/app/servers/$serverId/blockers");

function LockChains({ chains: { items, incomplete } }: { chains: Schemas["LockChains"] }): ReactNode {
  if (items.length) return items.map((chain) => <LockChain key={chain.root.pid} chain={chain} />);
  if (incomplete) return <Empty title="pgvac sees no lock chain, but may be missing some" />;
  return <Empty title="No vacuum is blocking a session or waiting for a lock" />;
}

function NoHolders({ horizon: { incomplete, headline, catalog_items } }: { horizon: Schemas["Horizon"] }): ReactNode {
  if (incomplete) return <Empty title="pgvac sees no holder, but may be missing some" />;
  if (headline.clear) return <Empty title="Nothing holds it back">Vacuum can remove every dead row.</Empty>;
  return <Empty title={`Nothing holds ${catalog_items.length ? "back ordinary tables" : "it back"} at this moment`} />;
}

function Holders({ horizon }: { horizon: Schemas["Horizon"] }): ReactNode {
  const { items, catalog_items: catalogHolders, database, observed_at: observedAt } = horizon;
  const ordinary = (
    <Panel key="ordinary" title={`What holds back the xmin horizon in ${database}`} flush>
      {items.map((holder, index) => (
        <HolderRow
          key={holder.id}
          holder={holder}
          observedAt={observedAt}
          advance={holder.release}
          isOldest={index === 0}
        />
      ))}
      {items.length === 0 && <NoHolders horizon={horizon} />}
    </Panel>
  );
  const catalogs = catalogHolders.length > 0 && (
    <Panel key="catalogs" title="What holds back only the system catalogs" flush>
      {catalogHolders.map((holder) => (
        <HolderRow key={holder.id} holder={holder} observedAt={observedAt} />
      ))}
    </Panel>
  );
  return horizon.headline.catalogs_first ? [catalogs, ordinary] : [ordinary, catalogs];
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
  // A database that has since been dropped stays in the list, so that the reader can choose the default instead.
  const databaseNames = new Set([...(horizon.data?.databases.map(({ name }) => name) ?? []), database ?? []].flat());
  const databasePicker = (
    <Select
      aria-label="Database"
      maw={280}
      choices={[
        [undefined, "Database held back longest"],
        ...[...databaseNames].toSorted().map((name) => [name, name] as const),
      ]}
      value={database}
      onChange={(next) => navigate({ search: (rest) => ({ ...rest, database: next, page: undefined }) })}
    />
  );
  const answer =
    horizon.data && [locks.data?.items[0]?.detail, horizon.data.headline.summary].filter(Boolean).join(" ");
  return (
    <>
      <PageHeader title="Blockers" answer={answer} actions={databasePicker} />
      {horizon.data?.incomplete && <Notice tone="warning" {...horizon.data.incomplete} />}
      <Panel title="Lock chains that include a vacuum" flush>
        <Loaded query={locks}>{(chains) => <LockChains chains={chains} />}</Loaded>
      </Panel>
      <Loaded query={horizon}>{(loaded) => <Holders horizon={loaded} />}</Loaded>
      <PastHolders />
    </>
  );
}
