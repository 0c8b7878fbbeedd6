import { Box, Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import type { Server } from "@/api/client";
import { useHasRole } from "@/api/session";
import { BlindSpots, flavour, ServerState } from "@/features/servers/ServerState";
import { UnreadDatabases } from "@/features/servers/UnreadDatabases";
import { compact, count, percent, plural } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { ServerMenu } from "./ServerMenu";
import { standingOf } from "./standing";

function Aside({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text span size="xs" c="dimmed" fw={400} ml={6}>
      {children}
    </Text>
  );
}

export function ServerCard({ server }: { server: Server }): ReactNode {
  const { tables, due, oldest } = standingOf(server);
  const { findings } = server;
  const params = { serverId: server.id };
  const unread = (
    <Unknown why={server.capabilities?.standby ? "A standby counts no dead rows." : "No database has been read yet."} />
  );
  return (
    <Paper component="article" withBorder p="md" aria-label={server.name}>
      <Stack gap="sm">
        <Group align="flex-start" wrap="nowrap">
          <Group flex={1} miw={0} gap="sm">
            <Box flex="1 1 260px" miw={0}>
              <Group gap={8}>
                <Title order={2} fz="lg" style={{ overflowWrap: "anywhere" }}>
                  <TextLink to="/servers/$serverId/overview" params={params}>
                    {server.name}
                  </TextLink>
                </Title>
                <ServerState server={server} />
                {!server.allow_actions && <Tag>Read-only</Tag>}
                {server.capabilities?.autovacuum === false && <Tag tone="caution">Autovacuum off</Tag>}
              </Group>
              <Text size="sm" c="dimmed" truncate>
                {server.capabilities ? `${flavour(server.capabilities)} · ` : ""}
                {server.address}
              </Text>
            </Box>
            <SimpleGrid cols={{ base: 2, xs: 4 }} spacing="sm" flex="2 1 560px" miw={0}>
              <Figure label="Running now">
                {server.running_count === null ? (
                  <Unknown why="The server is not reporting its vacuums." />
                ) : (
                  <TextLink to="/servers/$serverId/live" params={params}>
                    {count(server.running_count)}
                  </TextLink>
                )}
              </Figure>
              <Figure label="Due for autovacuum">
                {due === null ? (
                  unread
                ) : (
                  <TextLink to="/servers/$serverId/tables" params={params} search={{ due: true }}>
                    {count(due)}
                  </TextLink>
                )}
              </Figure>
              <Figure
                label={server.databases.length ? `Tables in ${plural(server.databases.length, "database")}` : "Tables"}
              >
                {tables === null ? (
                  unread
                ) : (
                  <TextLink to="/servers/$serverId/tables" params={params}>
                    {count(tables)}
                  </TextLink>
                )}
              </Figure>
              <Figure label="Oldest XID age">
                {oldest === null ? (
                  unread
                ) : (
                  <span title={`${count(oldest.age)}: ${percent(oldest.share)} of the age that forces a vacuum`}>
                    <TextLink to="/servers/$serverId/tables" params={params} search={{ sort: "xid_age", system: true }}>
                      {compact(oldest.age)}
                    </TextLink>
                    <Aside>{percent(oldest.share)} of limit</Aside>
                  </span>
                )}
              </Figure>
            </SimpleGrid>
          </Group>
          {useHasRole("admin") && <ServerMenu server={server} />}
        </Group>
        {server.error && <Notice tone="error" {...server.error} />}
        {findings?.worst && findings.critical + findings.warning > 0 && (
          <Notice
            tone={findings.critical ? "error" : "warning"}
            detail={`${findings.worst}.`}
            hint={
              <TextLink underline="always" to="/servers/$serverId/overview" params={params}>
                See {plural(findings.critical + findings.warning + findings.advice, "finding")}
              </TextLink>
            }
          />
        )}
        <BlindSpots spots={server.blind_spots} />
        <UnreadDatabases server={server} />
      </Stack>
    </Paper>
  );
}
