import { List, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Run, type Schemas } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { tableOf } from "@/features/runs/facts";
import { useServerId } from "@/features/servers/useServer";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { TextLink } from "@/ui/TextLink";

/** Why this vacuum's speed cannot be changed in place, and the ways round that. */
export function Ways({ run, plan }: { run: Run; plan: Schemas["ThrottlePreview"] }): ReactNode {
  const serverId = useServerId();
  return (
    <>
      {plan.obstacle && <Notice tone="info" {...plan.obstacle} />}
      {plan.alternatives.length > 0 && (
        <>
          <Text size="sm" fw={600}>
            What you can do instead
          </Text>
          <List type="ordered" size="sm" spacing="xs" listStyleType={plan.alternatives.length > 1 ? "decimal" : "disc"}>
            {plan.alternatives.map(({ detail, hint }) => (
              <List.Item key={detail}>
                {detail}{" "}
                <Text span inherit c="dimmed">
                  {hint}
                </Text>
              </List.Item>
            ))}
          </List>
          <Text size="sm">
            Go to{" "}
            <TextLink underline="always" to="/servers/$serverId/settings" params={{ serverId }}>
              the server's settings
            </TextLink>{" "}
            or{" "}
            <TextLink
              underline="always"
              to="/servers/$serverId/tables/$tableId"
              params={{ serverId, tableId: run.table_id }}
            >
              the table
            </TextLink>
            .
          </Text>
        </>
      )}
    </>
  );
}

export function SpeedAlternatives({ run, onClose }: { run: Run; onClose: () => void }): ReactNode {
  const preview = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/vacuums/{run_id}/cost/preview",
    { params: { path: { server_id: useServerId(), run_id: run.id } }, body: { delay_ms: null, limit: null } },
    { gcTime: 0 },
  );
  return (
    <Dialog title={`The speed of ${tableOf(run)}`} size={560} onClose={onClose}>
      <Loaded query={preview}>{(plan) => <Ways run={run} plan={plan} />}</Loaded>
    </Dialog>
  );
}
