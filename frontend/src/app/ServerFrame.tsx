import { Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Outlet, useParams } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Server } from "@/api/client";
import { serversQuery } from "@/api/stream";
import { Loaded } from "@/features/Loaded";
import { BlindSpots } from "@/features/servers/BlindSpots";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { TextLink } from "@/ui/TextLink";
import { NotFound } from "./DeadEnds";

/** Stands in for every screen of a server that has never answered, since they would all be empty. */
function NeverReached({ server }: { server: Server }): ReactNode {
  if (!server.error) return <PageHeader title={server.name} answer={`pgvac is connecting to ${server.address}.`} />;
  return (
    <Stack>
      <PageHeader title={server.name} answer={`pgvac has never reached ${server.address}. It keeps trying.`} />
      <Notice tone="error" detail={server.error.detail} hint={server.error.hint}>
        <span>
          An admin can correct the connection string{" "}
          {server.source === "configured" ? (
            "on pgvac's command line or in its configuration file"
          ) : (
            <TextLink to="/" underline="always">
              on the Fleet screen
            </TextLink>
          )}
          .
        </span>
      </Notice>
    </Stack>
  );
}

/** Surrounds every screen of one server, and says when the screen is out of date. */
export function ServerFrame(): ReactNode {
  const { serverId } = useParams({ from: "/app/servers/$serverId" });
  return (
    <Loaded query={useQuery(serversQuery())}>
      {({ items }) => {
        const server = items.find(({ id }) => id === serverId);
        if (!server) return <NotFound what="server" />;
        if (!server.capabilities) return <NeverReached server={server} />;
        const hint = "This screen shows the server as it was last seen. pgvac keeps trying to reach it.";
        return (
          <Stack>
            {server.error && (
              <Notice tone="error" detail={`${server.name} is unreachable.`} hint={hint}>
                <span>
                  {server.error.detail} {server.error.hint}
                </span>
              </Notice>
            )}
            {server.state === "stale" && (
              <Notice tone="warning" detail={`${server.name} is not answering.`} hint={hint} />
            )}
            <BlindSpots spots={server.not_seen.filter(({ stale }) => stale)} />
            <Outlet />
          </Stack>
        );
      }}
    </Loaded>
  );
}
