import { Code, Stack } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Server } from "@/api/client";
import { useHasRole } from "@/api/session";
import { serversQuery } from "@/api/stream";
import { Loaded } from "@/features/Loaded";
import { RoleButton } from "@/features/RoleButton";
import { count, plural } from "@/lib/format";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { ServerCard } from "./ServerCard";
import { ServerDialog } from "./ServerDialog";

const urgencyOf = (server: Server): number => server.attention?.urgency ?? 0;

const isStillBeingRead = ({ not_seen }: Server): boolean => not_seen.some(({ kind }) => kind === "pending");

function summarize(mostUrgentFirst: Server[]): string {
  const [first, ...others] = mostUrgentFirst.filter(({ attention }) => attention);
  if (first?.attention) {
    const more = others.length
      ? ` ${plural(others.length, "other server needs", "other servers need")} attention too.`
      : "";
    return `${first.name} ${first.attention.summary}.${more}`;
  }
  if (mostUrgentFirst.length === 0) return "No server is being monitored yet.";
  const unread = mostUrgentFirst.filter(isStillBeingRead).length;
  if (unread) return `pgvac is still reading ${plural(unread, "server")}.`;
  const all = mostUrgentFirst.length === 1 ? "The server is" : `All ${count(mostUrgentFirst.length)} servers are`;
  return `${all} connected, with nothing that needs attention.`;
}

export function FleetPage(): ReactNode {
  const isAdmin = useHasRole("admin");
  const [isAdding, setAdding] = useState(false);
  const addButton = (
    <RoleButton needs="admin" leftSection={<IconPlus size={15} />} onClick={() => setAdding(true)}>
      Add a server
    </RoleButton>
  );
  return (
    <Loaded query={useQuery(serversQuery())}>
      {({ items }) => {
        const mostUrgentFirst = items.toSorted((a, b) => urgencyOf(b) - urgencyOf(a));
        return (
          <Stack>
            <PageHeader title="Fleet" answer={summarize(mostUrgentFirst)} actions={addButton} />
            {mostUrgentFirst.map((server) => (
              <ServerCard key={server.id} server={server} />
            ))}
            {items.length === 0 && (
              <Panel>
                <Empty title="No servers">
                  {isAdmin ? "Add a server here" : "Ask an admin to add a server"}, or start pgvac with one:{" "}
                  <Code>pgvac serve postgresql://user@host/postgres</Code>
                </Empty>
              </Panel>
            )}
            {isAdding && <ServerDialog onClose={() => setAdding(false)} />}
          </Stack>
        );
      }}
    </Loaded>
  );
}
