import { Button, List, Menu } from "@mantine/core";
import { IconChevronDown } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { api, type Schemas, type Server } from "@/api/client";
import { FRESH } from "@/features/diagnosis/queries";
import { Loaded } from "@/features/Loaded";
import { RoleButton } from "@/features/RoleButton";
import { useServer, useServerId } from "@/features/servers/useServer";
import { PredictedFigures } from "@/features/tuning/Figures";
import { PlanDialog } from "@/features/tuning/PlanDialogs";
import { BASE } from "@/lib/address";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { AppliedPlans } from "./AppliedPlans";
import { Balance } from "./Balance";
import { Steps } from "./Steps";

const FORMATS = { command: "a command", terraform: "Terraform", manifest: "a manifest", sql: "SQL" };

/** Returns each export's label and query. */
function exportsFor({ provider }: Server): [string, Record<string, string>][] {
  const forProvider = provider?.settings_formats?.map((format): [string, Record<string, string>] => [
    `Settings for ${provider.label}, as ${FORMATS[format]}`,
    { part: "settings", format },
  ]);
  return [
    ...(forProvider ?? [
      ["SQL for psql", { part: "all" }],
      ["Only the settings, for a configuration file", { part: "settings" }],
    ]),
    ["Only the SQL for the tables", { part: "reloptions" }],
  ];
}

function ExportMenu({ stepIds }: { stepIds: string[] }): ReactNode {
  const server = useServer();
  const path = `${BASE}/api/v1/servers/${encodeURIComponent(server.id)}/tuning-plan/export`;
  const address = (query: Record<string, string>): string =>
    `${path}?${new URLSearchParams([...Object.entries(query), ...stepIds.map((id) => ["step", id])])}`;
  return (
    <Menu position="bottom-end">
      <Menu.Target>
        <Button variant="default" rightSection={<IconChevronDown size={14} />} disabled={stepIds.length === 0}>
          Export
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {exportsFor(server).map(([label, query]) => (
          <Menu.Item key={label} component="a" href={address(query)} download>
            {label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}

function Plan({ plan, steps }: { plan: Schemas["TuningPlanView"]; steps: ReactNode }): ReactNode {
  return (
    <>
      {plan.outdated && <Notice tone="warning" {...plan.outdated} />}
      {plan.balance ? (
        <Balance plan={plan} balance={plan.balance} />
      ) : (
        <Notice tone="info" detail={plan.evidence.join(" ")} />
      )}
      {plan.figures.length > 0 && (
        <Panel
          title="Predicted effect of all steps"
          note={`${plan.steps.some(({ optional }) => optional) ? "Without the optional one. " : ""}A peak is the sum of each table's own peak`}
          flush
        >
          <PredictedFigures figures={plan.figures} />
        </Panel>
      )}
      {plan.steps.length > 0 && (
        <Panel title="Steps" note="The least disruptive comes first">
          {steps}
        </Panel>
      )}
      {plan.notes.length > 0 && (
        <Panel title="What the plan leaves out">
          <List size="sm" spacing={4} style={{ overflowWrap: "anywhere" }}>
            {plan.notes.map((note) => (
              <List.Item key={note}>{note}</List.Item>
            ))}
          </List>
        </Panel>
      )}
    </>
  );
}

export function TuningPage(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/tuning-plan", { params }, FRESH);
  const [choices, setChoices] = useState<Record<string, boolean>>({});
  const [isReviewing, setReviewing] = useState(false);
  const steps = query.data?.steps ?? [];
  const chosenIds = steps
    .filter(({ id, disruption, optional }) => choices[id] ?? !(optional || disruption === "restart"))
    .map(({ id }) => id);
  const choose = (stepId: string, isChosen: boolean): void => setChoices({ ...choices, [stepId]: isChosen });
  const actions = steps.length > 0 && (
    <>
      <ExportMenu stepIds={chosenIds} />
      <RoleButton whyDisabled={chosenIds.length === 0 && "Choose a step first."} onClick={() => setReviewing(true)}>
        Review and apply
      </RoleButton>
    </>
  );
  const summary = query.data?.outdated ? `This is the last known state. ${query.data.summary}` : query.data?.summary;
  return (
    <>
      <PageHeader title="Tuning" answer={summary} actions={actions} />
      <Loaded query={query}>
        {(plan) => <Plan plan={plan} steps={<Steps steps={steps} chosenIds={chosenIds} onChoose={choose} />} />}
      </Loaded>
      <AppliedPlans />
      {isReviewing && <PlanDialog steps={chosenIds} onClose={() => setReviewing(false)} />}
    </>
  );
}
