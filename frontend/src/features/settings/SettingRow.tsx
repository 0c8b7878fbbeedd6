import { Button, NativeSelect, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { count } from "@/lib/format";
import classes from "./SettingsForm.module.css";
import { TemporaryValue } from "./TemporaryValue";

/** One server setting or one reloption, as the form shows it. */
export interface SettingField extends Pick<Schemas["ReloptionView"], "name" | "kind" | "minimum" | "maximum" | "unit"> {
  group: string;
  description: string;
  /** The text that the field starts with. It is empty if the value is not set here. */
  stored: string;
  inForce: ReactNode;
  source: string;
  /** Whether the value in force is the one that this form sets. */
  isSetHere: boolean;
  choices?: string[];
  acceptsUnit?: boolean;
}

export const exactNumber = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 15 });

/** Catches plain mistakes as they are typed. The preview has the last word, and checks values that have a unit. */
export function typingError(
  { kind, minimum, maximum, unit, acceptsUnit, choices }: SettingField,
  text = "",
): string | null {
  if (text === "" || choices || minimum === null || maximum === null) return null;
  if (acceptsUnit && /^[\d.]+[A-Za-z]+$/.test(text)) return null;
  const value = Number(text);
  if (kind === "integer" && /^0\d/.test(text)) return "Remove the leading 0, which PostgreSQL reads as octal.";
  if (value >= minimum && value <= maximum && (kind !== "integer" || Number.isInteger(value))) return null;
  const range = `Enter a ${kind === "integer" ? "whole " : ""}number from ${count(minimum)} to ${count(maximum)}`;
  if (acceptsUnit) return `${range} ${unit}, or add a unit.`;
  return Number.isNaN(value) ? `${range}, with no unit, % or commas.` : `${range}.`;
}

interface Props {
  field: SettingField;
  tableId?: string;
  /** What has been typed, if it differs from what is stored. An empty string unsets the value. */
  draft: string | undefined;
  disabled: boolean;
  onChange: (text: string) => void;
}

export function SettingRow({ field, tableId, draft, disabled, onChange }: Props): ReactNode {
  const { name, choices, stored } = field;
  const text = draft ?? stored;
  const input = {
    "aria-label": name,
    size: "xs",
    disabled,
    value: text,
    onChange: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value.trim()),
  };
  return (
    <div className={classes.row} data-edited={draft !== undefined || undefined}>
      <div>
        <Text ff="monospace" size="xs" fw={600}>
          {name}
        </Text>
        <Text size="xs" c="dimmed">
          {field.description}
        </Text>
      </div>
      <div>
        <Text size="sm" fw={600}>
          {field.inForce}
        </Text>
        <Text size="xs" c={field.isSetHere ? "var(--mantine-color-anchor)" : "dimmed"}>
          {field.source}
        </Text>
      </div>
      {choices ? (
        // A reloption may be stored in another spelling, such as "N" for false.
        <NativeSelect
          {...input}
          data={[{ value: "", label: "not set" }, ...new Set([...choices, stored].filter(Boolean))]}
        />
      ) : (
        <TextInput {...input} placeholder="not set" maxLength={100} error={typingError(field, draft)} />
      )}
      <div>
        {text !== "" && !disabled && (
          <Button
            size="compact-xs"
            h={30}
            variant="subtle"
            c="var(--mantine-color-anchor)"
            aria-label={`Reset ${name}`}
            onClick={() => onChange("")}
          >
            Reset
          </Button>
        )}
      </div>
      <TemporaryValue name={name} tableId={tableId} />
    </div>
  );
}
