import { NativeSelect } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useHasRole } from "@/api/session";
import { SettingsDialog } from "@/features/changes/SettingsDialog";
import { plural } from "@/lib/format";

const USUAL_COUNTS = [0, 1, 2, 3, 4, 6, 8, 12, 16];

/** Choosing a number opens the preview of that change to pgvac.max_apply_workers. */
export function WorkerCount({ current }: { current: number }): ReactNode {
  const [chosen, setChosen] = useState<string | null>(null);
  const isAdmin = useHasRole("admin");
  const close = (): void => setChosen(null);
  const choices = [...new Set([...USUAL_COUNTS, current])].toSorted((a, b) => a - b);
  return (
    <>
      <NativeSelect
        aria-label="Apply workers for each subscription"
        disabled={!isAdmin}
        description={!isAdmin && "Changing this needs the admin role."}
        inputWrapperOrder={["input", "description"]}
        data={choices.map((n) => ({ value: String(n), label: n ? plural(n, "apply worker") : "No apply pool" }))}
        value={chosen ?? String(current)}
        onChange={({ currentTarget: { value } }) => setChosen(value)}
      />
      {chosen !== null && (
        <SettingsDialog edits={{ "pgvac.max_apply_workers": chosen }} onClose={close} onApplied={close} />
      )}
    </>
  );
}
