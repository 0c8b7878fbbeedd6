import { TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { convert, formatQuantity, parseQuantity, type Unit } from "@/lib/units";
import { useFieldError } from "./formState";

interface Props {
  /** The field's path in the request's body, joined by dots. */
  name: string;
  label: string;
  description?: string;
  placeholder?: string;
  required?: boolean;
  /** The unit of a number that is typed without one. It is added to the label. */
  unit?: Unit;
  /** The unit of `min`, `max`, `initial` and the reported value, where that is not `unit`. */
  valueUnit?: Unit;
  min: number;
  max: number;
  decimal?: boolean;
  initial: number | null | undefined;
  /** Receives undefined for an empty field. It is not called for invalid text, which disables the dialog's button. */
  onChange: (value: number | undefined) => void;
}

/** Accepts PostgreSQL's units, and refuses what it cannot read: dropping odd characters would turn "-1" into 1. */
export function NumberField(props: Props): ReactNode {
  const { name, unit, valueUnit = unit, min, max, decimal, initial, required, onChange } = props;
  const [text, setText] = useState(() => {
    if (initial == null) return "";
    return String(unit && valueUnit ? convert(initial, valueUnit, unit) : initial);
  });
  const parse = (typed: string): number | null | undefined => {
    if (typed.trim() === "") return undefined;
    const value = parseQuantity(typed, unit, valueUnit);
    return value !== null && value >= min && value <= max && (decimal || Number.isInteger(value)) ? value : null;
  };
  const range = `from ${formatQuantity(min, valueUnit)} to ${formatQuantity(max, valueUnit)}`;
  const expected = valueUnit
    ? `a value ${range}${decimal ? "" : `, in whole ${valueUnit === "s" ? "seconds" : valueUnit}`}`
    : `a ${decimal ? "" : "whole "}number ${range}`;
  const label = unit ? `${props.label} (${unit})` : props.label;
  const error = useFieldError({
    name,
    label,
    value: text,
    isMissing: required && parse(text) === undefined,
    error: parse(text) === null ? `Enter ${expected}.` : null,
  });
  return (
    <TextInput
      label={label}
      description={props.description}
      inputWrapperOrder={["label", "input", "description", "error"]}
      placeholder={props.placeholder}
      inputMode={unit ? "text" : "decimal"}
      autoComplete="off"
      autoCapitalize="none"
      value={text}
      error={error}
      onChange={({ currentTarget: { value: typed } }) => {
        setText(typed);
        const value = parse(typed);
        if (value !== null) onChange(value);
      }}
    />
  );
}
