import type { ReactNode } from "react";
import { SelectField } from "./fields";

const LABELS = {
  0: "Never",
  1: "1 hour",
  4: "4 hours",
  12: "12 hours",
  24: "1 day",
  168: "1 week",
  720: "30 days",
  8760: "1 year",
};

export type Hours = keyof typeof LABELS;

/** Call this when the request is sent, so that the time spent in the dialog does not count. */
export const hoursFromNow = (hours: number): string => new Date(Date.now() + hours * 3_600_000).toISOString();

interface Props {
  name: string;
  label: string;
  description?: string;
  choices: Hours[];
  value: Hours;
  onChange: (hours: Hours) => void;
}

export function DurationField({ choices, ...rest }: Props): ReactNode {
  return <SelectField choices={choices.map((hours) => [hours, LABELS[hours]] as const)} {...rest} />;
}
