import { Tabs } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { count, plural } from "@/lib/format";
import { PageHeader } from "@/ui/PageHeader";
import { Audit } from "./Audit";
import { Policies } from "./Policies";
import { Queue } from "./Queue";
import { Windows } from "./Windows";

const route = getRouteApi("/app/servers/$serverId/jobs");
const TABS = ["windows", "policies", "changes"] as const;

function describeQueue({ running, queued }: Schemas["JobQueue"]): string {
  if (!running && !queued) return "No job is running or queued.";
  return `${plural(running, "job")} ${running === 1 ? "is" : "are"} running${queued ? `, and ${count(queued)} ${queued === 1 ? "is" : "are"} queued` : ""}.`;
}

export function JobsPage(): ReactNode {
  const { tab = "jobs" } = route.useSearch();
  const navigate = route.useNavigate();
  const params = { path: { server_id: route.useParams().serverId } };
  const queue = api.useQuery("get", "/api/v1/servers/{server_id}/queue", { params }).data;
  return (
    <>
      <PageHeader title="Jobs" answer={queue && describeQueue(queue)} />
      <Tabs
        keepMounted={false}
        value={tab}
        onChange={(next) => navigate({ search: { tab: TABS.find((name) => name === next) } })}
      >
        <Tabs.List mb="md">
          <Tabs.Tab value="jobs">Queue</Tabs.Tab>
          <Tabs.Tab value="windows">Windows</Tabs.Tab>
          <Tabs.Tab value="policies">Policies</Tabs.Tab>
          <Tabs.Tab value="changes">Audit</Tabs.Tab>
        </Tabs.List>
        <Tabs.Panel value="jobs">
          <Queue limit={queue?.max_jobs} />
        </Tabs.Panel>
        <Tabs.Panel value="windows">
          <Windows />
        </Tabs.Panel>
        <Tabs.Panel value="policies">
          <Policies />
        </Tabs.Panel>
        <Tabs.Panel value="changes">
          <Audit />
        </Tabs.Panel>
      </Tabs>
    </>
  );
}
