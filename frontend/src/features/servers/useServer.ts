import { useQuery } from "@tanstack/react-query";
import { useParams } from "@tanstack/react-router";
import type { Server } from "@/api/client";
import { serversQuery } from "@/api/stream";

export const useServers = (): Server[] => useQuery(serversQuery()).data?.items ?? [];

/** Unlike useServer(), this does not render again with each report of the server's state. */
export const useServerId = (): string =>
  useParams({ from: "/app/servers/$serverId", select: ({ serverId }) => serverId });

/** The server named in the URL. Its screens are rendered only once it is known. */
export function useServer(): Server {
  const serverId = useServerId();
  const server = useServers().find(({ id }) => id === serverId);
  if (!server) throw new Error(`There is no server ${serverId}.`);
  return server;
}
