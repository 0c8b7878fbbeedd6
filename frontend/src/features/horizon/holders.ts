import type { Schemas } from "@/api/client";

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

export const nameOf = ({ kind, name, pid }: Holder): string =>
  `${KIND_LABELS[kind]} ${kind === "session" ? pid : name}`;

export function factsOf({ kind, application, role, database, state, via }: Holder): string {
  const user = role && database ? `${role} in ${database}` : role;
  const cause = kind !== "setting" && VIA_LABELS[via];
  return [application, user, state, cause].filter(Boolean).join(" · ");
}
