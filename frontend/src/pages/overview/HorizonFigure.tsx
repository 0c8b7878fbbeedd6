import type { ReactNode } from "react";
import { api } from "@/api/client";
import { FRESH } from "@/features/diagnosis/queries";
import { useServerId } from "@/features/servers/useServer";
import { Figure, Unknown } from "@/ui/Figure";
import { TextLink } from "@/ui/TextLink";

export function HorizonFigure({ outdated }: { outdated: boolean }): ReactNode {
  const serverId = useServerId();
  const params = { path: { server_id: serverId } };
  const horizon = api.useQuery("get", "/api/v1/servers/{server_id}/horizon", { params }, FRESH).data;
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
