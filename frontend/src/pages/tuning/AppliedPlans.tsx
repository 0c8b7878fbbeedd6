import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { DialogButton } from "@/features/DialogButton";
import { FRESH } from "@/features/diagnosis/queries";
import { useServerId } from "@/features/servers/useServer";
import { ComparedFigures } from "@/features/tuning/Figures";
import { UndoPlanDialog } from "@/features/tuning/PlanDialogs";
import { distant, percent, plural, secondsBetween } from "@/lib/format";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { Time } from "@/ui/Time";

const MAX_PLANS = 3;
const MAX_STEPS_NAMED = 4;

function AppliedPlan({ applied }: { applied: Schemas["AppliedPlan"] }): ReactNode {
  const { changes, outcome, steps } = applied;
  const awaited = Object.entries(applied.awaited_settings).map(([name, text]) => `${name} = ${text}`);
  const measuredSeconds = secondsBetween(outcome.since, outcome.until);
  const moreSteps = steps.length > MAX_STEPS_NAMED ? [plural(steps.length - MAX_STEPS_NAMED, "more step")] : [];
  const aside = (
    <Group gap="xs">
      {changes.undone > 0 && <Tag>{changes.in_force ? "Partly undone" : "Undone"}</Tag>}
      {changes.in_force > 0 && (
        <DialogButton
          size="xs"
          variant="default"
          dialog={(onClose) => <UndoPlanDialog applicationId={applied.id} onClose={onClose} />}
        >
          Undo
        </DialogButton>
      )}
    </Group>
  );
  return (
    <Panel title="An applied plan: predicted and actual" aside={aside} flush>
      <Stack gap="xs" px="sm" pb="sm" style={{ overflowWrap: "anywhere" }}>
        <Text size="sm" c="dimmed">
          Applied <Time at={applied.applied_at} /> by {applied.applied_by}.{" "}
          {[...steps.slice(0, MAX_STEPS_NAMED), ...moreSteps].join(". ")}.
        </Text>
        {measuredSeconds > 0 && outcome.figures.length > 0 && (
          <Text size="sm">
            Measured for {distant(measuredSeconds)}.
            {outcome.churn_ratio !== null && ` The churn was ${percent(outcome.churn_ratio)} of what the plan assumed.`}
          </Text>
        )}
        {changes.not_made > 0 && (
          <Notice
            tone="warning"
            detail={`${plural(changes.not_made, "change is", "changes are")} not made, though the prediction counts on that.`}
            hint="Unless the plan is still being applied, the audit trail shows what failed. The next plan offers what is still needed."
          />
        )}
        {awaited.length > 0 && changes.undone === 0 && (
          <Notice
            tone="info"
            detail={`Not in force yet: ${awaited.join(", ")}.`}
            hint="Once that is, the comparison starts again with the prediction for the whole plan."
          />
        )}
        {outcome.figures.length === 0 && <Text size="sm">It promised no figure, as no steady churn was measured.</Text>}
      </Stack>
      {outcome.figures.length > 0 && <ComparedFigures figures={outcome.figures} />}
    </Panel>
  );
}

export function AppliedPlans(): ReactNode {
  const params = { path: { server_id: useServerId() }, query: { limit: MAX_PLANS } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/tuning-plan/applications", { params }, FRESH);
  if (!query.data) return <ErrorNotice error={query.error} />;
  return query.data.items.map((applied) => <AppliedPlan key={applied.id} applied={applied} />);
}
