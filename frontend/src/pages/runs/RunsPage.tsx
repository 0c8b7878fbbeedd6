import { Button, Menu } from "@mantine/core";
import { IconDownload, IconUpload } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Schemas } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { BASE } from "@/lib/address";
import { count, plural } from "@/lib/format";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { Accuracy } from "./Accuracy";
import { Filters } from "./Filters";
import { ImportDialog } from "./ImportDialog";
import { RunList } from "./RunList";
import { SourceNotices } from "./SourceNotices";
import { sum, Timeline } from "./Timeline";
import { type RunQuery, timelineQuery, useRunQuery } from "./view";

function answer({ slices, max_slots: maxWorkers }: Schemas["Timeline"], filtered: boolean): string {
  const unfinished = sum(slices.unfinished);
  const total = sum(slices.automatic) + sum(slices.manual) + unfinished;
  const busiest = Math.max(...slices.most_slots);
  const ended = filtered
    ? plural(total, "ended vacuum matches", "ended vacuums match")
    : `${plural(total, "ended vacuum is", "ended vacuums are")} in the run history`;
  const trouble = unfinished ? `; ${count(unfinished)} did not finish` : "";
  const limit = maxWorkers ? `, and the limit is now ${count(maxWorkers)}` : "";
  const workers = busiest ? ` Up to ${plural(busiest, "autovacuum worker")} ran at once${limit}.` : "";
  return `${ended}${trouble}.${workers}`;
}

function Export({ query }: { query: RunQuery }): ReactNode {
  const serverId = encodeURIComponent(useServerId());
  const address = (format: string): string => {
    const parameters = Object.entries({ ...query, format }).flatMap(([name, value]) =>
      value ? [[name, String(value)]] : [],
    );
    return `${BASE}/api/v1/servers/${serverId}/runs/export?${new URLSearchParams(parameters)}`;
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
          JSON, with each process's phases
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
      <RoleButton variant="default" leftSection={<IconUpload size={15} />} onClick={() => setImporting(true)}>
        Import logs
      </RoleButton>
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
      <SourceNotices />
      <Filters />
      <Panel>
        <Loaded query={timeline}>{(data) => <Timeline timeline={data} />}</Loaded>
      </Panel>
      <Accuracy />
      <RunList />
      {importing && <ImportDialog onClose={() => setImporting(false)} />}
    </>
  );
}
