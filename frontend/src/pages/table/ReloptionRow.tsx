import { NativeSelect, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { ResetButton } from "@/features/changes/ResetButton";
import classes from "@/features/changes/SettingRows.module.css";
import { TemporaryValue } from "@/features/changes/Temporary";
import { count } from "@/lib/format";
import { Unknown } from "@/ui/Figure";

export type Reloption = Schemas["ReloptionView"];

const SOURCES: Record<Reloption["effective"]["source"], string> = {
  table: "set on this table",
  main_table: "inherited from the table",
  database: "database setting",
  server: "server setting",
  default: "built-in default",
  unknown: "server setting",
};

/** Catches the plain mistakes as they are typed. The preview knows every form that the server takes. */
export function faultOf({ kind, minimum, maximum }: Reloption, text: string): string | null {
  if (text === "" || minimum === null || maximum === null) return null;
  const value = Number(text);
  if (Number.isNaN(value)) return `Give a ${kind === "integer" ? "whole " : ""}number, with no unit, % or commas.`;
  if (kind === "integer" && /^0\d/.test(text)) return "The server reads a leading 0 as octal.";
  return value < minimum || value > maximum ? `Give ${count(minimum)} to ${count(maximum)}.` : null;
}

interface Props {
  option: Reloption;
  tableId: string;
  /** What has been typed, if it differs from what is stored. An empty string unsets. */
  draft: string | undefined;
  disabled: boolean;
  onChange: (text: string) => void;
}

export function ReloptionRow({ option, tableId, draft, disabled, onChange }: Props): ReactNode {
  const { value, source, setting } = option.effective;
  const text = draft ?? option.text ?? "";
  const choices =
    option.kind === "boolean" ? ["true", "false"] : option.kind === "choice" ? ["auto", "on", "off"] : null;
  const field = {
    "aria-label": option.name,
    size: "xs",
    disabled,
    value: text,
    onChange: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value.trim()),
  };
  return (
    <div className={classes.row} data-edited={draft !== undefined || undefined}>
      <div>
        <Text ff="monospace" size="xs" fw={600}>
          {option.name}
        </Text>
        <Text size="xs" c="dimmed">
          {option.description}
        </Text>
      </div>
      <div title={setting ?? undefined}>
        <Text size="sm" fw={600}>
          {value === null ? (
            <Unknown why={`pgvac's role has its own ${setting}, which hides the server's. Reset it for that role.`} />
          ) : (
            value.toLocaleString("en-US", { maximumSignificantDigits: 15 })
          )}
        </Text>
        <Text size="xs" c={source === "table" ? "var(--mantine-color-anchor)" : "dimmed"}>
          {SOURCES[source]}
        </Text>
      </div>
      {choices ? (
        <NativeSelect
          {...field}
          data={[{ value: "", label: "not set" }, ...new Set([...choices, ...(option.text ? [option.text] : [])])]}
        />
      ) : (
        <TextInput {...field} placeholder="not set" maxLength={100} error={draft && faultOf(option, draft)} />
      )}
      <div>{text !== "" && !disabled && <ResetButton name={option.name} onClick={() => onChange("")} />}</div>
      <TemporaryValue name={option.name} tableId={tableId} />
    </div>
  );
}
