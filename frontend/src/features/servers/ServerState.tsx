import type { ReactNode } from "react";
import type { Schemas, Server } from "@/api/client";
import { Tag, type Tone } from "@/ui/Tag";

const STATES: Record<Server["state"], [Tone, string]> = {
  up: ["good", "Connected"],
  connecting: ["plain", "Connecting"],
  stale: ["caution", "Not answering"],
  degraded: ["trouble", "Databases unreadable"],
  down: ["trouble", "Unreachable"],
};

export function ServerState({ server }: { server: Server }): ReactNode {
  const [tone, label] = STATES[server.state];
  return <Tag tone={tone}>{label}</Tag>;
}

export const describeVersion = ({ version, features, standby }: Schemas["Capabilities"]): string =>
  `PostgreSQL ${version}, ${features.length ? "patched" : "stock"}${standby ? ", standby" : ""}`;
