import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { FRESH } from "@/features/diagnosis/queries";
import { useServerId } from "@/features/servers/useServer";
import { Figure, Unknown } from "@/ui/Figure";
import { Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";

function useHorizon(serverId: string): Schemas["Horizon"] | undefined {
  const params = { path: { server_id: serverId } };
  return api.useQuery("get", "/api/v1/servers/{server_id}/horizon", { params }, FRESH).data;
}

export function HorizonFigure({ outdated }: { outdated: boolean }): ReactNode {
  const serverId = useServerId();
  const horizon = useHorizon(serverId);
  const brief = outdated ? null : horizon?.headline.brief;
  return (
    <Figure label="xmin horizon">
      {brief === null ? (
        <Unknown why={horizon?.incomplete?.detail ?? "pgvac cannot read the server at present."} />
      ) : (
        brief && (
          <TextLink to="/servers/$serverId/blockers" params={{ serverId }}>
            {brief}
          </TextLink>
        )
      )}
    </Figure>
  );
}

/** The finding about a standby's hold is on its primary, so the standby's own Overview would otherwise not show it. */
export function EffectOnPrimary(): ReactNode {
  const serverId = useServerId();
  const horizon = useHorizon(serverId);
  if (!horizon) return null;
  return (
    <Panel title="Effect on the primary's vacuum">
      <Text size="sm" style={{ overflowWrap: "anywhere" }}>
        {horizon.headline.summary}{" "}
        <TextLink underline="always" to="/servers/$serverId/blockers" params={{ serverId }}>
          See the blockers
        </TextLink>
      </Text>
    </Panel>
  );
}
