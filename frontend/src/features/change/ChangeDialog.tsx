import { Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { AutovacuumWarning } from "@/features/AutovacuumWarning";
import { Failure, Loaded } from "@/features/Loaded";
import { useServer } from "@/features/server/useServer";
import { count } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { asBody, Differences, type Edits } from "./Differences";

interface Props {
  tableId: string;
  edits: Edits;
  /** The change that these edits take back. */
  undoes?: Schemas["Change"];
  onClose: () => void;
  onApplied: () => void;
}

export function ChangeDialog({ tableId, edits, undoes, onClose, onApplied }: Props): ReactNode {
  const server = useServer();
  const [cancel, setCancel] = useState(false);
  const params = { path: { server_id: server.id, table_id: tableId } };
  const body = { ...asBody(edits), cancel_autovacuum: cancel };
  const preview = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/tables/{table_id}/reloptions/preview",
    { params, body },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  const outcome = {
    onSuccess: async () => {
      await Promise.all([reread("/tables"), reread("/changes")]);
      confirmDone(undoes ? "The change was undone." : "The settings were changed.");
      onApplied();
    },
    // An autovacuum may have started since the preview.
    onError: () => preview.refetch(),
  };
  const apply = api.useMutation("patch", "/api/v1/servers/{server_id}/tables/{table_id}/reloptions", outcome);
  const undo = api.useMutation("post", "/api/v1/changes/{change_id}/undo", outcome);
  const moved = Object.entries(preview.data?.before ?? {}).find(
    ([name, text]) => undoes && undoes.after[name] !== text,
  );
  const outdated = moved && {
    detail: `Someone has changed ${moved[0]} since.`,
    hint: "Set the value that you want instead.",
  };
  const obstacle = server.read_only ?? preview.data?.obstacle ?? outdated;
  return (
    <Dialog
      title={undoes ? "Undo the change" : "Review the change"}
      size={640}
      onClose={onClose}
      submit={{
        label: undoes ? "Undo" : "Apply",
        busy: apply.isPending || undo.isPending,
        disabled: !preview.data?.sql || preview.isPlaceholderData || Boolean(obstacle),
        onSubmit: () =>
          undoes
            ? undo.mutate({ params: { path: { change_id: undoes.id } }, body: { cancel_autovacuum: cancel } })
            : apply.mutate({ params, body }),
      }}
    >
      <Loaded query={preview}>
        {(plan) =>
          plan.sql === null ? (
            <Notice tone="info" detail="The table already has these values." />
          ) : (
            <>
              <Differences before={plan.before} after={plan.after} />
              <CodeBlock label="SQL to run" text={plan.sql} />
              <Text size="sm" c="dimmed">
                Takes the {plan.lock} lock for a moment: reads and writes go on. It gives up after waiting{" "}
                {count(plan.lock_timeout_ms)} ms.
              </Text>
              {plan.notes.map((note) => (
                <Notice key={note} tone="info" detail={note} />
              ))}
              <AutovacuumWarning
                autovacuums={plan.autovacuums}
                otherwise="The change will give up rather than disturb it."
                cancel={cancel}
                onChange={(next) => {
                  setCancel(next);
                  apply.reset();
                  undo.reset();
                }}
              />
            </>
          )
        }
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={apply.error ?? undo.error} />
    </Dialog>
  );
}
