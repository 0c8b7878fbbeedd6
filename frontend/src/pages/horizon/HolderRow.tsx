import { Box, Group, SimpleGrid, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { Clearances } from "@/features/horizon/Clearances";
import { factsOf, type Holder, nameOf } from "@/features/horizon/holders";
import { compact, distant, secondsBetween } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Figure, Unknown } from "@/ui/Figure";
import classes from "./Blockers.module.css";

const WORTH_A_FIX_S = 10;

interface Props {
  holder: Holder;
  at: string;
  release?: Schemas["Release"];
  first?: boolean;
}

export function HolderRow({ holder, at, release, first }: Props): ReactNode {
  const heldS = secondsBetween(holder.since, at);
  return (
    <Stack component="article" aria-label={nameOf(holder)} className={classes.row} gap="xs">
      <Group align="flex-start" gap="xs">
        <Box flex="1 1 300px" miw={0}>
          <Text fw={600} truncate>
            {nameOf(holder)}
          </Text>
          <Text size="xs" c="dimmed">
            {factsOf(holder)}
          </Text>
          {holder.query && <code className={classes.query}>{holder.query}</code>}
        </Box>
        <SimpleGrid cols={3} spacing="xs" flex="1 1 340px" maw={480}>
          <Figure label="For">{`${holder.since_at_latest ? "≥ " : ""}${distant(heldS)}`}</Figure>
          <Figure label="Transactions">{compact(holder.xid_age)}</Figure>
          {release && (
            <Figure label="XIDs freed by it">
              {release.xids ? (
                <span title={`The horizon would move by ${distant(release.seconds)}.`}>{compact(release.xids)}</span>
              ) : (
                <Unknown why={first ? "It keeps nothing yet, or another is as old." : "An older one has to go first."}>
                  nothing
                </Unknown>
              )}
            </Figure>
          )}
        </SimpleGrid>
      </Group>
      {holder.behind && (
        <Text size="sm" c="dimmed">
          Its snapshot is this old only because another transaction is still open, maybe in another database.
        </Text>
      )}
      {!holder.behind && holder.xid_age > 0 && heldS >= WORTH_A_FIX_S && (
        <details open={first || !release}>
          <Text component="summary" size="sm" mb={6} style={{ cursor: "pointer" }}>
            {holder.fix} {release?.xids ? `The horizon would then move by ${distant(release.seconds)}.` : ""}
          </Text>
          <Stack gap="xs">
            {holder.sql && <CodeBlock label={`SQL to release ${nameOf(holder)}`} text={holder.sql} />}
            <Clearances clearances={holder.clearances} />
          </Stack>
        </details>
      )}
    </Stack>
  );
}
