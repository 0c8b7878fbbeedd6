import { Button, Group, NativeSelect, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, type Table } from "@/api/client";
import { useHasRole } from "@/api/session";
import { ChangeDialog } from "@/features/changes/ChangeDialog";
import { asBody, type Edits } from "@/features/changes/Differences";
import { Failure, Loaded } from "@/features/Loaded";
import { LAST_NAMES, usePeriodQuery } from "@/features/period/PeriodPicker";
import { useServerId } from "@/features/servers/useServer";
import type { Last } from "@/lib/period";
import { Panel } from "@/ui/Panel";
import { Outcome, Replays } from "./Replays";

const route = getRouteApi("/app/servers/$serverId/tables/$tableId");
const FIELDS = {
  autovacuum_vacuum_threshold: "Dead rows: threshold",
  autovacuum_vacuum_scale_factor: "Dead rows: scale factor",
  autovacuum_vacuum_insert_threshold: "Inserts: threshold",
  autovacuum_vacuum_insert_scale_factor: "Inserts: scale factor",
  autovacuum_vacuum_max_threshold: "Dead rows: at most",
  autovacuum_freeze_min_age: "Freeze from age",
  autovacuum_vacuum_cost_delay: "Cost delay (ms)",
  autovacuum_vacuum_cost_limit: "Cost limit",
};

export function Simulator({ table }: { table: Table }): ReactNode {
  const params = { path: { server_id: useServerId(), table_id: table.id } };
  const { last = "7d" } = route.useSearch();
  const navigate = route.useNavigate();
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [reviewing, setReviewing] = useState<Edits | null>(null);
  const [settled] = useDebouncedValue(typed, 350);
  const editsOf = (texts: Record<string, string>): Edits =>
    Object.fromEntries(Object.entries(texts).filter(([name, text]) => text && text !== table.reloptions[name]));
  const options = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}/reloptions", { params });
  const query = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/tables/{table_id}/simulation",
    { params, body: { ...asBody(editsOf(settled)), ...usePeriodQuery({ last }) } },
    { placeholderData: keepPreviousData, refetchInterval: 15_000 },
  );
  const suggestion = Object.entries(query.data?.suggestion ?? {});
  const edits = editsOf(typed);
  const mayApply =
    useHasRole("operator") && !options.data?.unchangeable && !query.error && Object.keys(edits).length > 0;
  const picker = (
    <NativeSelect
      aria-label="Churn to replay"
      size="xs"
      data={Object.entries(LAST_NAMES).map(([value, label]) => ({ value, label }))}
      value={last}
      onChange={(event) => navigate({ search: { tab: "simulator", last: event.currentTarget.value as Last } })}
    />
  );
  return (
    <Stack>
      <Panel title="Settings to try" aside={picker}>
        <SimpleGrid cols={{ base: 2, md: 4 }} spacing="sm" verticalSpacing="xs">
          {Object.entries(FIELDS).map(([name, label]) => {
            const option = options.data?.items.find((one) => one.name === name);
            return (
              option && (
                <TextInput
                  key={name}
                  size="xs"
                  label={label}
                  title={name}
                  inputMode="decimal"
                  autoComplete="off"
                  maxLength={30}
                  placeholder={`${option.effective.value ?? "unknown"} now`}
                  value={typed[name] ?? ""}
                  onChange={(event) => setTyped({ ...typed, [name]: event.currentTarget.value.trim() })}
                />
              )
            );
          })}
        </SimpleGrid>
        <Group gap="xs" mt="sm" justify="flex-end">
          <Text size="sm" c="dimmed" flex="1 1 240px">
            {query.data &&
              (suggestion.length
                ? "pgvac has a suggestion for this churn and size."
                : "pgvac suggests no change for this churn and size.")}
          </Text>
          <Button
            variant="default"
            disabled={suggestion.length === 0}
            onClick={() => setTyped(Object.fromEntries(suggestion.map(([name, text]) => [name, text ?? ""])))}
          >
            Try the suggestion
          </Button>
          <Button disabled={!mayApply} onClick={() => setReviewing(edits)}>
            Review and apply
          </Button>
        </Group>
      </Panel>
      {query.data && <Failure error={query.error} />}
      <Loaded query={query}>
        {(simulation) => (
          <>
            {simulation.outcome && <Outcome outcome={simulation.outcome} />}
            <Replays simulation={simulation} />
          </>
        )}
      </Loaded>
      {reviewing && (
        <ChangeDialog
          tableId={table.id}
          edits={reviewing}
          onClose={() => setReviewing(null)}
          onApplied={() => {
            setReviewing(null);
            setTyped({});
            void query.refetch();
          }}
        />
      )}
    </Stack>
  );
}
