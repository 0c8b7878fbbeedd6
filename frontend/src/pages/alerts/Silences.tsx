import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, reread } from "@/api/client";
import { ConfirmButton } from "@/features/ConfirmButton";
import { useServers } from "@/features/servers/useServer";
import { momentWithZone } from "@/lib/format";
import { ErrorNotice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Row } from "./Row";
import { ruleName, serverName } from "./words";

export function Silences(): ReactNode {
  const servers = useServers();
  const { data, error } = api.useQuery("get", "/api/v1/alerts/silences");
  const endSilence = api.useMutation("delete", "/api/v1/alerts/silences/{silence_id}", {
    onSuccess: () => reread("/alerts"),
  });
  if (!data?.total) return <ErrorNotice error={error} />;
  return (
    <Panel title="Silences" flush>
      {data.items.map(({ id, rule, server_id, reason, until, created_by }) => (
        <Row
          key={id}
          label={reason}
          actions={
            <ConfirmButton
              label="End"
              title="End the silence?"
              act={() => endSilence.mutateAsync({ params: { path: { silence_id: id } } })}
            >
              Any alert that it has silenced, and that is still firing, is sent now.
            </ConfirmButton>
          }
        >
          <Text fw={600}>
            {rule ? ruleName(rule) : "Every rule"} on {server_id ? serverName(servers, server_id) : "every server"}
          </Text>
          <Text size="sm" c="dimmed">
            Until {momentWithZone(until)}, by {created_by}: {reason}
          </Text>
        </Row>
      ))}
    </Panel>
  );
}
