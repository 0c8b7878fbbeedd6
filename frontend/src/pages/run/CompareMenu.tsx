import { Button, Menu, Text } from "@mantine/core";
import { IconGitCompare } from "@tabler/icons-react";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Run } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { commandOf } from "@/features/runs/facts";
import { runDuration } from "@/features/runs/RunRows";
import { moment, plural } from "@/lib/format";

const route = getRouteApi("/app/servers/$serverId/runs/$runId");
const MAX_CHOICES = 10;

function OtherRuns({ run }: { run: Run }): ReactNode {
  const navigate = route.useNavigate();
  const params = {
    path: { server_id: route.useParams().serverId },
    query: { table_id: run.table_id, limit: MAX_CHOICES + 1 },
  };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/runs", { params });
  return (
    <Loaded query={query}>
      {({ items }) => {
        const others = items.filter(({ id }) => id !== run.id).slice(0, MAX_CHOICES);
        return (
          <>
            <Menu.Label>
              {others.length ? "Compare with a recent run of this table" : "This table has no other run"}
            </Menu.Label>
            {others.map((other) => (
              <Menu.Item
                key={other.id}
                rightSection={runDuration(other)}
                onClick={() => navigate({ search: { with: other.id } })}
              >
                {other.end_approximate && "Roughly "}
                {moment(other.started_at)}
                <Text size="xs" c="dimmed" pr="md">
                  {commandOf(other)}
                  {other.workers_launched ? `, ${plural(other.workers_launched, "parallel worker")}` : ""}
                  {other.outcome !== "succeeded" && `, ${other.outcome ?? "outcome unknown"}`}
                </Text>
              </Menu.Item>
            ))}
          </>
        );
      }}
    </Loaded>
  );
}

export function CompareMenu({ run }: { run: Run }): ReactNode {
  return (
    <Menu position="bottom-end" width={310}>
      <Menu.Target>
        <Button variant="default" leftSection={<IconGitCompare size={15} />}>
          Compare
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <OtherRuns run={run} />
      </Menu.Dropdown>
    </Menu>
  );
}
