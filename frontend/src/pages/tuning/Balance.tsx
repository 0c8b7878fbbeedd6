import { Box, SimpleGrid, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { abbreviated, count, distant, factor, plural } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { Figure, Unknown } from "@/ui/Figure";
import { Panel } from "@/ui/Panel";

type Plan = Schemas["TuningPlanView"];
type VacuumBalance = Schemas["VacuumBalance"];

const NOT_MEASURED = <Unknown why="pgvac has not watched this server for long enough." />;

interface GaugeProps {
  label: string;
  fraction: number | null;
  value: ReactNode;
  detail: string;
}

function Gauge({ label, fraction, value, detail }: GaugeProps): ReactNode {
  return (
    <Stack gap={4}>
      <Figure label={label}>{value}</Figure>
      <Meter fraction={fraction ?? 0} color={fraction !== null && fraction >= 1 ? "var(--trouble)" : undefined} />
      <Text size="xs" c="dimmed">
        {detail}
      </Text>
    </Stack>
  );
}

function BudgetGauge({ label, balance }: { label: string; balance: VacuumBalance }): ReactNode {
  const { demand_units_per_second: demand, budget_units_per_second: budget, budget_fraction: fraction } = balance;
  if (budget === null) return <Gauge label={label} fraction={null} value="no limit" detail="The delay is off." />;
  const needed = demand === null ? "The budget is" : `${abbreviated(Math.round(demand))} of`;
  return (
    <Gauge
      label={label}
      fraction={fraction}
      value={fraction === null ? NOT_MEASURED : `${count(fraction * 100)}%`}
      detail={`${needed} ${abbreviated(budget)} cost units a second`}
    />
  );
}

export function Balance({ plan, balance }: { plan: Plan; balance: VacuumBalance }): ReactNode {
  const { busy_workers: busy, planned_balance: planned } = plan;
  const { demand_workers: working, max_workers: maxWorkers } = balance;
  const period = plan.measured_seconds ? `${distant(plan.measured_seconds)} of churn in ` : "";
  return (
    <Panel title="Demand and capacity" note={`From ${period}${plural(plan.table_count, "active table")}`}>
      <SimpleGrid cols={{ base: 1, sm: planned ? 3 : 2 }} spacing="xl" verticalSpacing="md">
        <BudgetGauge label="Cost budget needed" balance={balance} />
        {planned && <BudgetGauge label="Cost budget needed with the plan" balance={planned} />}
        <Gauge
          label="Workers busy, on average"
          fraction={busy === null ? null : busy / maxWorkers}
          value={busy === null ? NOT_MEASURED : `${factor(busy)} of ${count(maxWorkers)}`}
          detail={
            working === null ? "" : `Without sleep, it needs ${working < 0.1 ? "under 0.1" : factor(working)} workers`
          }
        />
      </SimpleGrid>
      {plan.evidence.length > 0 && (
        <Box mt="md">
          <Text size="sm">{plan.evidence.join(" ")}</Text>
        </Box>
      )}
    </Panel>
  );
}
