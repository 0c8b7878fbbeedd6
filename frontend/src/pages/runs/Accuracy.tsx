import { SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { percent, plural } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { Panel } from "@/ui/Panel";

const roundedPercent = (fraction: number | null): ReactNode =>
  fraction === null ? <Unknown why="No run had an estimate at that point." /> : percent(fraction + 0.005);

export function Accuracy(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/accuracy", { params }, { refetchInterval: 30_000 });
  const note = query.data?.runs ? `Over the last ${plural(query.data.runs, "vacuum")} of 10 s or more` : null;
  return (
    <Panel title="Accuracy of the time estimates" note={note}>
      <Loaded query={query}>
        {({ runs, errors, inside_share: inside, median_width: width }) =>
          runs ? (
            <SimpleGrid cols={{ base: 2, sm: 3, md: 5 }}>
              {errors.map(({ share, median_error: error }) => (
                <Figure key={share} label={`Median error at ${percent(share)} of a run`}>
                  {roundedPercent(error)}
                </Figure>
              ))}
              <Figure label="Actual time within range">{roundedPercent(inside)}</Figure>
              <Figure label="Range as % of run time">{roundedPercent(width)}</Figure>
            </SimpleGrid>
          ) : (
            <Text size="sm" c="dimmed">
              These figures appear once pgvac has followed a vacuum of 10 seconds or more to its end.
            </Text>
          )
        }
      </Loaded>
    </Panel>
  );
}
