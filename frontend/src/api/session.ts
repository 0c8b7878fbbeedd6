import { hashKey, useQuery } from "@tanstack/react-query";
import { api, queryClient, reread, type Schemas, sessionChannel } from "./client";

export type Role = Schemas["Caller"]["role"];
/** Each role may do all that the ones before it may. */
export const ROLES: Role[] = ["viewer", "operator", "admin"];

export const sessionQuery = () => api.queryOptions("get", "/api/v1/session", undefined, { staleTime: Infinity });

export const useSession = () => useQuery(sessionQuery());

/** Identifies the user and their role, and is empty when nobody is signed in. Cached data is valid for one value. */
export const identityOf = ({ caller }: Schemas["SessionView"]): string =>
  caller ? `${caller.user_id} ${caller.role}` : "";

/** Clears the cache whenever the user or their role changes, before anything is rendered for the new one. */
export function followSession(): void {
  const sessionHash = hashKey(sessionQuery().queryKey);
  sessionChannel.onmessage = () => void reread("/session");
  let rights: string | undefined;
  queryClient.getQueryCache().subscribe(({ query }) => {
    if (query.queryHash !== sessionHash || !query.state.data) return;
    const previousRights = rights;
    rights = identityOf(query.state.data);
    if (rights === previousRights) return;
    sessionChannel.postMessage(null);
    if (!previousRights) return;
    queryClient.removeQueries({ predicate: ({ queryHash }) => queryHash !== sessionHash });
    queryClient.getMutationCache().clear();
  });
}

export function useHasRole(needed: Role): boolean {
  const role = useSession().data?.caller?.role;
  return role !== undefined && ROLES.indexOf(role) >= ROLES.indexOf(needed);
}
