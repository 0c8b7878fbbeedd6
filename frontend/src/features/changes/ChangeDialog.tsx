import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, reread } from "@/api/client";
import { AutovacuumWarning } from "@/features/AutovacuumWarning";
import { Failure, Loaded } from "@/features/Loaded";
import { ExpirySelect, expiryIn, Notes, Terms } from "@/features/preview/parts";
import { useServer } from "@/features/servers/useServer";
import { count } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { asBody, Differences, type Edits } from "./Differences";

interface Props {
  tableId: string;
  edits: Edits;
  onClose: () => void;
  onApplied: () => void;
}

export function ChangeDialog({ tableId, edits, onClose, onApplied }: Props): ReactNode {
  const server = useServer();
  const [cancel, setCancel] = useState(false);
  const [hours, setHours] = useState(0);
  const params = { path: { server_id: server.id, table_id: tableId } };
  const body = { ...asBody(edits), cancel_autovacuum: cancel };
  const preview = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/tables/{table_id}/reloptions/preview",
    { params, body },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  const apply = api.useMutation("patch", "/api/v1/servers/{server_id}/tables/{table_id}/reloptions", {
    onSuccess: async () => {
      await Promise.all([reread("/tables"), reread("/changes")]);
      confirmDone("The settings were changed.");
      onApplied();
    },
    // An autovacuum may have started since the preview.
    onError: () => preview.refetch(),
  });
  const obstacle = server.read_only ?? preview.data?.obstacle;
  return (
    <Dialog
      title="Review the change"
      size={640}
      onClose={onClose}
      submit={{
        label: "Apply",
        busy: apply.isPending,
        disabled: !preview.data?.sql || preview.isPlaceholderData || Boolean(obstacle),
        onSubmit: () => apply.mutate({ params, body: { ...body, expires_at: expiryIn(hours) } }),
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
              <Terms privilege={plan.privilege}>
                Takes the {plan.lock} lock for a moment: reads and writes go on. It gives up after waiting{" "}
                {count(plan.lock_timeout_ms)} ms.
              </Terms>
              <Notes notes={plan.notes} />
              <AutovacuumWarning
                autovacuums={plan.autovacuums}
                otherwise="The change will give up rather than disturb it."
                cancel={cancel}
                onChange={(next) => {
                  setCancel(next);
                  apply.reset();
                }}
              />
              {!obstacle && <ExpirySelect hours={hours} onChange={setHours} />}
            </>
          )
        }
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={apply.error} />
    </Dialog>
  );
}
