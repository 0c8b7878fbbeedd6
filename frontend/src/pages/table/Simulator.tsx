import { Button, Group, SimpleGrid, Stack, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, type Table } from "@/api/client";
import { ChangeDialog } from "@/features/changes/ChangeDialog";
import { asBody, type Edits } from "@/features/changes/Differences";
import { Loaded } from "@/features/Loaded";
import { LAST_NAMES, usePeriodQuery } from "@/features/period/PeriodPicker";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { problemOf } from "@/lib/problem";
import { TextField } from "@/ui/forms/fields";
import { FormContext, useForm } from "@/ui/forms/formState";
import { choicesOf, Select } from "@/ui/forms/Select";
import { ErrorNotice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { ChangeOutcome, Replays } from "./Replays";

const route = getRouteApi("/app/servers/$serverId/tables/$tableId");
const LABELS = {
  autovacuum_vacuum_threshold: "Dead rows: threshold",
  autovacuum_vacuum_scale_factor: "Dead rows: scale factor",
  autovacuum_vacuum_insert_threshold: "Inserts: threshold",
  autovacuum_vacuum_insert_scale_factor: "Inserts: scale factor",
  autovacuum_vacuum_max_threshold: "Dead rows: max threshold",
  autovacuum_freeze_min_age: "Freeze min age",
  autovacuum_vacuum_cost_delay: "Cost delay (ms)",
  autovacuum_vacuum_cost_limit: "Cost limit",
};

export function Simulator({ table }: { table: Table }): ReactNode {
  const params = { path: { server_id: useServerId(), table_id: table.id } };
  const { last = "7d" } = route.useSearch();
  const navigate = route.useNavigate();
  const [texts, setTexts] = useState<Record<string, string>>({});
  const [editsToReview, setEditsToReview] = useState<Edits | null>(null);
  const [debouncedTexts] = useDebouncedValue(texts, 350);
  const editsOf = (values: Record<string, string>): Edits =>
    Object.fromEntries(Object.entries(values).filter(([name, text]) => text && text !== table.reloptions[name]));
  const options = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}/reloptions", { params });
  const query = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/tables/{table_id}/simulation",
    { params, body: { ...asBody(editsOf(debouncedTexts)), ...usePeriodQuery({ last }) } },
    { placeholderData: keepPreviousData, refetchInterval: 15_000 },
  );
  const form = useForm(query.error);
  const isRefused = Boolean(problemOf(query.error).errors?.length);
  const suggestion = Object.entries(query.data?.suggestion ?? {});
  const edits = editsOf(texts);
  const whyNoApply =
    options.data?.unchangeable?.detail ??
    (Object.keys(edits).length === 0 && "Enter a setting first, or try the suggestion.");
  const picker = (
    <Select
      aria-label="Period to replay"
      size="xs"
      choices={choicesOf(LAST_NAMES)}
      value={last}
      onChange={(next) => navigate({ search: { tab: "simulator", last: next } })}
    />
  );
  return (
    <Stack>
      <Panel title="Settings to try" aside={picker}>
        <FormContext value={form.context}>
          <SimpleGrid cols={{ base: 2, md: 4 }} spacing="sm" verticalSpacing="xs">
            {Object.entries(LABELS).map(([name, label]) => {
              const option = options.data?.items.find((item) => item.name === name);
              return (
                option && (
                  <TextField
                    key={name}
                    name={`set.${name}`}
                    size="xs"
                    label={label}
                    title={name}
                    inputMode="decimal"
                    maxLength={30}
                    placeholder={`now ${option.effective.value ?? "unknown"}`}
                    value={texts[name] ?? ""}
                    onChange={(text) => setTexts({ ...texts, [name]: text.trim() })}
                  />
                )
              );
            })}
          </SimpleGrid>
        </FormContext>
        <Group gap="xs" mt="sm" justify="flex-end">
          <Text size="sm" c="dimmed" flex="1 1 240px">
            pgvac replays the table's recorded inserts, updates and deletes under these settings. Nothing changes until
            you apply them.{query.data && suggestion.length === 0 && " pgvac has no better settings to suggest."}
          </Text>
          <Button
            variant="default"
            disabled={suggestion.length === 0}
            onClick={() => setTexts(Object.fromEntries(suggestion.map(([name, text]) => [name, text ?? ""])))}
          >
            Try the suggestion
          </Button>
          <RoleButton
            whyDisabled={whyNoApply || (query.isError && "The simulation failed. Correct the settings first.")}
            onClick={() => setEditsToReview(edits)}
          >
            Review and apply
          </RoleButton>
        </Group>
      </Panel>
      {(query.data || isRefused) && <ErrorNotice error={query.error} fieldErrors={form.errorsWithoutField} />}
      {!isRefused && (
        <Loaded query={query}>
          {(simulation) => (
            <>
              {simulation.outcome && <ChangeOutcome outcome={simulation.outcome} />}
              <Replays simulation={simulation} />
            </>
          )}
        </Loaded>
      )}
      {editsToReview && (
        <ChangeDialog
          tableId={table.id}
          edits={editsToReview}
          onClose={() => setEditsToReview(null)}
          onApplied={() => {
            setEditsToReview(null);
            setTexts({});
            void query.refetch();
          }}
        />
      )}
    </Stack>
  );
}
