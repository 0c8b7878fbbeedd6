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

const sum = (values: (number | null)[]): number | null =>
  values.reduce((total, value) => (value === null ? total : (total ?? 0) + value), null);

export function standingOf(server: Server): Standing {
  const { databases, findings } = server;
  const ages = databases.flatMap(({ oldest_xid_age: age, freeze_max_age: limit }) =>
    age !== null && limit ? [{ age, share: age / limit }] : [],
  );
  const oldest = ages.toSorted((a, b) => b.age - a.age)[0] ?? null;
  const unread = databases.filter(({ error }) => error).length;
  const worstFirst = [
    server.state === "down" && "is unreachable",
    server.state === "stale" && "is not answering",
    Boolean(findings?.critical) && `has ${plural(findings?.critical ?? 0, "critical finding")}`,
    Boolean(findings?.warning) && `has ${plural(findings?.warning ?? 0, "warning")}`,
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
