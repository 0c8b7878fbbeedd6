import type { Server } from "@/api/client";
import { plural } from "@/lib/format";

export interface Standing {
  /** Higher is more urgent; 0 needs nobody. */
  urgency: number;
  trouble: string | null;
  tables: number | null;
  due: number | null;
  oldest: { age: number; share: number } | null;
}

// A forced vacuum is routine. A table this far past the age that forces one is not being helped by it.
const OVERDUE_FREEZE_SHARE = 1.5;

const sum = (values: (number | null)[]): number | null =>
  values.reduce((total, value) => (value === null ? total : (total ?? 0) + value), null);

export function standingOf(server: Server): Standing {
  const { databases, capabilities } = server;
  const ages = databases.flatMap(({ oldest_xid_age: age, freeze_max_age: limit }) =>
    age !== null && limit ? [{ age, share: age / limit }] : [],
  );
  const oldest = ages.toSorted((a, b) => b.age - a.age)[0] ?? null;
  const unread = databases.filter(({ error }) => error).length;
  const worstFirst = [
    server.state === "down" && "is unreachable",
    server.state === "stale" && "is not answering",
    oldest !== null && oldest.share > OVERDUE_FREEZE_SHARE && "has a table far past the age that forces a vacuum",
    capabilities?.autovacuum === false && !capabilities.standby && "has autovacuum turned off",
    server.blind_spots.some(({ sql }) => sql) && "hides its vacuums from pgvac",
    unread > 0 && `has ${plural(unread, "database")} that pgvac cannot read`,
  ];
  const worst = worstFirst.findIndex(Boolean);
  return {
    urgency: worst < 0 ? 0 : worstFirst.length - worst,
    trouble: worstFirst[worst] || null,
    tables: sum(databases.map(({ table_count }) => table_count)),
    due: sum(databases.map(({ due_count }) => due_count)),
    oldest,
  };
}
