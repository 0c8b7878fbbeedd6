import { List, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Reason, Run } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { TableLink } from "@/features/tables/TableLink";
import { TextLink } from "@/ui/TextLink";

/** Lists the other ways to change a vacuum's speed, where the server cannot change it while the vacuum runs. */
export function SpeedAlternatives({ run, alternatives }: { run: Run; alternatives: Reason[] }): ReactNode {
  const serverId = useServerId();
  if (alternatives.length === 0) return null;
  return (
    <>
      <Text size="sm" fw={600}>
        What you can do instead
      </Text>
      <List type="ordered" size="sm" spacing="xs" listStyleType={alternatives.length > 1 ? "decimal" : "disc"}>
        {alternatives.map(({ detail, hint }) => (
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
        <TableLink underline="always" tableId={run.table_id}>
          the table
        </TableLink>
        .
      </Text>
    </>
  );
}
