import { Button, Menu, Text } from "@mantine/core";
import { IconGitCompare } from "@tabler/icons-react";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Run } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { commandOf, workersOf } from "@/features/runs/facts";
import { tookOf } from "@/features/runs/RunRows";
import { moment, plural } from "@/lib/format";

const route = getRouteApi("/app/servers/$serverId/runs/$runId");
const MOST = 10;

function Others({ run }: { run: Run }): ReactNode {
  const navigate = route.useNavigate();
  const params = {
    path: { server_id: route.useParams().serverId },
    query: { table_id: run.table_id, limit: MOST + 1 },
  };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/runs", { params });
  return (
    <Loaded query={query}>
      {({ items }) => {
        const others = items.filter(({ id }) => id !== run.id).slice(0, MOST);
        return (
          <>
            <Menu.Label>{others.length ? "With a recent run of this table" : "This table has no other run"}</Menu.Label>
            {others.map((other) => (
              <Menu.Item
                key={other.id}
                rightSection={tookOf(other)}
                onClick={() => navigate({ search: { with: other.id } })}
              >
                {moment(other.started_at)}
                <Text size="xs" c="dimmed" pr="md">
                  {commandOf(other)}
                  {workersOf(other) ? `, ${plural(workersOf(other) ?? 0, "worker")}` : ""}
                  {other.outcome && other.outcome !== "succeeded" && `, ${other.outcome}`}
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
        <Others run={run} />
      </Menu.Dropdown>
    </Menu>
  );
}
