import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { Clearances } from "@/features/horizon/Clearances";
import { count, plural } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Tag } from "@/ui/Tag";
import { Time } from "@/ui/Time";
import classes from "./Blockers.module.css";

const VACUUMS = { autovacuum: "Autovacuum", forced: "Forced vacuum", manual: "VACUUM", full: "VACUUM FULL" };

function Branch({ node, cancel }: { node: Schemas["ChainSession"]; cancel: number[] }): ReactNode {
  const unlisted = node.victims - node.waiters.reduce((sum, { victims }) => sum + 1 + victims, 0);
  const who = [node.application, node.role, node.database].filter(Boolean).join(" · ");
  return (
    <li>
      <Group gap="2px 8px">
        <Text size="sm" fw={600}>
          {node.pid === null ? "A prepared transaction" : `Pid ${node.pid}`}
        </Text>
        {node.vacuum && <Tag tone="active">{VACUUMS[node.vacuum]}</Tag>}
        {node.pid !== null && cancel.includes(node.pid) && <Tag tone="trouble">Cancel this</Tag>}
        {node.victims > 0 && <Tag>Holds up {count(node.victims)}</Tag>}
        <Text size="xs" c="dimmed">
          {who}
          {node.wants && ` · asked for ${node.wants} `}
          {node.waiting_since && <Time at={node.waiting_since} />}
          {node.blocked_by.length > 1 && ` · behind ${plural(node.blocked_by.length, "session")}`}
        </Text>
      </Group>
      {node.query && <code className={classes.query}>{node.query}</code>}
      {node.victims > 0 && (
        <ul>
          {node.waiters.map((waiter) => (
            <Branch key={waiter.pid} node={waiter} cancel={cancel} />
          ))}
          {unlisted > 0 && (
            <Text component="li" size="sm" c="dimmed">
              And {count(unlisted)} more
            </Text>
          )}
        </ul>
      )}
    </li>
  );
}

export function Chain({ chain }: { chain: Schemas["LockChain"] }): ReactNode {
  return (
    <Stack className={classes.row} gap="xs">
      <Text size="sm">
        <strong>{chain.detail}</strong> {chain.hint}
      </Text>
      {chain.sql && <CodeBlock label="SQL to clear the chain" text={chain.sql} />}
      <Clearances clearances={chain.clearances} />
      <ul className={classes.tree} aria-label="Lock chain">
        <Branch node={chain.root} cancel={chain.cancel} />
      </ul>
    </Stack>
  );
}
