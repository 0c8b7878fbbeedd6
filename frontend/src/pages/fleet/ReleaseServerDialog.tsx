import { List, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Server } from "@/api/client";
import { count, plural, qualified } from "@/lib/format";
import { ActionButton } from "@/ui/forms/ActionButton";
import { Dialog } from "@/ui/forms/Dialog";
import { CheckField } from "@/ui/forms/fields";
import { useDialogAction } from "@/ui/forms/useDialogAction";
import { Notice } from "@/ui/Notice";
import { Time } from "@/ui/Time";

const MAX_LISTED = 8;
const POLL_MS = 1000;

interface Props {
  server: Server;
  title: string;
  label: string;
  danger?: boolean;
  act: (leaveChanges: boolean) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/**
 * Confirms removing a server or making it read-only. pgvac can then no longer undo its temporary changes, so the
 * dialog offers to undo them first.
 */
export function ReleaseServerDialog({ server, title, label, danger, act, onClose, children }: Props): ReactNode {
  const [leaveChanges, setLeaveChanges] = useState(false);
  const release = useDialogAction({ title, act: () => act(leaveChanges), onSuccess: onClose });
  const path = { server_id: server.id };
  const temporaryChanges = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/changes",
    { params: { path, query: { expiring: true, limit: MAX_LISTED } } },
    { refetchInterval: POLL_MS, gcTime: 0 },
  );
  const undoAll = api.useMutation("post", "/api/v1/servers/{server_id}/temporary-changes/end", {
    onSuccess: () => reread("/changes"),
  });
  const total = temporaryChanges.data?.total;
  const whyWait = total ? "Undo the temporary changes, or choose to leave them." : "Looking for temporary changes…";
  return (
    <Dialog
      title={title}
      size="lg"
      onClose={onClose}
      error={release.error ?? undoAll.error ?? temporaryChanges.error}
      submit={{
        label,
        danger,
        busy: release.busy,
        whyDisabled: total !== 0 && !leaveChanges && whyWait,
        onSubmit: release.start,
      }}
    >
      <Text size="sm">{children}</Text>
      {total ? (
        <>
          <Notice
            tone="warning"
            detail={`${plural(total, "temporary change is", "temporary changes are")} still in force.`}
            hint="If you go on, pgvac can no longer undo anything on this server."
          >
            <List size="sm" spacing={4} style={{ overflowWrap: "anywhere" }}>
              {temporaryChanges.data?.items.map(({ id, summary, table, expires_at }) => (
                <List.Item key={id}>
                  {summary} on {table ? qualified(table.schema, table.name) : "the server"}
                  {expires_at && (
                    <>
                      , due to expire <Time at={expires_at} />
                    </>
                  )}
                </List.Item>
              ))}
              {total > MAX_LISTED && <List.Item>and {count(total - MAX_LISTED)} more</List.Item>}
            </List>
            <div>
              <ActionButton size="xs" loading={undoAll.isPending} onClick={() => undoAll.mutate({ params: { path } })}>
                Undo now
              </ActionButton>
            </div>
          </Notice>
          <CheckField
            name="leave_changes"
            label="Go on without undoing"
            value={leaveChanges}
            onChange={setLeaveChanges}
          />
        </>
      ) : (
        undoAll.isSuccess && <Notice tone="info" detail="No temporary change is left." />
      )}
    </Dialog>
  );
}
