import { Checkbox } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { Notice } from "@/ui/Notice";
import { Time } from "@/ui/Time";

interface Props {
  autovacuums: Schemas["Autovacuum"][];
  /** What happens if the autovacuum is left alone. */
  otherwise: string;
  cancel: boolean;
  onChange: (cancel: boolean) => void;
}

export function AutovacuumWarning({ autovacuums, otherwise, cancel, onChange }: Props): ReactNode {
  const [first] = autovacuums;
  if (!first) return null;
  const yields = autovacuums.some((autovacuum) => autovacuum.yields);
  const others = autovacuums.length > 1 ? `, and ${autovacuums.length - 1} more` : "";
  const detail = (
    <>
      Autovacuum holds the lock on {first.table} (pid {first.pid}, started <Time at={first.started_at} />){others}.
    </>
  );
  const hint = !yields
    ? `It prevents wraparound and will not yield. ${otherwise}`
    : cancel
      ? "It will be cancelled, and start over later."
      : otherwise;
  return (
    <Notice tone="warning" detail={detail} hint={hint}>
      {yields && (
        <Checkbox
          label="Cancel the autovacuum"
          checked={cancel}
          onChange={(event) => onChange(event.currentTarget.checked)}
        />
      )}
    </Notice>
  );
}
