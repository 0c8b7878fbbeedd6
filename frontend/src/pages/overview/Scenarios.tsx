import { SimpleGrid, Stack, Text } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Reason } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { RoleButton } from "@/features/RoleButton";
import { BASE } from "@/lib/address";
import { ErrorNotice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";

interface Scenario {
  name: string;
  title: string;
  description: string;
  state: "idle" | "starting" | "running";
  error: Reason | null;
}

// Only the demo has these routes, so they are not in the generated client.
async function requestScenarios(method: string, path = ""): Promise<Response> {
  const response = await fetch(`${BASE}/api/v1/demo/scenarios${path}`, {
    method,
    headers: { "X-Requested-With": "pgvac" },
  });
  if (!response.ok) throw await response.json();
  return response;
}

function ScenarioButton({ scenario, onChange }: { scenario: Scenario; onChange: () => Promise<unknown> }): ReactNode {
  const idle = scenario.state === "idle";
  const toggle = useMutation({
    mutationFn: () => requestScenarios(idle ? "PUT" : "DELETE", `/${scenario.name}`),
    onSuccess: onChange,
  });
  return (
    <Stack gap={6}>
      <RoleButton
        size="xs"
        variant="default"
        h="auto"
        mih={42}
        px="xs"
        styles={{ label: { whiteSpace: "normal", lineHeight: 1.25 } }}
        bd={idle ? undefined : "1px solid var(--mantine-color-anchor)"}
        c={idle ? undefined : "var(--mantine-color-anchor)"}
        loading={toggle.isPending}
        onClick={() => toggle.mutate()}
      >
        {{ idle: "", starting: "Starting: ", running: "Stop: " }[scenario.state]}
        {scenario.title}
      </RoleButton>
      <Text size="xs" c="dimmed" visibleFrom="sm">
        {scenario.description}
      </Text>
      <ErrorNotice error={toggle.error ?? scenario.error} />
    </Stack>
  );
}

export function Scenarios(): ReactNode {
  const query = useQuery({
    queryKey: ["scenarios"],
    queryFn: async (): Promise<{ items: Scenario[] }> => (await requestScenarios("GET")).json(),
    refetchInterval: 2000,
  });
  const note = "Each button causes a real problem on the demo server. pgvac finds it within a minute.";
  return (
    <Panel title="Cause some trouble" note={note}>
      <Loaded query={query}>
        {({ items }) => (
          <SimpleGrid cols={{ base: 1, xs: 2, md: 5 }} verticalSpacing="xs">
            {items.map((scenario) => (
              <ScenarioButton key={scenario.name} scenario={scenario} onChange={query.refetch} />
            ))}
          </SimpleGrid>
        )}
      </Loaded>
    </Panel>
  );
}
