import { type ReactNode, useState } from "react";
import type { Schemas } from "@/api/client";
import { ChangeDialog } from "@/features/changes/ChangeDialog";
import { SettingsDialog } from "@/features/changes/SettingsDialog";
import { KeepOrUndo, KeepOrUndoBatch } from "@/features/changes/Temporary";
import { Clearances } from "@/features/horizon/Clearances";
import { VacuumDialog } from "@/features/jobs/VacuumDialog";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { ButtonLink } from "@/ui/TextLink";

type Finding = Schemas["FindingView"];

function dialogFor({ table, reloptions, settings, job }: Finding, close: () => void): ReactNode {
  if (table && reloptions)
    return <ChangeDialog tableId={table.id} edits={reloptions} onClose={close} onApplied={close} />;
  if (settings) return <SettingsDialog edits={settings} onClose={close} onApplied={close} />;
  if (!table || !job) return null;
  const options = {
    parallel: job.parallel ?? undefined,
    only: job.only || undefined,
    cancel_autovacuum: job.cancel_autovacuum || undefined,
  };
  return <VacuumDialog tables={[table]} initial={{ kind: job.kind, options }} onClose={close} />;
}

/** The button that starts a finding's fix. */
export function Fix({ finding }: { finding: Finding }): ReactNode {
  const serverId = useServerId();
  // The dialog keeps the fix that it opened with, even if the finding comes to suggest other values meanwhile.
  const [openDialog, setOpenDialog] = useState<ReactNode>(null);
  const dialog = dialogFor(finding, () => setOpenDialog(null));
  if (finding.rule === "wraparound") {
    return (
      <ButtonLink size="xs" to="/servers/$serverId/wraparound/emergency" params={{ serverId }}>
        Open the emergency plan
      </ButtonLink>
    );
  }
  if (finding.change_id) return <KeepOrUndo change={{ id: finding.change_id, table: finding.table }} size="xs" />;
  if (finding.batch_id) return <KeepOrUndoBatch batchId={finding.batch_id} />;
  if (!dialog) return <Clearances leading clearances={finding.clearances} />;
  return (
    <>
      <RoleButton
        size="xs"
        needs={finding.settings && !finding.reloptions ? "admin" : "operator"}
        onClick={() => setOpenDialog(dialog)}
      >
        Review the fix
      </RoleButton>
      {openDialog}
    </>
  );
}
