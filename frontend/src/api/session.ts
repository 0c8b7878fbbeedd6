import { useQuery } from "@tanstack/react-query";
import { api, type Schemas } from "./client";

export type Role = Schemas["Caller"]["role"];
export const ROLES: Role[] = ["viewer", "operator", "admin"];

export const sessionQuery = () => api.queryOptions("get", "/api/v1/session", undefined, { staleTime: Infinity });

export const useSession = () => useQuery(sessionQuery());

export function useHasRole(needed: Role): boolean {
  const role = useSession().data?.caller?.role;
  return role !== undefined && ROLES.indexOf(role) >= ROLES.indexOf(needed);
}
