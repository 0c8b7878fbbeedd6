import { Box, Button, Group, Text, VisuallyHidden } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Loaded } from "@/features/Loaded";
import { useServerId, useWhyNoActions } from "@/features/servers/useServer";
import { qualified } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { Pager, pageQuery } from "@/ui/Pager";
import { Empty, Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { ChangeDetails } from "./ChangeDetails";
import { ChangeState } from "./ChangeState";
import { Differences } from "./Differences";
import { UndoBatchDialog, UndoDialog } from "./UndoDialog";

type Change = Schemas["Change"];

export interface ChangeFilter {
  table_id?: string;
  search?: string;
  kind?: Change["kind"][];
  state?: Change["state"][];
}

const UNSET: Partial<Record<Change["kind"], string>> = { settings: "not altered", throttle: "its settings" };

function Described({ change, withTable }: { change: Change; withTable: boolean }): ReactNode {
  const serverId = useServerId();
  const { table, job_id: jobId, before, after } = change;
  const late = change.expiry_progress?.error;
  return (
    <>
      {change.kind === "settings" && (
        <Text inherit fw={500}>
          Server settings
        </Text>
      )}
      {withTable && table && (
        <TextLink
          fw={500}
          to="/servers/$serverId/tables/$tableId"
          params={{ serverId, tableId: table.id }}
          search={change.kind === "reloptions" ? { tab: "settings" } : {}}
        >
          {change.database} / {qualified(table.schema, table.name)}
        </TextLink>
      )}
      {Object.keys(after).length > 0 ? (
        <Differences before={before} after={after} unset={UNSET[change.kind]} />
      ) : (
        <Text size="sm" lineClamp={2} style={{ whiteSpace: "normal", overflowWrap: "anywhere" }}>
          {jobId ? (
            <TextLink to="/servers/$serverId/jobs/$jobId" params={{ serverId, jobId }}>
              {change.summary}
            </TextLink>
          ) : (
            change.summary
          )}
        </Text>
      )}
      <Text size="xs" c="dimmed" style={{ whiteSpace: "normal", overflowWrap: "anywhere" }}>
        {change.undoes ? "An undo by" : change.run_id ? "For one running vacuum, by" : "By"} {change.actor},{" "}
        <Time at={change.created_at} />. {change.may_cancel_autovacuum && "It was allowed to cancel autovacuum. "}
        {change.expires_at && (
          <>
            {late ? "It was to expire" : "Expires"} <Time at={change.expires_at} />. {late?.detail}{" "}
          </>
        )}
        {change.error?.detail}
      </Text>
    </>
  );
}

interface Props {
  filter: ChangeFilter;
  page?: number;
  onPage: (page: number) => void;
}

/** The audit trail, of the server or of one table. */
export function ChangeList({ filter, page, onPage }: Props): ReactNode {
  const serverId = useServerId();
  const mayAct = useWhyNoActions() === null;
  const isAdmin = useHasRole("admin");
  const mayUndo = ({ kind }: Change): boolean => mayAct && (kind === "reloptions" || (kind === "settings" && isAdmin));
  const [open, setOpen] = useState<["details" | "undo" | "batch", Change] | []>([]);
  const params = { path: { server_id: serverId }, query: { ...filter, ...pageQuery(page) } };
  const changes = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/changes",
    { params },
    { placeholderData: keepPreviousData },
  );
  const undoable = (change: Change): boolean =>
    mayUndo(change) && !change.undone_by && (change.state === "applied" || change.state === "unconfirmed");
  const leadsBatch = (change: Change): boolean =>
    Boolean(change.batch_id) &&
    changes.data?.items.find((other) => other.batch_id === change.batch_id && undoable(other)) === change;
  const button = (label: string, dialog: "details" | "undo" | "batch", change: Change): ReactNode => (
    <Button size="compact-xs" variant="default" onClick={() => setOpen([dialog, change])}>
      {label}
    </Button>
  );
  const columns: Column<Change>[] = [
    { key: "change", header: "Change", cell: (change) => <Described change={change} withTable={!filter.table_id} /> },
    {
      key: "state",
      header: <VisuallyHidden>Outcome</VisuallyHidden>,
      width: "clamp(116px, 26vw, 340px)",
      cell: (change) => (
        <Group gap="8px" justify="flex-end">
          {leadsBatch(change) && button("Undo all", "batch", change)}
          {undoable(change) && button("Undo", "undo", change)}
          {button("Details", "details", change)}
          <Box w={92} ta="right">
            {change.undone_by ? <Tag>Undone</Tag> : <ChangeState state={change.state} />}
          </Box>
        </Group>
      ),
    },
  ];
  const [dialog, chosen] = open;
  const close = (): void => setOpen([]);
  return (
    <Panel flush>
      <Loaded query={changes}>
        {({ items, total }) => (
          <>
            {items.length ? (
              <DataTable label="Changes" rows={items} rowKey={(change) => change.id} columns={columns} />
            ) : filter.search || filter.kind || filter.state ? (
              <Empty title="Nothing matches">Loosen the filters.</Empty>
            ) : (
              <Empty title="Nothing has been changed through pgvac">
                Each change, job and refusal is kept here. A change of settings can be undone.
              </Empty>
            )}
            <Pager page={page} total={total} onChange={onPage} />
          </>
        )}
      </Loaded>
      {chosen && dialog === "details" && <ChangeDetails change={chosen} mayKeep={mayUndo(chosen)} onClose={close} />}
      {chosen && dialog === "undo" && <UndoDialog change={chosen} onClose={close} />}
      {chosen?.batch_id && dialog === "batch" && <UndoBatchDialog batchId={chosen.batch_id} onClose={close} />}
    </Panel>
  );
}
