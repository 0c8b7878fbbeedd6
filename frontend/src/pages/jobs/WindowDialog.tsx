import { Autocomplete, Checkbox, Divider, NativeSelect, SimpleGrid, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { LagLimitField } from "@/features/jobs/fields";
import { Failure } from "@/features/Loaded";
import { useServer } from "@/features/servers/useServer";
import { SelectionForm } from "@/features/tables/SelectionForm";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { NumberField } from "@/ui/NumberField";
import { useWindowPlan, WindowPlan } from "./WindowPlan";

type Body = Schemas["WindowBody"];
type Window = Schemas["WindowView"];

export const CRITERIA: Record<Body["choose"], string> = {
  dead_rows: "VACUUM by dead rows",
  age: "VACUUM FREEZE by age",
  stale_statistics: "ANALYZE by stale statistics",
};
const ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];

export const bodyOf = ({
  name,
  cron,
  time_zone,
  minutes,
  choose,
  min_share,
  selection,
  options,
  lag_limit,
  at_deadline,
  enabled,
}: Window): Body => ({
  name,
  cron,
  time_zone,
  minutes,
  choose,
  min_share,
  selection,
  options,
  lag_limit,
  at_deadline,
  enabled,
});

const fresh = (): Body => ({
  name: "",
  cron: "0 2 * * *",
  time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  minutes: 120,
  choose: "dead_rows",
  min_share: 0.5,
  at_deadline: "cancel",
  enabled: true,
});

export function WindowDialog({ old, onClose }: { old?: Window; onClose: () => void }): ReactNode {
  const server = useServer();
  const [body, setBody] = useState(() => (old ? bodyOf(old) : fresh()));
  const [settled] = useDebouncedValue(body, 400);
  const plan = useWindowPlan(settled);
  const set = (part: Partial<Body>): void => setBody({ ...body, ...part });
  const path = { server_id: server.id };
  const saved = { onSuccess: () => reread("/windows").then(onClose) };
  const add = api.useMutation("post", "/api/v1/servers/{server_id}/windows", saved);
  const edit = api.useMutation("put", "/api/v1/servers/{server_id}/windows/{window_id}", saved);
  const options = body.options ?? {};
  const readable = ![...Object.values(options), body.lag_limit?.max_bytes].some(Number.isNaN);
  const readOnly = old && !body.enabled ? null : server.read_only;
  const cost = (key: "cost_delay_ms" | "cost_limit", label: string, min: number, max: number): ReactNode => (
    <NumberField
      label={label}
      placeholder="default"
      min={min}
      max={max}
      decimal={key === "cost_delay_ms"}
      initial={options[key] ?? undefined}
      onChange={(value) => set({ options: { ...options, [key]: value } })}
    />
  );
  return (
    <Dialog
      title={old ? "Edit the window" : "New maintenance window"}
      size={720}
      onClose={onClose}
      submit={{
        label: "Save",
        busy: add.isPending || edit.isPending,
        disabled: !body.name.trim() || !readable || settled !== body || !plan.isSuccess || readOnly !== null,
        onSubmit: () =>
          old
            ? edit.mutate({ params: { path: { ...path, window_id: old.id } }, body })
            : add.mutate({ params: { path }, body }),
      }}
    >
      <SimpleGrid cols={{ base: 1, xs: 3 }} spacing="sm">
        <TextInput
          label="Name"
          maxLength={100}
          data-autofocus
          value={body.name}
          onChange={(event) => set({ name: event.currentTarget.value })}
        />
        <NativeSelect
          label="Work"
          data={Object.entries(CRITERIA).map(([value, label]) => ({ value, label }))}
          value={body.choose}
          onChange={(event) => set({ choose: event.currentTarget.value as Body["choose"] })}
        />
        <NumberField
          label="From (% of autovacuum's limit)"
          placeholder="50"
          min={1}
          max={1000}
          initial={Math.round((body.min_share ?? 0.5) * 100)}
          onChange={(value) => set({ min_share: (value ?? 50) / 100 })}
        />
        <TextInput
          label="Opens (cron)"
          maxLength={100}
          value={body.cron}
          onChange={(event) => set({ cron: event.currentTarget.value })}
        />
        <Autocomplete
          label="Time zone"
          data={ZONES}
          limit={8}
          value={body.time_zone}
          onChange={(zone) => set({ time_zone: zone })}
        />
        <NumberField
          label="Lasts (minutes)"
          placeholder=""
          min={1}
          max={10_080}
          initial={body.minutes}
          onChange={(value) => set({ minutes: value ?? Number.NaN })}
        />
      </SimpleGrid>
      <SelectionForm value={body.selection ?? {}} onChange={(selection) => set({ selection })} />
      <SimpleGrid cols={{ base: 1, xs: 3 }} spacing="sm">
        {cost("cost_delay_ms", "Cost delay (ms)", 0, 100)}
        {cost("cost_limit", "Cost limit", 1, 10_000)}
        <LagLimitField value={body.lag_limit} onChange={(limit) => set({ lag_limit: limit })} />
      </SimpleGrid>
      <Checkbox
        label="When it closes, let the running table finish"
        checked={body.at_deadline === "finish"}
        onChange={(event) => set({ at_deadline: event.currentTarget.checked ? "finish" : "cancel" })}
      />
      {old && (
        <Checkbox
          label="Paused"
          checked={!body.enabled}
          onChange={(event) => set({ enabled: !event.currentTarget.checked })}
        />
      )}
      <Divider />
      <WindowPlan body={settled} />
      {readOnly && <Notice tone="info" {...readOnly} />}
      <Failure error={add.error ?? edit.error} />
    </Dialog>
  );
}
