import type { ReactNode } from "react";
import type { Schemas, Server } from "@/api/client";
import { CodeBlock } from "@/ui/CodeBlock";
import { Notice } from "@/ui/Notice";
import { Tag, type Tone } from "@/ui/Tag";

const STATES: Record<Server["state"], [Tone, string]> = {
  up: ["good", "Connected"],
  connecting: ["plain", "Connecting"],
  stale: ["caution", "Not answering"],
  down: ["trouble", "Unreachable"],
};

export function ServerState({ server }: { server: Server }): ReactNode {
  const [tone, label] = STATES[server.state];
  return <Tag tone={tone}>{label}</Tag>;
}

export const describeVersion = ({ version, features, standby }: Schemas["Capabilities"]): string =>
  `PostgreSQL ${version}, ${features.length ? "patched" : "stock"}${standby ? ", standby" : ""}`;

/** Lists what pgvac cannot see on a server, each with the SQL that fixes it. */
export function BlindSpots({ spots }: { spots: Schemas["BlindSpot"][] }): ReactNode {
  return spots.map(({ detail, sql }) => (
    <Notice key={detail} tone={sql ? "warning" : "info"} detail={detail} hint={sql && "A superuser can fix it:"}>
      {sql && <CodeBlock label="SQL that fixes it" text={sql} />}
    </Notice>
  ));
}
