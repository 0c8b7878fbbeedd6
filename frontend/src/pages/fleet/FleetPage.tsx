import { Button, Code, Stack } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Server } from "@/api/client";
import { useHasRole } from "@/api/session";
import { serversQuery } from "@/api/stream";
import { Loaded } from "@/features/Loaded";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { ServerCard } from "./ServerCard";
import { ServerDialog } from "./ServerDialog";
import { standingOf } from "./standing";

function answer(ranked: Server[]): string {
  const [first, ...others] = ranked.filter((server) => standingOf(server).trouble);
  if (first)
    return `${first.name} ${standingOf(first).trouble}.${others.length ? ` ${others.length} more ${others.length === 1 ? "needs" : "need"} a look.` : ""}`;
  if (ranked.some(({ state }) => state === "connecting")) return "Connecting…";
  if (ranked.length === 0) return "No server is being watched yet.";
  return `${ranked.length === 1 ? "The server is" : `All ${ranked.length} servers are`} connected, with nothing that needs attention.`;
}

export function FleetPage(): ReactNode {
  const isAdmin = useHasRole("admin");
  const [adding, setAdding] = useState(false);
  return (
    <Loaded query={useQuery(serversQuery())}>
      {({ items }) => {
        const ranked = items.toSorted((a, b) => standingOf(b).urgency - standingOf(a).urgency);
        const add = (
          <Button leftSection={<IconPlus size={15} />} onClick={() => setAdding(true)}>
            Add a server
          </Button>
        );
        return (
          <Stack>
            <PageHeader title="Fleet" answer={answer(ranked)} actions={isAdmin && add} />
            {ranked.map((server) => (
              <ServerCard key={server.id} server={server} />
            ))}
            {ranked.length === 0 && (
              <Panel>
                <Empty title="Nothing to watch">
                  {isAdmin ? "Add a server here" : "Ask an admin to add a server"}, or start pgvac with one:{" "}
                  <Code>pgvac serve postgresql://user@host/postgres</Code>
                </Empty>
              </Panel>
            )}
            {adding && <ServerDialog onClose={() => setAdding(false)} />}
          </Stack>
        );
      }}
    </Loaded>
  );
}
