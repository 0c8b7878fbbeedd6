import type { Schemas, Server } from "@/api/client";

export type Rule = Schemas["AlertView"]["rule"];

/** Names a rule after its id, which is also its heading in the manual. */
export const ruleName = (rule: Rule): string => rule.charAt(0).toUpperCase() + rule.slice(1).replaceAll("_", " ");

export const KINDS: Record<Schemas["AlertRoute"]["kind"], string> = {
  slack: "Slack",
  pagerduty: "PagerDuty",
  mail: "Mail",
  webhook: "Webhook",
};

export const serverName = (servers: Server[], id: string): string =>
  servers.find((server) => server.id === id)?.name ?? "a removed server";
