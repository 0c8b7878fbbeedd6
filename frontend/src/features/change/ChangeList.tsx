import { Button, Group, Text, VisuallyHidden } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Loaded } from "@/features/Loaded";
import { useServerId, useWhyNoActions } from "@/features/server/useServer";
import { capitalized, qualified } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { Pager, pageQuery } from "@/ui/Pager";
import { Empty, Panel } from "@/ui/Panel";
import { Tag, type Tone } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { ChangeDialog } from "./ChangeDialog";
import { Differences } from "./Differences";
import { SettingsDialog } from "./SettingsDialog";

type Change = Schemas["Change"];

const TONES: Record<Change["state"], Tone> = {
  applied: "good",
  unchanged: "plain",
  failed: "trouble",
  unconfirmed: "caution",
};

const UNSET: Record<Change["kind"], string> = {
  reloptions: "not set",
  settings: "not altered",
  throttle: "its settings",
  extension: "absent",
};

interface Props {
  tableId?: string;
  page?: number;
  onPage: (page: number) => void;
}

/** The audit trail of changes, of the server or of one table. */
export function ChangeList({ tableId, page, onPage }: Props): ReactNode {
  const serverId = useServerId();
  const mayAct = useWhyNoActions() === null;
  const isAdmin = useHasRole("admin");
  const mayUndo = { reloptions: mayAct, settings: mayAct && isAdmin, throttle: false, extension: false };
  const [undoing, setUndoing] = useState<Change | null>(null);
  const params = { path: { server_id: serverId }, query: { table_id: tableId, ...pageQuery(page) } };
  const changes = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/changes",
    { params },
    { placeholderData: keepPreviousData },
  );
  const undone = new Set(changes.data?.items.filter(({ state }) => state === "applied").map(({ undoes }) => undoes));
  const columns: Column<Change>[] = [
    {
      key: "change",
      header: "Change",
      cell: (change) => (
        <div title={change.sql ?? undefined}>
          {!change.table && (
            <Text inherit fw={500}>
              {change.kind === "settings" ? "Server settings" : `Database ${change.database}`}
            </Text>
          )}
          {!tableId && change.table && (
            <TextLink
              fw={500}
              to="/servers/$serverId/tables/$tableId"
              params={{ serverId, tableId: change.table.id }}
              search={change.kind === "reloptions" ? { tab: "settings" } : {}}
            >
              {change.database} / {qualified(change.table.schema, change.table.name)}
            </TextLink>
          )}
          <Differences before={change.before} after={change.after} unset={UNSET[change.kind]} />
          <Text size="xs" c="dimmed" style={{ whiteSpace: "normal" }}>
            {change.undoes ? "An undo by" : change.run_id ? "For one running vacuum, by" : "By"} {change.actor},{" "}
            <Time at={change.created_at} />. {change.may_cancel_autovacuum && "It was allowed to cancel autovacuum. "}
            {change.error?.detail}
          </Text>
        </div>
      ),
    },
    {
      key: "state",
      header: <VisuallyHidden>Outcome</VisuallyHidden>,
      width: "clamp(110px, 20vw, 180px)",
      cell: (change) => (
        <Group gap="xs" justify="flex-end">
          {mayUndo[change.kind] &&
            (change.state === "applied" || (change.kind === "settings" && change.state === "unconfirmed")) &&
            !undone.has(change.id) && (
              <Button size="compact-xs" variant="default" onClick={() => setUndoing(change)}>
                Undo
              </Button>
            )}
          {undone.has(change.id) ? (
            <Tag>Undone</Tag>
          ) : (
            <Tag tone={TONES[change.state]}>{capitalized(change.state)}</Tag>
          )}
        </Group>
      ),
    },
  ];
  const close = (): void => setUndoing(null);
  return (
    <Panel flush>
      <Loaded query={changes}>
        {({ items, total }) => (
          <>
            {items.length ? (
              <DataTable label="Changes" rows={items} rowKey={(change) => change.id} columns={columns} />
            ) : (
              <Empty title="Nothing has been changed through pgvac">
                Each change is kept here with its old value. A change of settings can be undone.
              </Empty>
            )}
            <Pager page={page} total={total} onChange={onPage} />
          </>
        )}
      </Loaded>
      {undoing?.kind === "settings" && (
        <SettingsDialog edits={undoing.before} undoes={undoing} onClose={close} onApplied={close} />
      )}
      {undoing?.table && (
        <ChangeDialog
          tableId={undoing.table.id}
          edits={undoing.before}
          undoes={undoing}
          onClose={close}
          onApplied={close}
        />
      )}
    </Panel>
  );
}
