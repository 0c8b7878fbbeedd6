import { Box, Button, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { ConfirmButton } from "@/features/ConfirmButton";
import { Loaded } from "@/features/Loaded";
import { useServers } from "@/features/servers/useServer";
import { plural } from "@/lib/format";
import { confirmDone } from "@/ui/confirmDone";
import { ActionButton } from "@/ui/forms/ActionButton";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";
import { RouteDialog } from "./RouteDialog";
import { Row } from "./Row";
import { KINDS, ruleName, serverName } from "./words";

type Route = Schemas["AlertRouteView"];

/** A message can fail or be retried without any event on the stream. */
const POLLED = { refetchInterval: 5000 };

function DeliveryFailure({ failure }: { failure: Schemas["RouteFailure"] }): ReactNode {
  const { undelivered, retrying, since, error } = failure;
  const outcome = retrying ? "pgvac is still trying." : "pgvac has given up.";
  return (
    <Notice
      tone="warning"
      detail={`${plural(undelivered, "message has", "messages have")} not been delivered.`}
      hint={
        <>
          The first was queued <Time at={since} />, and {outcome} {error.detail} {error.hint}
        </>
      }
    />
  );
}

function describeRules({ rules, other_rules }: Route): string {
  const named = rules.map(ruleName).join(", ");
  if (other_rules === "none") return named;
  const bySeverity = other_rules === "critical" ? "everything critical" : "every warning and everything critical";
  return named ? `${bySeverity}, and ${named}` : bySeverity;
}

function RouteRow({ route, onEdit }: { route: Route; onEdit: () => void }): ReactNode {
  const servers = useServers();
  const params = { path: { route_id: route.id } };
  const sendTest = api.useMutation("post", "/api/v1/alerts/routes/{route_id}/test", {
    onSuccess: () => confirmDone(`${route.name} accepted the test message.`),
  });
  const remove = api.useMutation("delete", "/api/v1/alerts/routes/{route_id}", { onSuccess: () => reread("/alerts") });
  const scope = [
    describeRules(route),
    route.least_severity === "critical" && "critical only",
    route.server_ids.map((id) => serverName(servers, id)).join(", ") || "every server",
    route.configured && "from the configuration file",
  ];
  const actions = (
    <>
      <ActionButton
        size="xs"
        variant="default"
        loading={sendTest.isPending}
        onClick={() => sendTest.mutate({ params })}
      >
        Send a test
      </ActionButton>
      {!route.configured && (
        <>
          <Button
            size="xs"
            variant="default"
            onClick={() => {
              sendTest.reset();
              onEdit();
            }}
          >
            Edit
          </Button>
          <ConfirmButton
            label="Remove"
            title={`Remove ${route.name}?`}
            danger
            act={() => remove.mutateAsync({ params })}
          >
            The receiver gets no new alerts. It is still told when those that it has received end.
          </ConfirmButton>
        </>
      )}
    </>
  );
  return (
    <Row label={route.name} actions={actions}>
      <Text fw={600}>{route.name}</Text>
      <Text size="sm" c="dimmed">
        {[`${KINDS[route.kind]} to ${route.to}`, ...scope].filter(Boolean).join(" · ")}
      </Text>
      {route.failure && (
        <Box mt="xs">
          <DeliveryFailure failure={route.failure} />
        </Box>
      )}
      {sendTest.error && (
        <Box mt="xs">
          <ErrorNotice error={sendTest.error} />
        </Box>
      )}
    </Row>
  );
}

export function Routes(): ReactNode {
  const query = api.useQuery("get", "/api/v1/alerts/routes", undefined, POLLED);
  const [dialog, setDialog] = useState<{ route?: Route } | null>(null);
  return (
    <Panel
      title="Routes"
      flush
      aside={
        <Button size="xs" variant="default" mb={4} onClick={() => setDialog({})}>
          Add a route
        </Button>
      }
    >
      <Loaded query={query}>
        {({ items }) =>
          items.length ? (
            items.map((route) => <RouteRow key={route.id} route={route} onEdit={() => setDialog({ route })} />)
          ) : (
            <Empty title="No routes">A route sends alerts to Slack, PagerDuty, a mailbox or a webhook.</Empty>
          )
        }
      </Loaded>
      {dialog && <RouteDialog route={dialog.route} onClose={() => setDialog(null)} />}
    </Panel>
  );
}
