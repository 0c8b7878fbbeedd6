import { Box, Button, Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Failure } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { capitalized, moment } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { Fix } from "./Fix";
import { SnoozeDialog } from "./SnoozeDialog";

export type Finding = Schemas["FindingView"];

const TONES = { critical: "trouble", warning: "caution", advice: "plain" } as const;
const SIMULATED = ["rare_vacuum", "late_insert_vacuum"];

function Details({ finding: { rule, table } }: { finding: Finding }): ReactNode {
  const serverId = useServerId();
  if (rule === "held_horizon" || rule === "lock_chain" || rule === "wraparound") {
    const old = rule === "wraparound";
    return (
      <TextLink
        fz="sm"
        to={old ? "/servers/$serverId/wraparound" : "/servers/$serverId/blockers"}
        params={{ serverId }}
      >
        {old ? "See the oldest relations" : "See the blockers"}
      </TextLink>
    );
  }
  if (rule.endsWith("_slot") || rule === "unindexed_replica") {
    return (
      <TextLink fz="sm" to="/servers/$serverId/replication" params={{ serverId }}>
        See the replication
      </TextLink>
    );
  }
  const tab = SIMULATED.includes(rule) ? "simulator" : undefined;
  return (
    table && (
      <TextLink
        fz="sm"
        to="/servers/$serverId/tables/$tableId"
        params={{ serverId, tableId: table.id }}
        search={{ tab }}
      >
        {tab ? "Simulate it" : "See the table"}
      </TextLink>
    )
  );
}

export function FindingCard({ finding, linked = true }: { finding: Finding; linked?: boolean }): ReactNode {
  const { severity, title, snooze } = finding;
  const path = { server_id: useServerId(), finding_id: finding.id };
  const [snoozing, setSnoozing] = useState(false);
  const wake = api.useMutation("delete", "/api/v1/servers/{server_id}/findings/{finding_id}/snooze", {
    onSuccess: () => reread("/findings"),
  });
  const actions = snooze ? (
    <Button size="xs" variant="default" loading={wake.isPending} onClick={() => wake.mutate({ params: { path } })}>
      Wake
    </Button>
  ) : (
    <>
      <Button size="xs" variant="default" onClick={() => setSnoozing(true)}>
        Snooze
      </Button>
      <Fix finding={finding} />
    </>
  );
  return (
    <Paper component="article" withBorder p="md" aria-label={title}>
      <Stack gap="xs">
        <Group gap="4px 8px" align="baseline">
          <Tag tone={snooze ? "plain" : TONES[severity]}>{snooze ? "Snoozed" : capitalized(severity)}</Tag>
          <Title order={2} flex="1 1 240px" style={{ overflowWrap: "anywhere" }}>
            {title}
          </Title>
          <Text size="xs" c="dimmed">
            {finding.database && `In ${finding.database}, first seen `}
            {!finding.database && "First seen "}
            <Time at={finding.first_seen_at} />
          </Text>
        </Group>
        {snooze ? (
          <Text size="sm" c="dimmed" style={{ overflowWrap: "anywhere" }}>
            Until {moment(snooze.until)}, by {snooze.created_by}: {snooze.reason}
          </Text>
        ) : (
          <SimpleGrid cols={{ base: 1, md: 2 }} spacing="xl" verticalSpacing="xs" style={{ overflowWrap: "anywhere" }}>
            <Box>
              <Text size="sm">{finding.evidence.join(" ")}</Text>
              <Text size="sm" c="dimmed" mt={4}>
                {finding.consequence}
              </Text>
            </Box>
            <Stack gap={6}>
              <Text size="sm" fw={500}>
                {finding.fix}
              </Text>
              {finding.sql && <CodeBlock label="SQL of the fix" text={finding.sql} />}
            </Stack>
          </SimpleGrid>
        )}
        <Group gap="xs" justify="flex-end">
          <Box mr="auto">{(linked || SIMULATED.includes(finding.rule)) && <Details finding={finding} />}</Box>
          {useHasRole("operator") && actions}
        </Group>
        <Failure error={wake.error} />
      </Stack>
      {snoozing && <SnoozeDialog findingId={finding.id} title={title} onClose={() => setSnoozing(false)} />}
    </Paper>
  );
}
