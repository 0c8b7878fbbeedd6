import { useQuery } from "@tanstack/react-query";
import { useParams } from "@tanstack/react-router";
import type { Reason, Server } from "@/api/client";
import { useHasRole } from "@/api/session";
import { serversQuery } from "@/api/stream";

/** Unlike useServer(), this does not render again with each report of the server's state. */
export const useServerId = (): string =>
  useParams({ from: "/app/servers/$serverId", select: ({ serverId }) => serverId });

/** The server named in the URL. Its screens are rendered only once it is known. */
export function useServer(): Server {
  const serverId = useServerId();
  const server = useQuery(serversQuery()).data?.items.find(({ id }) => id === serverId);
  if (!server) throw new Error(`There is no server ${serverId}.`);
  return server;
}

export const NEEDS_OPERATOR: Reason = {
  detail: "This needs the operator role.",
  hint: "An admin can give it to you.",
};

export function useWhyNoActions(): Reason | null {
  const server = useServer();
  return useHasRole("operator") ? server.read_only : NEEDS_OPERATOR;
}
