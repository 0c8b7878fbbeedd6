import { NativeSelect, type NativeSelectProps } from "@mantine/core";
import type { ReactNode } from "react";

export type Choice = string | number | boolean | null | undefined;
export type Choices<Value> = readonly (readonly [value: Value, label: string])[];

/** The choices of a select, from the label of each value. */
export const choicesOf = <Value extends string>(labels: Record<Value, string>): Choices<Value> =>
  Object.entries(labels) as [Value, string][];

export interface SelectProps<Value> extends Omit<NativeSelectProps, "value" | "onChange"> {
  choices: Choices<Value>;
  value: Value;
  onChange: (value: Value) => void;
}

/** Reports the chosen value with its own type, where a native select would report a string. */
export function Select<const Value extends Choice>({
  choices,
  value,
  onChange,
  ...rest
}: SelectProps<Value>): ReactNode {
  return (
    <NativeSelect
      data={choices.map(([choice, label]) => ({ value: String(choice ?? ""), label }))}
      value={String(value ?? "")}
      onChange={({ currentTarget: { selectedIndex } }) => {
        const choice = choices[selectedIndex];
        if (choice) onChange(choice[0]);
      }}
      {...rest}
    />
  );
}
