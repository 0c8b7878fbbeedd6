import type { ReactNode } from "react";
import type { Server } from "@/api/client";
import { plural } from "@/lib/format";
import { Notice } from "@/ui/Notice";

const MAX_LISTED = 3;

export function UnreadDatabases({ server }: { server: Server }): ReactNode {
  const unread = server.databases.filter(({ error }) => error);
  if (unread.length === 0 || server.state !== "up") return null;
  return (
    <Notice
      tone="warning"
      detail={`${plural(unread.length, "database")} cannot be read, so some tables are missing or out of date.`}
      hint={unread[0]?.error?.hint}
    >
      {unread.slice(0, MAX_LISTED).map(({ name, error }) => (
        <span key={name}>
          {name}: {error?.detail}
        </span>
      ))}
      {unread.length > MAX_LISTED && <span>pgvac cannot read {unread.length - MAX_LISTED} more.</span>}
    </Notice>
  );
}
