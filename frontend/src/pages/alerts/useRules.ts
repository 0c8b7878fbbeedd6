import { api, type Schemas } from "@/api/client";

/** The rules that a route or a silence can name, sorted by name. It is undefined until they have loaded. */
export function useRules(): Schemas["AlertRuleView"][] | undefined {
  const { data } = api.useQuery("get", "/api/v1/alerts/rules", undefined, { staleTime: Number.POSITIVE_INFINITY });
  return data?.items.toSorted((a, b) => a.id.localeCompare(b.id));
}
