import { Box, Button, Group, Text, VisuallyHidden } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { PagedTable } from "@/features/PagedTable";
import { RoleButton } from "@/features/RoleButton";
import { useServer, useServerId } from "@/features/servers/useServer";
import { TableLink } from "@/features/tables/TableLink";
import { Name } from "@/ui/Name";
import { Empty, Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import type { Column } from "@/ui/tables/DataTable";
import { pageQuery } from "@/ui/tables/Pager";
import { ChangeDetails, targetOf } from "./ChangeDetails";
import { ChangeState } from "./ChangeState";
import { Differences } from "./Differences";
import { UndoBatchDialog, UndoDialog } from "./UndoDialog";

type Change = Schemas["ChangeView"];
type DialogKind = "details" | "undo" | "undoBatch";

export interface ChangeFilter {
  table_id?: string;
  search?: string;
  kind?: Change["kind"][];
  state?: Change["state"][];
}

function Target({ change }: { change: Change }): ReactNode {
  const target = targetOf(change);
  if (!target) return null;
  if (!change.table) {
    return (
      <Text inherit fw={500}>
        {target}
      </Text>
    );
  }
  return (
    <TableLink fw={500} tableId={change.table.id} tab={change.kind === "reloptions" ? "settings" : undefined}>
      <Name>{target}</Name>
    </TableLink>
  );
}

function WhatChanged({ change }: { change: Change }): ReactNode {
  const serverId = useServerId();
  const { job_id: jobId, summary, display_before: before, display_after: after } = change;
  if (Object.keys(after).length > 0) return <Differences before={before} after={after} />;
  return (
    <Text size="sm" lineClamp={3}>
      {jobId ? (
        <TextLink to="/servers/$serverId/jobs/$jobId" params={{ serverId, jobId }}>
          {summary}
        </TextLink>
      ) : (
        summary
      )}
    </Text>
  );
}

function WhoAndWhen({ change }: { change: Change }): ReactNode {
  const lateReason = change.expiry_progress?.error;
  return (
    <Text size="xs" c="dimmed">
      {change.undoes ? "An undo by" : "By"} {change.actor}, <Time at={change.created_at} />.{" "}
      {change.may_cancel_autovacuum && "It was allowed to cancel autovacuum. "}
      {change.expires_at && (
        <>
          {lateReason ? "It should have expired" : "It expires"} <Time at={change.expires_at} />. {
            lateReason?.detail
          }{" "}
        </>
      )}
      {change.error?.detail}
    </Text>
  );
}

function UndoButton({ change, label, onClick }: { change: Change; label: string; onClick: () => void }): ReactNode {
  const readOnly = useServer().read_only;
  return (
    <RoleButton
      size="compact-xs"
      variant="default"
      needs={change.required_role}
      whyDisabled={readOnly?.detail}
      onClick={onClick}
    >
      {label}
    </RoleButton>
  );
}

function NoChanges({ filter }: { filter: ChangeFilter }): ReactNode {
  if (filter.search || filter.kind || filter.state) {
    return <Empty title="No change matches">Clear the search, or show everything.</Empty>;
  }
  return (
    <Empty title={`Nothing has been changed ${filter.table_id ? "on this table " : ""}through pgvac`}>
      Each change, job and refused request is listed here. A change to settings can be undone from this list.
    </Empty>
  );
}

interface Props {
  filter: ChangeFilter;
  page?: number;
  onPage: (page: number) => void;
}

/** Lists the audit trail of the server, or of one table and its partitions. */
export function ChangeList({ filter, page, onPage }: Props): ReactNode {
  const [dialog, setDialog] = useState<{ kind: DialogKind; change: Change } | null>(null);
  const query = { ...filter, with_partitions: filter.table_id ? true : undefined, ...pageQuery(page) };
  const changes = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/changes",
    { params: { path: { server_id: useServerId() }, query } },
    { placeholderData: keepPreviousData },
  );
  const rows = changes.data?.items ?? [];
  const isFirstOfBatch = (change: Change): boolean =>
    Boolean(change.batch_id) && rows.find((row) => row.batch_id === change.batch_id && row.undoable) === change;
  const columns: Column<Change>[] = [
    {
      header: "Change",
      cell: (change) => (
        <Box style={{ whiteSpace: "normal", overflowWrap: "anywhere" }}>
          {(!filter.table_id || change.table?.id !== filter.table_id) && <Target change={change} />}
          <WhatChanged change={change} />
          <WhoAndWhen change={change} />
        </Box>
      ),
    },
    {
      header: <VisuallyHidden>Outcome</VisuallyHidden>,
      width: "clamp(116px, 26vw, 340px)",
      cell: (change) => (
        <Group gap="8px" justify="flex-end">
          {isFirstOfBatch(change) && (
            <UndoButton change={change} label="Undo all" onClick={() => setDialog({ kind: "undoBatch", change })} />
          )}
          {change.undoable && (
            <UndoButton change={change} label="Undo" onClick={() => setDialog({ kind: "undo", change })} />
          )}
          <Button size="compact-xs" variant="default" onClick={() => setDialog({ kind: "details", change })}>
            Details
          </Button>
          <Box w={92} ta="right">
            <ChangeState change={change} />
          </Box>
        </Group>
      ),
    },
  ];
  // An open dialog follows its row as that is read again, and stays open if newer rows push it off the page.
  const opened = dialog && (rows.find(({ id }) => id === dialog.change.id) ?? dialog.change);
  const close = (): void => setDialog(null);
  return (
    <Panel flush>
      <PagedTable
        query={changes}
        label="Changes"
        rowKey={({ id }) => id}
        columns={columns}
        page={page}
        onPage={onPage}
        empty={<NoChanges filter={filter} />}
      />
      {opened && dialog.kind === "details" && (
        <ChangeDetails change={opened} onUndo={() => setDialog({ kind: "undo", change: opened })} onClose={close} />
      )}
      {opened && dialog.kind === "undo" && <UndoDialog change={opened} onClose={close} />}
      {opened?.batch_id && dialog?.kind === "undoBatch" && (
        <UndoBatchDialog batchId={opened.batch_id} onClose={close} />
      )}
    </Panel>
  );
}
