import { Button, Checkbox, List, Text } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import type { ReactNode } from "react";
import { api, reread, type Server } from "@/api/client";
import { Failure } from "@/features/Loaded";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { Time } from "@/ui/Time";

const LISTED = 8;
const POLL_MS = 1000;

interface Props {
  server: Server;
  title: string;
  submit: { label: string; danger?: boolean; busy: boolean; onSubmit: (leaveChanges: boolean) => void };
  error: unknown;
  onClose: () => void;
  children: ReactNode;
}

/** For a step after which pgvac can no longer undo the server's temporary changes. It offers to undo them first. */
export function LetGoDialog({ server, title, submit, error, onClose, children }: Props): ReactNode {
  const [leave, setLeave] = useInputState(false);
  const path = { server_id: server.id };
  const pending = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/changes",
    { params: { path, query: { expiring: true, limit: LISTED } } },
    { refetchInterval: POLL_MS, gcTime: 0 },
  );
  const end = api.useMutation("post", "/api/v1/servers/{server_id}/temporary-changes/end", {
    onSuccess: () => reread("/changes"),
  });
  const total = pending.data?.total;
  return (
    <Dialog
      title={title}
      size="lg"
      onClose={onClose}
      submit={{ ...submit, disabled: total !== 0 && !leave, onSubmit: () => submit.onSubmit(leave) }}
    >
      <Text size="sm">{children}</Text>
      {total ? (
        <>
          <Notice
            tone="warning"
            detail={`${total.toLocaleString("en")} temporary ${total === 1 ? "change is" : "changes are"} still in force.`}
            hint="Afterwards, pgvac can undo nothing on this server."
          >
            <List size="sm" spacing={4} style={{ overflowWrap: "anywhere" }}>
              {pending.data?.items.map(({ id, summary, table, expires_at }) => (
                <List.Item key={id}>
                  {summary} on {table ? `${table.schema}.${table.name}` : "the server"}
                  {expires_at && (
                    <>
                      , due to end <Time at={expires_at} />
                    </>
                  )}
                </List.Item>
              ))}
              {total > LISTED && <List.Item>and {(total - LISTED).toLocaleString("en")} more</List.Item>}
            </List>
            <div>
              <Button size="xs" loading={end.isPending} onClick={() => end.mutate({ params: { path } })}>
                Undo now
              </Button>
            </div>
          </Notice>
          <Checkbox label="Go on without undoing" checked={leave} onChange={setLeave} />
        </>
      ) : (
        end.isSuccess && <Notice tone="info" detail="No temporary change is left." />
      )}
      <Failure error={error ?? end.error ?? pending.error} />
    </Dialog>
  );
}
