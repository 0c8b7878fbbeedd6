import { Box, Checkbox, Divider, Group, SimpleGrid, Stack, Text } from "@mantine/core";
import { Fragment, type ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { Differences } from "@/features/changes/Differences";
import { TableLink } from "@/features/tables/TableLink";
import { count, plural } from "@/lib/format";
import { Tag } from "@/ui/Tag";

type Step = Schemas["PlanStep"];

const DISRUPTIONS = {
  reload: <Tag>Reload</Tag>,
  table_lock: <Tag>Brief table lock</Tag>,
  restart: <Tag tone="caution">Needs a restart</Tag>,
};

function StepTables({ step: { group, tables, table_count: tableCount } }: { step: Step }): ReactNode {
  if (!group) return null;
  const links = tables.map(({ relation_id: id, label }, position) => (
    <Fragment key={id}>
      {position > 0 && ", "}
      <TableLink tableId={id} underline="always">
        {label}
      </TableLink>
    </Fragment>
  ));
  if (tableCount === 1) {
    return (
      <Text size="sm" c="dimmed">
        {links} in database {group.database}
      </Text>
    );
  }
  return (
    <details>
      <Text component="summary" size="sm" c="dimmed" style={{ cursor: "pointer" }}>
        {plural(tableCount, "table")} in database {group.database}
      </Text>
      <Text size="sm">
        {links}
        {tableCount > tables.length && ` and ${count(tableCount - tables.length)} more`}
      </Text>
    </details>
  );
}

interface Props {
  steps: Step[];
  chosenIds: string[];
  onChoose: (stepId: string, isChosen: boolean) => void;
}

export function Steps({ steps, chosenIds, onChoose }: Props): ReactNode {
  return (
    <Stack gap="md" style={{ overflowWrap: "anywhere" }}>
      {steps.map((step, position) => (
        <Fragment key={step.id}>
          {position > 0 && <Divider />}
          <Box role="group" aria-label={step.title}>
            <Group justify="space-between" gap="xs" align="flex-start">
              <Checkbox
                flex="1 1 240px"
                fw={600}
                label={`${position + 1}. ${step.title}`}
                checked={chosenIds.includes(step.id)}
                onChange={(event) => onChoose(step.id, event.currentTarget.checked)}
              />
              {step.optional && <Tag>Optional</Tag>}
              {DISRUPTIONS[step.disruption]}
            </Group>
            <SimpleGrid cols={{ base: 1, md: 2 }} spacing="xl" verticalSpacing="xs" mt={6} pl={{ sm: 32 }}>
              <Box>
                <Text size="sm">{step.effect}</Text>
                <Text size="sm" c="dimmed" mt={4}>
                  {step.reason}
                </Text>
              </Box>
              <Stack gap={4}>
                <Differences before={step.display_before} after={step.display_after} />
                <StepTables step={step} />
              </Stack>
            </SimpleGrid>
          </Box>
        </Fragment>
      ))}
    </Stack>
  );
}
