import { TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { count } from "@/lib/format";

interface Props {
  label: string;
  placeholder: string;
  min: number;
  max: number;
  decimal?: boolean;
  initial: number | undefined;
  /** Undefined while it is empty, and NaN while it cannot be read. */
  onChange: (value: number | undefined) => void;
}

/** Refuses what it cannot read. Dropping the odd characters would turn "1GB" into 1, and "-1" too. */
export function NumberField({ label, placeholder, min, max, decimal, initial, onChange }: Props): ReactNode {
  const [text, setText] = useState(initial === undefined ? "" : String(initial));
  const read = (typed: string): number | undefined => {
    if (typed === "") return undefined;
    const value = (decimal ? /^\d*\.?\d*$/ : /^\d+$/).test(typed) ? Number(typed) : Number.NaN;
    return value >= min && value <= max ? value : Number.NaN;
  };
  return (
    <TextInput
      label={label}
      placeholder={placeholder}
      inputMode={decimal ? "decimal" : "numeric"}
      autoComplete="off"
      value={text}
      error={Number.isNaN(read(text)) && `Give ${count(min)} to ${count(max)}, in digits only.`}
      onChange={({ currentTarget: { value } }) => {
        setText(value.trim());
        onChange(read(value.trim()));
      }}
    />
  );
}
