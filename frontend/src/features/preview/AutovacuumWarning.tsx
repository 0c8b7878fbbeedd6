import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { count } from "@/lib/format";
import { CheckField } from "@/ui/forms/fields";
import { Notice } from "@/ui/Notice";
import { Time } from "@/ui/Time";

interface Props {
  autovacuums: Schemas["Autovacuum"][];
  /** A sentence that says what happens if the autovacuum keeps its lock. */
  ifNotCancelled: string;
  cancel: boolean;
  onChange: (cancel: boolean) => void;
}

/** Warns that autovacuum holds a lock that the action needs, and offers to cancel it. */
export function AutovacuumWarning({ autovacuums, ifNotCancelled, cancel, onChange }: Props): ReactNode {
  const [first] = autovacuums;
  const canBeCancelled = autovacuums.some(({ yields }) => yields);
  // A ticked box stays after the autovacuum has ended, since the request would still cancel the next one.
  const checkbox = (canBeCancelled || cancel) && (
    <CheckField name="cancel_autovacuum" label="Cancel the autovacuum" value={cancel} onChange={onChange} />
  );
  if (!first) return checkbox;
  const others = autovacuums.length > 1 ? `, and on ${count(autovacuums.length - 1)} more` : "";
  const detail = (
    <>
      Autovacuum holds the lock on {first.table} (pid {first.pid}, started <Time at={first.started_at} />){others}.
    </>
  );
  let hint = cancel ? "PostgreSQL will cancel it, and it will start again later." : ifNotCancelled;
  if (!canBeCancelled) hint = `It is an anti-wraparound vacuum, which never gives up its lock. ${ifNotCancelled}`;
  return (
    <Notice tone="warning" detail={detail} hint={hint}>
      {checkbox}
    </Notice>
  );
}
