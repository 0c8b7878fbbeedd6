import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { plural } from "@/lib/format";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { Row } from "./Row";

type Delivery = Schemas["Delivery"];

const routeNames = (deliveries: Delivery[]): string => deliveries.map(({ route_name }) => route_name).join(", ");

function describeFailure({ route_name, state, attempts, error }: Delivery, isMuted: boolean): string {
  const tried = `${route_name} after ${plural(attempts, "attempt")}. ${error?.detail}`;
  if (state === "failed") return `pgvac gave up on ${tried} ${error?.hint ?? ""}`;
  return `pgvac ${isMuted ? "has paused trying" : "is still trying"} ${tried}`;
}

/** `routes` has one delivery for each route. Retries pause while the alert is silenced or snoozed. */
function DeliveryStatus({ routes, isMuted }: { routes: Delivery[]; isMuted: boolean }): ReactNode {
  const sent = routes.filter(({ state }) => state === "sent");
  const sending = routes.filter(({ state, error }) => state !== "sent" && !error);
  const failing = routes.filter(({ state, error }) => state !== "sent" && error);
  return (
    <>
      {routes.length === 0 && " · sent to nobody"}
      {sent.length > 0 && ` · sent to ${routeNames(sent)}`}
      {sending.length > 0 && ` · being sent to ${routeNames(sending)}`}
      {failing.map((delivery) => (
        <Text key={delivery.route_id} span inherit display="block" c="var(--trouble)">
          {describeFailure(delivery, isMuted)}
        </Text>
      ))}
    </>
  );
}

export function AlertRow({ alert, actions }: { alert: Schemas["AlertView"]; actions?: ReactNode }): ReactNode {
  const { severity, started_at, ended_at } = alert;
  const firingTone = severity === "critical" ? "trouble" : "caution";
  return (
    <Row label={alert.title} actions={actions}>
      <Group gap="xs">
        <Tag tone={ended_at ? "plain" : firingTone}>{severity === "critical" ? "Critical" : "Warning"}</Tag>
        <Text fw={600}>
          <TextLink to={alert.path}>
            {alert.server_name}: {alert.title}
          </TextLink>
        </Text>
        {alert.silenced && <Tag>Silenced</Tag>}
        {alert.snoozed && <Tag>Snoozed</Tag>}
      </Group>
      <Text size="sm" mt={4} style={{ whiteSpace: "pre-line" }}>
        {alert.details.join("\n")}
      </Text>
      <Text size="xs" c="dimmed" mt={4}>
        Started <Time at={started_at} />
        {ended_at && ended_at !== started_at && (
          <>
            {" · ended "}
            <Time at={ended_at} />
          </>
        )}
        <DeliveryStatus routes={alert.routes} isMuted={!ended_at && (alert.silenced || alert.snoozed)} />
      </Text>
    </Row>
  );
}
