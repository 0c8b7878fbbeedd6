import { Stack, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { useNavigate, useSearch } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Loaded } from "@/features/Loaded";
import { RoleButton } from "@/features/RoleButton";
import { plural } from "@/lib/format";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { Pager, pageQuery } from "@/ui/tables/Pager";
import { AlertRow } from "./AlertRow";
import { Routes } from "./Routes";
import { type Scope, SilenceDialog } from "./SilenceDialog";
import { Silences } from "./Silences";

/** Critical alerts come first, and silenced or snoozed ones last. */
const sortRank = ({ silenced, snoozed, severity }: Schemas["AlertView"]): number =>
  (silenced || snoozed ? 2 : 0) + (severity === "critical" ? 0 : 1);

const summarize = (firingCount: number): string =>
  firingCount ? `${plural(firingCount, "alert is", "alerts are")} firing.` : "No alert is firing.";

export function AlertsPage(): ReactNode {
  const { page } = useSearch({ from: "/app/alerts" });
  const navigate = useNavigate();
  const firing = api.useQuery("get", "/api/v1/alerts", { params: { query: { firing: true, limit: 10_000 } } });
  const ended = api.useQuery(
    "get",
    "/api/v1/alerts",
    { params: { query: { firing: false, ...pageQuery(page) } } },
    { placeholderData: keepPreviousData },
  );
  const [silencing, setSilencing] = useState<Scope | null>(null);
  const isAdmin = useHasRole("admin");
  const silenceButton = (scope: Scope, label: string, size?: string): ReactNode => (
    <RoleButton size={size} variant="default" onClick={() => setSilencing(scope)}>
      {label}
    </RoleButton>
  );
  return (
    <Stack maw={1080}>
      <PageHeader
        title="Alerts"
        answer={firing.data && summarize(firing.data.total)}
        actions={silenceButton({}, "New silence")}
      />
      {firing.data?.route_count === 0 && (
        <Notice
          tone="warning"
          detail="Alerts reach nobody."
          hint={
            isAdmin
              ? "Add a route to send them to Slack, PagerDuty, a mailbox or a webhook."
              : "An admin can add a route."
          }
        />
      )}
      <Loaded query={firing}>
        {({ items }) =>
          items.length > 0 && (
            <Panel title="Firing" flush>
              {items
                .toSorted((a, b) => sortRank(a) - sortRank(b))
                .map((alert) => (
                  <AlertRow
                    key={alert.id}
                    alert={alert}
                    actions={!alert.silenced && silenceButton(alert, "Silence", "xs")}
                  />
                ))}
            </Panel>
          )
        }
      </Loaded>
      <Silences />
      {isAdmin ? (
        <Routes />
      ) : (
        <Text size="sm" c="dimmed">
          Routes decide where alerts are sent. Seeing and editing them needs the admin role.
        </Text>
      )}
      <Panel title="Ended" flush>
        <Loaded query={ended}>
          {({ items, total }) => (
            <>
              {items.map((alert) => (
                <AlertRow key={alert.id} alert={alert} />
              ))}
              {total === 0 && (
                <Empty title="No ended alerts">Alerts that have ended, and failed jobs, are listed here.</Empty>
              )}
              <Pager page={page} total={total} onChange={(to) => navigate({ to: "/alerts", search: { page: to } })} />
            </>
          )}
        </Loaded>
      </Panel>
      {silencing && <SilenceDialog scope={silencing} onClose={() => setSilencing(null)} />}
    </Stack>
  );
}
