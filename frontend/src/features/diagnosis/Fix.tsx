import { Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { ChangeDialog } from "@/features/changes/ChangeDialog";
import { SettingsDialog } from "@/features/changes/SettingsDialog";
import { KeepOrUndo, KeepOrUndoBatch } from "@/features/changes/Temporary";
import { Clearances } from "@/features/horizon/Clearances";
import { VacuumDialog } from "@/features/jobs/VacuumDialog";
import { useServerId } from "@/features/servers/useServer";
import { ButtonLink } from "@/ui/TextLink";

/** The one step that carries out a finding's fix. */
export function Fix({ finding }: { finding: Schemas["FindingView"] }): ReactNode {
  const { table, reloptions, settings, job } = finding;
  const serverId = useServerId();
  const isAdmin = useHasRole("admin");
  const [open, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  if (finding.rule === "wraparound") {
    return (
      <ButtonLink size="xs" to="/servers/$serverId/wraparound/emergency" params={{ serverId }}>
        Open the emergency plan
      </ButtonLink>
    );
  }
  if (finding.change_id) return <KeepOrUndo change={{ id: finding.change_id, table }} size="xs" />;
  if (finding.batch_id) return <KeepOrUndoBatch batchId={finding.batch_id} />;
  let dialog: ReactNode;
  if (table && reloptions)
    dialog = <ChangeDialog tableId={table.id} edits={reloptions} onClose={close} onApplied={close} />;
  else if (settings && isAdmin) dialog = <SettingsDialog edits={settings} onClose={close} onApplied={close} />;
  else if (table && job) {
    const options = {
      parallel: job.parallel ?? undefined,
      only: job.only || undefined,
      cancel_autovacuum: job.cancel_autovacuum || undefined,
    };
    dialog = <VacuumDialog tables={[table]} initial={{ kind: job.kind, options }} onClose={close} />;
  } else return <Clearances leading clearances={finding.clearances} />;
  return (
    <>
      <Button size="xs" onClick={() => setOpen(true)}>
        Review the fix
      </Button>
      {open && dialog}
    </>
  );
}
