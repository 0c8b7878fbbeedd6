import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { AutovacuumWarning } from "@/features/AutovacuumWarning";
import { Failure, Loaded } from "@/features/Loaded";
import { Notes } from "@/features/preview/parts";
import { useServer } from "@/features/servers/useServer";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { BatchPlan, BatchResults } from "./batches";
import { Differences } from "./Differences";

const rereadAll = (): Promise<unknown> => Promise.all(["/settings", "/tables", "/changes"].map(reread));

interface Props {
  change: Pick<Schemas["Change"], "id" | "table">;
  onClose: () => void;
}

export function UndoDialog({ change, onClose }: Props): ReactNode {
  const [cancel, setCancel] = useState(false);
  const params = { path: { change_id: change.id } };
  const preview = api.useQuery("post", "/api/v1/changes/{change_id}/undo/preview", { params }, { gcTime: 0 });
  const undo = api.useMutation("post", "/api/v1/changes/{change_id}/undo", {
    onSuccess: async ({ note }) => {
      await rereadAll();
      confirmDone(`The change was undone. ${note ?? ""}`.trim());
      onClose();
    },
    onError: () => preview.refetch(),
  });
  const obstacle = useServer().read_only ?? preview.data?.obstacle;
  return (
    <Dialog
      title="Undo the change"
      size={640}
      onClose={onClose}
      submit={{
        label: "Undo",
        busy: undo.isPending,
        disabled: !preview.data?.sql || Boolean(obstacle),
        onSubmit: () => undo.mutate({ params, body: { cancel_autovacuum: cancel } }),
      }}
    >
      <Loaded query={preview}>
        {(plan) =>
          plan.sql && (
            <>
              <Differences before={plan.before} after={plan.after} unset={change.table ? undefined : "not altered"} />
              <CodeBlock label="SQL to run" text={plan.sql} />
              <Notes notes={plan.notes} />
              <AutovacuumWarning
                autovacuums={plan.autovacuums}
                otherwise="The undo will give up rather than disturb it."
                cancel={cancel}
                onChange={setCancel}
              />
            </>
          )
        }
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={undo.error} />
    </Dialog>
  );
}

export function UndoBatchDialog({ batchId, onClose }: { batchId: string; onClose: () => void }): ReactNode {
  const server = useServer();
  const [cancel, setCancel] = useState(false);
  const request = {
    params: { path: { server_id: server.id, batch_id: batchId } },
    body: { cancel_autovacuum: cancel },
  };
  const preview = api.useQuery("post", "/api/v1/servers/{server_id}/batches/{batch_id}/undo/preview", request, {
    gcTime: 0,
  });
  const undo = api.useMutation("post", "/api/v1/servers/{server_id}/batches/{batch_id}/undo", { onSuccess: rereadAll });
  if (undo.data) return <BatchResults rows={undo.data.items} verb="undone" onClose={onClose} />;
  return (
    <Dialog
      title="Undo the change on all its tables"
      size={720}
      onClose={onClose}
      submit={{
        label: "Undo",
        busy: undo.isPending,
        disabled: !preview.data?.sql || server.read_only !== null,
        onSubmit: () => undo.mutate(request),
      }}
    >
      <Loaded query={preview}>{(plan) => <BatchPlan plan={plan} cancel={cancel} onCancel={setCancel} />}</Loaded>
      <Failure error={undo.error} />
    </Dialog>
  );
}
