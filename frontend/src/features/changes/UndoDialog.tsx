import { type ReactNode, useState } from "react";
import { http, type Schemas, unwrap } from "@/api/client";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { useServerId } from "@/features/servers/useServer";
import { confirmDone } from "@/ui/confirmDone";
import { BatchResults } from "./batches";
import { describeBatch, haveSameBatchEffect } from "./batchPreview";
import { Differences } from "./Differences";
import { describeLocking, rereadAfterChange, SETTINGS_LOCKING, useChangeOptions } from "./useChangeOptions";

const CHANGE_PATH = "/api/v1/changes/{change_id}/undo";
const BATCH_PATH = "/api/v1/servers/{server_id}/batches/{batch_id}/undo";

interface Props {
  change: Pick<Schemas["Change"], "id" | "table">;
  onClose: () => void;
}

export function UndoDialog({ change, onClose }: Props): ReactNode {
  const options = useChangeOptions();
  return (
    <PreviewDialog
      title="Undo the change"
      label="Undo"
      needs={change.table ? "operator" : "admin"}
      onClose={onClose}
      request={{ params: { path: { change_id: change.id } }, body: { cancel_autovacuum: options.cancelAutovacuum } }}
      loadPreview={(request) => unwrap(http.POST(`${CHANGE_PATH}/preview`, request))}
      describe={(plan) => ({
        summary: plan.sql && <Differences before={plan.display_before} after={plan.display_after} />,
        locking:
          plan.lock && plan.lock_timeout_ms
            ? describeLocking({ lock: plan.lock, lock_timeout_ms: plan.lock_timeout_ms })
            : SETTINGS_LOCKING,
        details: options.autovacuumWarning(plan),
      })}
      apply={async (request) => {
        const { note } = await unwrap(http.POST(CHANGE_PATH, request));
        await rereadAfterChange();
        confirmDone(`The change was undone. ${note ?? ""}`.trim());
        onClose();
      }}
    />
  );
}

/** Undoes a change that was made to many tables at once. */
export function UndoBatchDialog({ batchId, onClose }: { batchId: string; onClose: () => void }): ReactNode {
  const params = { path: { server_id: useServerId(), batch_id: batchId } };
  const options = useChangeOptions();
  const [result, setResult] = useState<Schemas["Batch"]>();
  if (result) return <BatchResults rows={result.items} verb="undone" onClose={onClose} />;
  return (
    <PreviewDialog
      title="Undo the change on all its tables"
      label="Undo"
      onClose={onClose}
      request={{ params, body: { cancel_autovacuum: options.cancelAutovacuum } }}
      loadPreview={(request) => unwrap(http.POST(`${BATCH_PATH}/preview`, request))}
      describe={(plan) => describeBatch(plan, options.autovacuumWarning(plan))}
      covers={haveSameBatchEffect}
      apply={async (request) => {
        setResult(await unwrap(http.POST(BATCH_PATH, request)));
        void rereadAfterChange();
      }}
    />
  );
}
