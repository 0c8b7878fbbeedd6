import { Button, Checkbox, Group, NativeSelect, SimpleGrid, Stack } from "@mantine/core";
import { IconChevronDown, IconChevronRight } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import type { Job, Schemas } from "@/api/client";
import { useServer } from "@/features/servers/useServer";
import { NumberField } from "@/ui/NumberField";

export type Options = Schemas["JobOptions"];
type KeysOf<Value> = { [Key in keyof Options]-?: Value extends Options[Key] ? Key : never }[keyof Options];

const SWITCHES: [KeysOf<boolean>, string, string][] = [
  ["freeze", "FREEZE", "Freeze every row that can be."],
  ["disable_page_skipping", "DISABLE_PAGE_SKIPPING", "Distrust the visibility map."],
  ["only", "ONLY", "Leave partitions and children out."],
  ["skip_database_stats", "SKIP_DATABASE_STATS", "Leave the database's age as it is."],
  ["only_database_stats", "ONLY_DATABASE_STATS", "Update that age and nothing else."],
  ["full", "FULL", "Rewrite the table, blocking all use."],
];

const TAKES: Partial<Record<Job["kind"], (keyof Options)[]>> = {
  analyze: ["cost_delay_ms", "cost_limit", "buffer_usage_limit_kb", "only", "lock_wait_seconds"],
  reindex: ["maintenance_work_mem_kb", "max_parallel_maintenance_workers", "lock_wait_seconds"],
};

interface Props {
  kind: Job["kind"];
  options: Options;
  onChange: (options: Options) => void;
  /** Further fields, among the rarer ones. */
  children: ReactNode;
}

export function VacuumOptionsForm({ kind, options, onChange, children }: Props): ReactNode {
  const lacking = useServer().unsupported_vacuum_options;
  const has = (key: keyof Options): boolean => !lacking.includes(key) && (TAKES[kind]?.includes(key) ?? true);
  const [expanded, setExpanded] = useState(Boolean(options.full || options.only));
  const serial = Boolean(options.full || options.only_database_stats || options.parallel === 0);
  const set = (key: keyof Options, value: Options[keyof Options]): void => onChange({ ...options, [key]: value });

  const number = (
    key: KeysOf<number>,
    label: string,
    min: number,
    max: number,
    { unit = 1, decimal = false, unset = "default" } = {},
  ): ReactNode => {
    const value = options[key];
    return (
      has(key) && (
        <NumberField
          label={label}
          placeholder={unset}
          min={min}
          max={max}
          decimal={decimal}
          initial={typeof value === "number" ? value / unit : undefined}
          onChange={(typed) => set(key, typed === undefined ? undefined : typed * unit)}
        />
      )
    );
  };
  const choice = (key: KeysOf<boolean>, unset: string): ReactNode =>
    has(key) && (
      <NativeSelect
        label={key.toUpperCase()}
        data={[
          { value: "", label: unset },
          ...(key === "index_cleanup" ? ["auto"] : []),
          { value: "true", label: "on" },
          { value: "false", label: "off" },
        ]}
        value={String(options[key] ?? "")}
        onChange={({ currentTarget: { value } }) =>
          set(key, value === "" ? undefined : value === "auto" ? value : value === "true")
        }
      />
    );
  const checkbox = (key: KeysOf<boolean>, label: string, description?: string): ReactNode =>
    has(key) && (
      <Checkbox
        key={key}
        label={label}
        description={description}
        checked={options[key] === true}
        onChange={(event) => set(key, event.currentTarget.checked || undefined)}
      />
    );

  return (
    <Stack gap="sm">
      <SimpleGrid cols={{ base: 2, xs: 4 }} spacing="sm">
        {number("parallel", "Parallel workers", 0, 1024, { unset: "automatic" })}
        {number("cost_delay_ms", "Cost delay (ms)", 0, 100, { decimal: true })}
        {number("cost_limit", "Cost limit", 1, 10_000)}
        {number("maintenance_work_mem_kb", "Memory (MB)", 1, 2_097_151, { unit: 1024 })}
      </SimpleGrid>
      <Group gap="lg" display={kind === "vacuum" ? undefined : "none"}>
        {has("parallel_heap") && (
          <Checkbox
            label="Workers on the heap too"
            disabled={serial}
            checked={!serial && options.parallel_heap !== false}
            onChange={(event) => set("parallel_heap", event.currentTarget.checked ? undefined : false)}
          />
        )}
        {checkbox("analyze", "ANALYZE afterwards")}
      </Group>
      <Button
        variant="transparent"
        c="var(--mantine-color-anchor)"
        size="compact-sm"
        px={0}
        style={{ alignSelf: "flex-start" }}
        leftSection={expanded ? <IconChevronDown size={15} /> : <IconChevronRight size={15} />}
        aria-expanded={expanded}
        onClick={() => setExpanded(!expanded)}
      >
        More options
      </Button>
      {expanded && (
        <>
          <SimpleGrid cols={{ base: 2, xs: 4 }} spacing="sm">
            {choice("index_cleanup", "default")}
            {choice("truncate", "default")}
            {choice("process_main", "default (on)")}
            {choice("process_toast", "default (on)")}
            {number("buffer_usage_limit_kb", "Buffer limit (kB)", 0, 16_777_216)}
            {number("max_parallel_maintenance_workers", "Server's worker cap", 0, 1024)}
            {number("lock_wait_seconds", "Lock wait (s)", 1, 86_400)}
            <NativeSelect
              label="If it is locked"
              data={[
                { value: "", label: "try again" },
                { value: "skip", label: "skip it" },
                { value: "queue", label: "cancel autovacuum" },
              ]}
              value={options.skip_locked ? "skip" : options.cancel_autovacuum ? "queue" : ""}
              onChange={({ currentTarget: { value } }) =>
                onChange({ ...options, skip_locked: value === "skip", cancel_autovacuum: value === "queue" })
              }
            />
            {children}
          </SimpleGrid>
          <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
            {SWITCHES.map((entry) => checkbox(...entry))}
          </SimpleGrid>
        </>
      )}
    </Stack>
  );
}
