import { api } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";

/** Query options that refetch as often as the console takes an activity snapshot. */
export const FRESH = { refetchInterval: 3000 };

export function useFindings(tableId?: string) {
  const params = { path: { server_id: useServerId() }, query: { table_id: tableId } };
  return api.useQuery("get", "/api/v1/servers/{server_id}/findings", { params }, FRESH);
}

export function useWraparound() {
  const params = { path: { server_id: useServerId() } };
  return api.useQuery("get", "/api/v1/servers/{server_id}/wraparound", { params }, FRESH);
}
