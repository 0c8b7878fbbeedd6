import type { Schemas } from "@/api/client";

export type Holder = Schemas["Holder"];

const KINDS: Record<Holder["kind"], string> = {
  session: "Pid",
  prepared_transaction: "Prepared transaction",
  replication_slot: "Slot",
  standby_feedback: "Standby",
  setting: "Setting",
};
const VIAS: Record<Holder["via"], string> = {
  xid: "has an XID",
  snapshot: "has a snapshot",
  xmin: "xmin",
  catalog_xmin: "catalog_xmin",
};

export const nameOf = ({ kind, name, pid }: Holder): string => `${KINDS[kind]} ${kind === "session" ? pid : name}`;

export const factsOf = ({ application, role, database, state, via }: Holder): string =>
  [application, role && (database ? `${role} in ${database}` : role), state, VIAS[via]].filter(Boolean).join(" · ");
