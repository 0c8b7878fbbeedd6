import { NativeSelect } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { NumberField } from "@/ui/NumberField";

const MB = 2 ** 20;
const PRIORITIES = new Map([
  [10, "high"],
  [0, "normal"],
  [-10, "low"],
]);

type LagLimit = Schemas["LagLimitBody"];

export const priorityName = (priority: number): string =>
  priority > 10 ? "emergency" : (PRIORITIES.get(priority) ?? String(priority));

export function PrioritySelect({ value, onChange }: { value: number; onChange: (value: number) => void }): ReactNode {
  return (
    <NativeSelect
      label="Priority"
      data={[...PRIORITIES].map(([number, label]) => ({ value: String(number), label }))}
      value={value}
      onChange={(event) => onChange(Number(event.currentTarget.value))}
    />
  );
}

export function LagLimitField({
  value,
  onChange,
}: {
  value: LagLimit | null | undefined;
  onChange: (limit: LagLimit | undefined) => void;
}): ReactNode {
  return (
    <NumberField
      label="Replica lag limit (MB)"
      placeholder="none"
      min={1}
      max={1_000_000}
      initial={value ? Math.round(value.max_bytes / MB) : undefined}
      onChange={(typed) => onChange(typed === undefined ? undefined : { ...value, max_bytes: typed * MB })}
    />
  );
}
