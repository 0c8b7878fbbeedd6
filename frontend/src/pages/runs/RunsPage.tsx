import { Button, Menu } from "@mantine/core";
import { IconDownload, IconUpload } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { BASE } from "@/lib/address";
import { count, plural } from "@/lib/format";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { Accuracy } from "./Accuracy";
import { Coverage } from "./Coverage";
import { Filters } from "./Filters";
import { ImportDialog } from "./ImportDialog";
import { RunList } from "./RunList";
import { sum, Timeline } from "./Timeline";
import { type RunQuery, timelineQuery, useRunQuery } from "./view";

function answer({ slices, max_slots: slots }: Schemas["Timeline"], filtered: boolean): string {
  const unfinished = sum(slices.unfinished);
  const total = sum(slices.automatic) + sum(slices.manual) + unfinished;
  const busiest = Math.max(...slices.most_slots);
  const what = `${plural(total, "ended vacuum")} ${filtered ? (total === 1 ? "matches" : "match") : total === 1 ? "is kept" : "are kept"}`;
  const trouble = unfinished ? `; ${count(unfinished)} did not finish` : "";
  return `${what}${trouble}.${busiest && slots ? ` Autovacuum used up to ${count(busiest)} of its ${plural(slots, "slot")}.` : ""}`;
}

function Export({ query }: { query: RunQuery }): ReactNode {
  const serverId = encodeURIComponent(useServerId());
  const address = (format: string): string => {
    const given = Object.entries({ ...query, format }).flatMap(([name, value]) =>
      value ? [[name, String(value)]] : [],
    );
    return `${BASE}/api/v1/servers/${serverId}/runs/export?${new URLSearchParams(given)}`;
  };
  return (
    <Menu position="bottom-end">
      <Menu.Target>
        <Button variant="default" leftSection={<IconDownload size={15} />}>
          Export
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>Every run that matches</Menu.Label>
        <Menu.Item component="a" href={address("csv")} download>
          CSV
        </Menu.Item>
        <Menu.Item component="a" href={address("json")} download>
          JSON, with lanes
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}

export function RunsPage(): ReactNode {
  const query = useRunQuery();
  const [importing, setImporting] = useState(false);
  const timeline = useQuery(timelineQuery(useServerId(), query));
  const actions = (
    <>
      {useHasRole("operator") && (
        <Button variant="default" leftSection={<IconUpload size={15} />} onClick={() => setImporting(true)}>
          Import logs
        </Button>
      )}
      <Export query={query} />
    </>
  );
  return (
    <>
      <PageHeader
        title="Runs"
        answer={timeline.data && answer(timeline.data, Object.values(query).some(Boolean))}
        actions={actions}
      />
      <Coverage />
      <Filters />
      <Panel>
        <Loaded query={timeline}>{(found) => <Timeline timeline={found} />}</Loaded>
      </Panel>
      <Accuracy />
      <RunList />
      {importing && <ImportDialog onClose={() => setImporting(false)} />}
    </>
  );
}
