import { Box } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { reread, type Schemas } from "@/api/client";
import { AutovacuumWarning } from "@/features/preview/AutovacuumWarning";
import { count } from "@/lib/format";
import { DurationField, type Hours, hoursFromNow } from "@/ui/forms/DurationField";

export const rereadAfterChange = (): Promise<unknown> => Promise.all(["/settings", "/tables", "/changes"].map(reread));

export const describeLocking = (plan: { lock: string; lock_timeout_ms: number }): string =>
  `ALTER TABLE takes a ${plan.lock} lock for a moment, which blocks neither reads nor writes. ` +
  `It gives up on a table after waiting ${count(plan.lock_timeout_ms)} ms for that lock.`;

export const SETTINGS_LOCKING =
  "The change applies to every database and locks no table. " +
  "The reload also loads any other edit that is waiting in the server's configuration files.";

/** Holds the two choices that go with a change of settings: when it expires, and whether it may cancel autovacuum. */
export function useChangeOptions() {
  const [hours, setHours] = useState<Hours>(0);
  const [cancelAutovacuum, setCancelAutovacuum] = useState(false);
  return {
    expiresAt: () => (hours ? hoursFromNow(hours) : undefined),
    expiryField: (
      <Box maw={240}>
        <DurationField
          name="expires_at"
          label="Undo it automatically after"
          choices={[0, 1, 4, 12, 24, 168]}
          value={hours}
          onChange={setHours}
        />
      </Box>
    ),
    cancelAutovacuum,
    autovacuumWarning: ({ autovacuums }: { autovacuums: Schemas["Autovacuum"][] }): ReactNode => (
      <AutovacuumWarning
        autovacuums={autovacuums}
        ifNotCancelled="A table that is still locked is left unchanged."
        cancel={cancelAutovacuum}
        onChange={setCancelAutovacuum}
      />
    ),
  };
}
