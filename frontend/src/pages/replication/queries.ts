import { api, type Schemas } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";

export type Subscription = Schemas["SubscriptionView"];
export type Slot = Schemas["SlotView"];

/** This matches how often pgvac samples a busy subscription. */
const LIVE = { refetchInterval: 1000 };

export function useReplication() {
  const request = { params: { path: { server_id: useServerId() } } };
  return {
    subscriptions: api.useQuery("get", "/api/v1/servers/{server_id}/subscriptions", request, LIVE),
    slots: api.useQuery("get", "/api/v1/servers/{server_id}/slots", request, LIVE),
  };
}
