import { Code, NativeSelect, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { plural } from "@/lib/format";
import { Notice } from "@/ui/Notice";

const MOST_NOTES = 5;
const EXPIRIES: [string, number][] = [
  ["In 1 hour", 1],
  ["In 4 hours", 4],
  ["In 12 hours", 12],
  ["In a day", 24],
  ["In a week", 168],
];

export function Notes({ notes }: { notes: string[] }): ReactNode {
  return (
    <>
      {notes.slice(0, MOST_NOTES).map((note) => (
        <Notice key={note} tone="info" detail={note} />
      ))}
      {notes.length > MOST_NOTES && <Text size="sm">And {plural(notes.length - MOST_NOTES, "more such note")}.</Text>}
    </>
  );
}

/** What an action locks, and what it needs. */
export function Terms({ privilege, children }: { privilege: string; children?: ReactNode }): ReactNode {
  return (
    <Text size="sm" c="dimmed">
      {children} Privilege needed: {privilege.replace(/\.$/, "")}.
    </Text>
  );
}

interface ConfirmationProps {
  detail: string;
  hint: string;
  words: string;
  typed: string;
  onChange: (typed: string) => void;
}

export function Confirmation({ detail, hint, words, typed, onChange }: ConfirmationProps): ReactNode {
  return (
    <Notice tone="warning" detail={detail} hint={hint}>
      <TextInput
        label={
          <>
            Type <Code>{words}</Code> to confirm
          </>
        }
        autoComplete="off"
        autoCapitalize="none"
        value={typed}
        onChange={(event) => onChange(event.currentTarget.value)}
      />
    </Notice>
  );
}

export const expiryIn = (hours: number): string | undefined =>
  hours ? new Date(Date.now() + hours * 3_600_000).toISOString() : undefined;

export function ExpirySelect({ hours, onChange }: { hours: number; onChange: (hours: number) => void }): ReactNode {
  return (
    <NativeSelect
      label="Undo it automatically"
      maw={220}
      data={[{ value: "0", label: "Never" }, ...EXPIRIES.map(([label, value]) => ({ label, value: String(value) }))]}
      value={hours}
      onChange={(event) => onChange(Number(event.currentTarget.value))}
    />
  );
}
