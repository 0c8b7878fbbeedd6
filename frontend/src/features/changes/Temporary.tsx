import { Group } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { DialogButton } from "@/features/DialogButton";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { confirmDone } from "@/ui/confirmDone";
import { ErrorNotice } from "@/ui/Notice";
import { UndoBatchDialog, UndoDialog } from "./UndoDialog";

async function confirmKept(): Promise<void> {
  await Promise.all(["/changes", "/findings"].map(reread));
  confirmDone("The change is now permanent.");
}

interface Props {
  /** A finding has only the change's id and table. */
  change: Pick<Schemas["ChangeView"], "id" | "table"> & Partial<Pick<Schemas["ChangeView"], "required_role">>;
  size: "xs" | "compact-xs";
  /** Lets a screen reader tell these buttons from those of other settings. */
  settingName?: string;
  /** Whether someone has changed the value since, so that an undo would be refused. */
  isEdited?: boolean;
  /** Inside a dialog, this must replace that dialog with the Undo dialog, so that the two do not stack. */
  onUndo?: () => void;
}

/** The two ways to end a temporary change before it expires. */
export function KeepOrUndo({ change, size, settingName, isEdited, onUndo }: Props): ReactNode {
  const [isUndoing, setIsUndoing] = useState(false);
  const keep = api.useMutation("delete", "/api/v1/changes/{change_id}/expiry", { onSuccess: confirmKept });
  const needs = change.required_role ?? (change.table ? "operator" : "admin");
  const button = (verb: string) =>
    ({ needs, size, variant: "default", "aria-label": settingName && `${verb} the change to ${settingName}` }) as const;
  return (
    <>
      <Group gap="xs" wrap="nowrap">
        <RoleButton
          {...button("Keep")}
          loading={keep.isPending}
          onClick={() => keep.mutate({ params: { path: { change_id: change.id } } })}
        >
          Keep
        </RoleButton>
        {!isEdited && (
          <RoleButton {...button("Undo")} onClick={onUndo ?? (() => setIsUndoing(true))}>
            Undo
          </RoleButton>
        )}
      </Group>
      <ErrorNotice error={keep.error} />
      {isUndoing && <UndoDialog change={change} onClose={() => setIsUndoing(false)} />}
    </>
  );
}

export function KeepOrUndoBatch({ batchId }: { batchId: string }): ReactNode {
  const path = { server_id: useServerId(), batch_id: batchId };
  const keep = api.useMutation("delete", "/api/v1/servers/{server_id}/batches/{batch_id}/expiry", {
    onSuccess: confirmKept,
  });
  return (
    <>
      <Group gap="xs" wrap="nowrap">
        <RoleButton
          size="xs"
          variant="default"
          loading={keep.isPending}
          onClick={() => keep.mutate({ params: { path } })}
        >
          Keep all
        </RoleButton>
        <DialogButton
          size="xs"
          variant="default"
          dialog={(onClose) => <UndoBatchDialog batchId={batchId} onClose={onClose} />}
        >
          Undo all
        </DialogButton>
      </Group>
      <ErrorNotice error={keep.error} />
    </>
  );
}
