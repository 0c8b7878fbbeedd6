import type { Schemas } from "@/api/client";
import { capitalized } from "@/lib/format";

/** Something that holds back the xmin horizon. */
export type Holder = Schemas["Holder"];

const KIND_LABELS: Record<Holder["kind"], string> = {
  session: "Pid",
  prepared_transaction: "Prepared transaction",
  replication_slot: "Replication slot",
  standby_feedback: "Standby",
  setting: "Setting",
};
const VIA_LABELS: Record<Holder["via"], string> = {
  xid: "holds an XID",
  snapshot: "holds a snapshot",
  xmin: "holds an xmin",
  catalog_xmin: "holds a catalog_xmin",
};

export function nameOf({ kind, name, pid, standby }: Holder): string {
  if (standby) return capitalized(standby.label);
  return `${KIND_LABELS[kind]} ${kind === "session" ? pid : name}`;
}

function causeOf({ kind, name, pid, via, standby }: Holder): string | null {
  if (standby) return `feedback through ${kind === "replication_slot" ? `slot ${name}` : `walsender ${pid}`}`;
  return kind === "setting" ? null : VIA_LABELS[via];
}

export function factsOf(holder: Holder): string {
  const { application, role, database, state, standby } = holder;
  const user = role && database ? `${role} in ${database}` : role;
  // A standby's label already has the application.
  return [!standby && application, user, state, causeOf(holder)].filter(Boolean).join(" · ");
}
