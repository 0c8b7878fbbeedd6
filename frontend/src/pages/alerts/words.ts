import type { Schemas, Server } from "@/api/client";

export type Rule = Schemas["AlertView"]["rule"];

export const RULES: Record<Rule, string> = {
  wraparound: "Wraparound",
  held_horizon: "Held xmin horizon",
  lock_chain: "Lock chain",
  failed_job: "Failed job",
  lost_monitoring: "Lost monitoring",
  late_expiry: "Overdue temporary change",
};

export const KINDS: Record<Schemas["AlertRoute"]["kind"], string> = {
  slack: "Slack",
  pagerduty: "PagerDuty",
  mail: "Mail",
  webhook: "Webhook",
};

export const serverName = (servers: Server[], id: string): string =>
  servers.find((server) => server.id === id)?.name ?? "a removed server";
