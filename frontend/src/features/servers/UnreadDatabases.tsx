import type { ReactNode } from "react";
import type { Server } from "@/api/client";
import { BlindSpots } from "./BlindSpots";

/** Names the databases whose tables are missing. The frame of the screen names those whose tables are out of date. */
export function UnreadDatabases({ server }: { server: Server }): ReactNode {
  const unread = server.not_seen.filter(({ id, database }) => database || id === "all_databases");
  return <BlindSpots spots={unread.filter(({ kind, stale }) => kind !== "optional" && !stale)} />;
}
