import { Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Outlet, useParams } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { serversQuery } from "@/api/stream";
import { Loaded } from "@/features/Loaded";
import { Notice } from "@/ui/Notice";
import { NotFound } from "./DeadEnds";

/** Around every screen of one server: says so when what follows is out of date. */
export function ServerFrame(): ReactNode {
  const { serverId } = useParams({ from: "/app/servers/$serverId" });
  return (
    <Loaded query={useQuery(serversQuery())}>
      {({ items }) => {
        const server = items.find(({ id }) => id === serverId);
        if (!server) return <NotFound what="server" />;
        const retrying = `${server.capabilities ? "What follows is as it was last seen; " : ""}pgvac keeps trying.`;
        return (
          <Stack>
            {server.error && (
              <Notice tone="error" detail={`${server.name} is unreachable.`} hint={retrying}>
                <span>
                  {server.error.detail} {server.error.hint}
                </span>
              </Notice>
            )}
            {server.state === "stale" && (
              <Notice tone="warning" detail={`${server.name} is not answering.`} hint={retrying} />
            )}
            <Outlet />
          </Stack>
        );
      }}
    </Loaded>
  );
}
