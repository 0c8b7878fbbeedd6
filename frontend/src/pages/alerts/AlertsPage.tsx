import { Button, Stack } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { useNavigate, useSearch } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Loaded } from "@/features/Loaded";
import { plural } from "@/lib/format";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Pager, pageQuery } from "@/ui/Pager";
import { Empty, Panel } from "@/ui/Panel";
import { AlertRow } from "./AlertRow";
import { Routes } from "./Routes";
import { type Scope, SilenceDialog } from "./SilenceDialog";
import { Silences } from "./Silences";

const rank = ({ silenced, snoozed, severity }: Schemas["AlertView"]): number =>
  (silenced || snoozed ? 2 : 0) + (severity === "critical" ? 0 : 1);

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
  const [operator, admin] = [useHasRole("operator"), useHasRole("admin")];
  const total = firing.data?.total;
  const silence = (scope: Scope, label: string, size?: string): ReactNode =>
    operator && (
      <Button size={size} variant="default" onClick={() => setSilencing(scope)}>
        {label}
      </Button>
    );
  return (
    <Stack maw={1080}>
      <PageHeader
        title="Alerts"
        answer={
          total !== undefined && `${total ? plural(total, "alert") : "No alert"} ${total > 1 ? "are" : "is"} firing.`
        }
        actions={silence({}, "New silence")}
      />
      {firing.data?.route_count === 0 && (
        <Notice
          tone="warning"
          detail="Alerts reach nobody."
          hint={admin ? "Add a route." : "An admin can add a route."}
        />
      )}
      <Loaded query={firing}>
        {({ items }) =>
          items.length > 0 && (
            <Panel title="Firing" flush>
              {[...items]
                .sort((a, b) => rank(a) - rank(b))
                .map((alert) => (
                  <AlertRow key={alert.id} alert={alert} actions={!alert.silenced && silence(alert, "Silence", "xs")} />
                ))}
            </Panel>
          )
        }
      </Loaded>
      <Silences />
      {admin && <Routes />}
      <Panel title="Earlier" flush>
        <Loaded query={ended}>
          {({ items, total }) => (
            <>
              {items.map((alert) => (
                <AlertRow key={alert.id} alert={alert} />
              ))}
              {!total && <Empty title="No earlier alerts">Ended alerts and failed jobs are listed here.</Empty>}
              <Pager page={page} total={total} onChange={(to) => navigate({ to: "/alerts", search: { page: to } })} />
            </>
          )}
        </Loaded>
      </Panel>
      {silencing && <SilenceDialog scope={silencing} onClose={() => setSilencing(null)} />}
    </Stack>
  );
}
