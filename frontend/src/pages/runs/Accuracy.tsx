import { SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { percent, plural } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { Panel } from "@/ui/Panel";

const shown = (share: number | null): ReactNode =>
  share === null ? <Unknown why="No run had an estimate at that point." /> : percent(share + 0.005);

export function Accuracy(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/accuracy", { params }, { refetchInterval: 30_000 });
  const basis = Boolean(query.data?.runs) && (
    <Text size="xs" c="dimmed">
      Over the last {plural(query.data?.runs ?? 0, "vacuum")} of 10 s or more
    </Text>
  );
  return (
    <Panel title="How good the estimates were" aside={basis}>
      <Loaded query={query}>
        {({ runs, errors, inside_share: inside, median_width: width }) =>
          runs ? (
            <SimpleGrid cols={{ base: 2, sm: 3, md: 5 }}>
              {errors.map(({ share, median_error: error }) => (
                <Figure key={share} label={`Error at ${percent(share)} of the run`}>
                  {shown(error)}
                </Figure>
              ))}
              <Figure label="Truth inside the range">{shown(inside)}</Figure>
              <Figure label="Width of the range">{shown(width)}</Figure>
            </SimpleGrid>
          ) : (
            <Text size="sm" c="dimmed">
              That shows once pgvac has watched a vacuum of 10 seconds or more to its end.
            </Text>
          )
        }
      </Loaded>
    </Panel>
  );
}
