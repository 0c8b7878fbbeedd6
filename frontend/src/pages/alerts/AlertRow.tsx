import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { plural } from "@/lib/format";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { Row } from "./Row";

type Delivery = Schemas["Delivery"];

function Sending({ deliveries }: { deliveries: Delivery[] }): ReactNode {
  const stuck = deliveries.findLast(({ state, error }) => error && state !== "sent");
  const name = deliveries[0]?.route_name;
  if (!stuck) {
    const sent = deliveries.every(({ state }) => state === "sent");
    return <Text span inherit>{` · ${sent ? "sent" : "being sent"} to ${name}`}</Text>;
  }
  return (
    <Text span inherit display="block" c="var(--trouble)">
      {stuck.state === "failed" ? "Gave up on" : "Still trying"} {name} after {plural(stuck.attempts, "attempt")}.{" "}
      {stuck.error?.detail}
    </Text>
  );
}

export function AlertRow({ alert, actions }: { alert: Schemas["AlertView"]; actions?: ReactNode }): ReactNode {
  const { severity, started_at, ended_at, deliveries } = alert;
  const byRoute = [...new Set(deliveries.map(({ route_id }) => route_id))]
    .map((id) => ({ id, own: deliveries.filter(({ route_id }) => route_id === id) }))
    .sort((a, b) => Number(a.own.some(({ error }) => error)) - Number(b.own.some(({ error }) => error)));
  return (
    <Row label={alert.title} actions={actions}>
      <Group gap="xs">
        <Tag tone={ended_at ? "plain" : severity === "critical" ? "trouble" : "caution"}>
          {severity === "critical" ? "Critical" : "Warning"}
        </Tag>
        <Text fw={600}>
          <TextLink to={alert.path}>
            {alert.server_name}: {alert.title}
          </TextLink>
        </Text>
        {alert.silenced && <Tag>Silenced</Tag>}
        {alert.snoozed && <Tag>Snoozed</Tag>}
      </Group>
      <Text size="sm" mt={4}>
        {alert.details.join(" ")}
      </Text>
      <Text size="xs" c="dimmed" mt={4}>
        Raised <Time at={started_at} />
        {ended_at && ended_at !== started_at && (
          <>
            {" · ended "}
            <Time at={ended_at} />
          </>
        )}
        {!deliveries.length && " · sent to nobody"}
        {byRoute.map(({ id, own }) => (
          <Sending key={id} deliveries={own} />
        ))}
      </Text>
    </Row>
  );
}
