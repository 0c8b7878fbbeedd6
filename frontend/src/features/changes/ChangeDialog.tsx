import type { ReactNode } from "react";
import { http, unwrap } from "@/api/client";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { useServerId } from "@/features/servers/useServer";
import { confirmDone } from "@/ui/confirmDone";
import { Notice } from "@/ui/Notice";
import { asBody, Differences, type Edits } from "./Differences";
import { describeLocking, rereadAfterChange, useChangeOptions } from "./useChangeOptions";

const PATH = "/api/v1/servers/{server_id}/tables/{table_id}/reloptions";

interface Props {
  tableId: string;
  edits: Edits;
  onClose: () => void;
  onApplied: () => void;
}

/** Changes the storage parameters of one table. */
export function ChangeDialog({ tableId, edits, onClose, onApplied }: Props): ReactNode {
  const options = useChangeOptions();
  return (
    <PreviewDialog
      title="Review the change"
      label="Apply"
      onClose={onClose}
      request={{
        params: { path: { server_id: useServerId(), table_id: tableId } },
        body: { ...asBody(edits), cancel_autovacuum: options.cancelAutovacuum },
      }}
      loadPreview={(request) => unwrap(http.POST(`${PATH}/preview`, request))}
      describe={(plan) => ({
        summary: plan.sql ? (
          <Differences before={plan.before} after={plan.after} />
        ) : (
          <Notice tone="info" detail="The table already has these values." />
        ),
        locking: describeLocking(plan),
        details: (
          <>
            {options.autovacuumWarning(plan)}
            {options.expiryField}
          </>
        ),
      })}
      apply={async ({ params, body }) => {
        await unwrap(http.PATCH(PATH, { params, body: { ...body, expires_at: options.expiresAt() } }));
        await rereadAfterChange();
        confirmDone("The table's storage parameters were changed.");
        onApplied();
      }}
    />
  );
}
