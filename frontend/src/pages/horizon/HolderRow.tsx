import { Box, Group, SimpleGrid, Stack, Text } from "@mantine/core";
import { Fragment, type ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { Clearances } from "@/features/horizon/Clearances";
import { factsOf, nameOf } from "@/features/horizon/holders";
import { compact, distant, secondsBetween } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Figure, Unknown } from "@/ui/Figure";
import { Name } from "@/ui/Name";
import { TextLink } from "@/ui/TextLink";
import classes from "./Blockers.module.css";

interface Props {
  holder: Schemas["CurrentHolder"];
  observedAt: string;
  /** How far the xmin horizon would advance without this holder. The API gives none for a catalog_xmin. */
  advance?: Schemas["HorizonAdvance"];
  isOldest?: boolean;
}

export function HolderRow({ holder, observedAt, advance, isOldest }: Props): ReactNode {
  const heldFor = distant(secondsBetween(holder.since, observedAt));
  const whyNoAdvance = isOldest
    ? "It keeps no dead rows yet, or another holder is just as old."
    : "An older holder has to be released first.";
  const effect = advance?.xids ? ` Releasing it advances the xmin horizon by ${distant(advance.seconds)}.` : "";
  const hasAction = Boolean(holder.sql) || holder.clearances.length > 0;
  return (
    <Stack component="article" aria-label={nameOf(holder)} className={classes.row} gap="xs">
      <Group align="flex-start" gap="xs">
        <Box flex="1 1 300px" miw={0}>
          <Text fw={600}>
            <Name>{nameOf(holder)}</Name>
          </Text>
          <Text size="xs" c="dimmed">
            {factsOf(holder)}
            {holder.standby?.servers.map(({ id, name }) => (
              <Fragment key={id}>
                {" · "}
                <TextLink td="underline" to="/servers/$serverId/blockers" params={{ serverId: id }}>
                  Blockers on {name}
                </TextLink>
              </Fragment>
            ))}
          </Text>
          {holder.query && (
            <code className={classes.query} title={holder.query}>
              {holder.query}
            </code>
          )}
        </Box>
        <SimpleGrid cols={3} spacing="xs" flex="1 1 340px" maw={480}>
          <Figure label="Held for">{holder.since_at_latest ? `≥ ${heldFor}` : heldFor}</Figure>
          <Figure label="XID age">{compact(holder.xid_age)}</Figure>
          {advance && (
            <Figure label="Gain if released">
              {advance.xids ? (
                `${compact(advance.xids)} ${advance.xids === 1 ? "XID" : "XIDs"}`
              ) : (
                <Unknown why={whyNoAdvance}>none</Unknown>
              )}
            </Figure>
          )}
        </SimpleGrid>
      </Group>
      {holder.behind && (
        <Text size="sm" c="dimmed">
          This snapshot is old only because another transaction is still open, possibly in another database.
        </Text>
      )}
      {holder.lasting && !hasAction && <Text size="sm">{holder.fix + effect}</Text>}
      {holder.lasting && hasAction && (
        <details open={isOldest || !advance}>
          <Text component="summary" size="sm" mb={6} style={{ cursor: "pointer" }}>
            {holder.fix + effect}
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
