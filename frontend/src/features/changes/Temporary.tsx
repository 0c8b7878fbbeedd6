import { Button, Group, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Failure } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { confirmDone } from "@/ui/confirmDone";
import { Tag } from "@/ui/Tag";
import { Time } from "@/ui/Time";
import rows from "./SettingRows.module.css";
import { UndoBatchDialog, UndoDialog } from "./UndoDialog";

type Change = Schemas["Change"];

const MOST_LISTED = 200;

const expiringOf = ({ after, expiry_progress: progress }: Change): string[] =>
  Object.keys(after).filter((name) => !progress?.ended?.includes(name));

async function kept(): Promise<void> {
  await Promise.all(["/changes", "/findings"].map(reread));
  confirmDone("The change no longer expires.");
}

interface ActionsProps {
  change: Pick<Change, "id" | "table">;
  size: "xs" | "compact-xs";
  /** Tells these buttons from the others on the page, for a screen reader. */
  of?: string;
  /** Someone has changed a value since, so an undo would be refused. */
  edited?: boolean;
}

export function KeepOrUndo({ change, size, of, edited }: ActionsProps): ReactNode {
  const [undoing, setUndoing] = useState(false);
  const keep = api.useMutation("delete", "/api/v1/changes/{change_id}/expiry", { onSuccess: kept });
  if (!useHasRole(change.table ? "operator" : "admin")) return null;
  return (
    <>
      <Group gap="xs" wrap="nowrap">
        <Button
          size={size}
          variant="default"
          aria-label={of && `Keep ${of}`}
          loading={keep.isPending}
          onClick={() => keep.mutate({ params: { path: { change_id: change.id } } })}
        >
          Keep
        </Button>
        {!edited && (
          <Button size={size} variant="default" aria-label={of && `Undo ${of}`} onClick={() => setUndoing(true)}>
            Undo
          </Button>
        )}
      </Group>
      <Failure error={keep.error} />
      {undoing && <UndoDialog change={change} onClose={() => setUndoing(false)} />}
    </>
  );
}

export function KeepOrUndoBatch({ batchId }: { batchId: string }): ReactNode {
  const path = { server_id: useServerId(), batch_id: batchId };
  const [undoing, setUndoing] = useState(false);
  const keep = api.useMutation("delete", "/api/v1/servers/{server_id}/batches/{batch_id}/expiry", { onSuccess: kept });
  return (
    <>
      <Button size="xs" variant="default" loading={keep.isPending} onClick={() => keep.mutate({ params: { path } })}>
        Keep all
      </Button>
      <Button size="xs" variant="default" onClick={() => setUndoing(true)}>
        Undo all
      </Button>
      <Failure error={keep.error} />
      {undoing && <UndoBatchDialog batchId={batchId} onClose={() => setUndoing(false)} />}
    </>
  );
}

/** The last line of a setting's row, while a temporary change has set it. Without a table, it is the server's. */
export function TemporaryValue({ name, tableId }: { name: string; tableId?: string }): ReactNode {
  const kind: Change["kind"][] = [tableId ? "reloptions" : "settings"];
  const query = { expiring: true, kind, table_id: tableId, limit: MOST_LISTED };
  const params = { path: { server_id: useServerId() }, query };
  const listed = api.useQuery("get", "/api/v1/servers/{server_id}/changes", { params });
  const change = listed.data?.items.find((candidate) => expiringOf(candidate).includes(name));
  if (!change?.expires_at) return null;
  const error = change.expiry_progress?.error;
  const others = expiringOf(change).filter((other) => other !== name);
  const old = change.before?.[name];
  return (
    <div className={rows.temporary}>
      <Tag tone={error ? "caution" : "active"}>{error ? "Expiry is late" : "Temporary"}</Tag>
      <Text size="xs" flex="1 1 200px">
        {error ? (
          <>
            It was to expire <Time at={change.expires_at} />. {error.detail}
          </>
        ) : (
          <>
            {old ? `Goes back to ${old}` : "Will be reset"} <Time at={change.expires_at} />. Set by {change.actor}.
          </>
        )}
        {others.length > 0 && ` Keep and Undo also cover ${others.join(", ")}.`}
      </Text>
      <KeepOrUndo
        change={change}
        size="compact-xs"
        of={`the change to ${name}`}
        edited={change.expiry_progress?.edited?.includes(name)}
      />
    </div>
  );
}
