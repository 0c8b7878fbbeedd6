import { Button, SimpleGrid, Stack, Text } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Reason } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Failure, Loaded } from "@/features/Loaded";
import { BASE } from "@/lib/address";
import { Panel } from "@/ui/Panel";

interface Scenario {
  name: string;
  title: string;
  description: string;
  state: "idle" | "starting" | "running";
  error: Reason | null;
}

// Only the demo has these routes, so they are not in the generated client.
async function send(method: string, path = ""): Promise<Response> {
  const response = await fetch(`${BASE}/api/v1/demo/scenarios${path}`, {
    method,
    headers: { "X-Requested-With": "pgvac" },
  });
  if (!response.ok) throw await response.json();
  return response;
}

function Choice({ scenario, onChange }: { scenario: Scenario; onChange: () => Promise<unknown> }): ReactNode {
  const idle = scenario.state === "idle";
  const toggle = useMutation({
    mutationFn: () => send(idle ? "PUT" : "DELETE", `/${scenario.name}`),
    onSuccess: onChange,
  });
  return (
    <Stack gap={6}>
      <Button
        size="xs"
        variant="default"
        bd={idle ? undefined : "1px solid var(--mantine-color-anchor)"}
        c={idle ? undefined : "var(--mantine-color-anchor)"}
        disabled={!useHasRole("operator")}
        loading={toggle.isPending}
        onClick={() => toggle.mutate()}
      >
        {{ idle: "", starting: "Starting: ", running: "Stop: " }[scenario.state]}
        {scenario.title}
      </Button>
      <Text size="xs" c="dimmed" visibleFrom="sm">
        {scenario.description}
      </Text>
      <Failure error={toggle.error ?? scenario.error} />
    </Stack>
  );
}

export function Scenarios(): ReactNode {
  const query = useQuery({
    queryKey: ["scenarios"],
    queryFn: async (): Promise<{ items: Scenario[] }> => (await send("GET")).json(),
    refetchInterval: 2000,
  });
  const aside = (
    <Text size="xs" c="dimmed">
      Each really happens on the demo's server, and is found within a minute.
    </Text>
  );
  return (
    <Panel title="Cause some trouble" aside={aside}>
      <Loaded query={query}>
        {({ items }) => (
          <SimpleGrid cols={{ base: 1, xs: 2, md: 5 }} verticalSpacing="xs">
            {items.map((scenario) => (
              <Choice key={scenario.name} scenario={scenario} onChange={query.refetch} />
            ))}
          </SimpleGrid>
        )}
      </Loaded>
    </Panel>
  );
}
