import { Code, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { plural } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Notice } from "@/ui/Notice";

const MAX_NOTES = 5;

export function Notes({ notes }: { notes: string[] }): ReactNode {
  return (
    <>
      {notes.slice(0, MAX_NOTES).map((note) => (
        <Notice key={note} tone="info" detail={note} />
      ))}
      {notes.length > MAX_NOTES && (
        <FoldedCode summary={plural(notes.length - MAX_NOTES, "more note")} text={notes.slice(MAX_NOTES).join("\n")} />
      )}
    </>
  );
}

interface FoldedCodeProps {
  summary: string;
  label?: string;
  text: string;
  open?: boolean;
}

export function FoldedCode({ summary, label = summary, text, open }: FoldedCodeProps): ReactNode {
  return (
    <details open={open}>
      <Text component="summary" size="sm" mb={4} style={{ cursor: "pointer" }}>
        {summary}
      </Text>
      <CodeBlock label={label} text={text} />
    </details>
  );
}

interface ConfirmationProps {
  words: string;
  value: string;
  onChange: (value: string) => void;
}

export function ConfirmationField({ words, value, onChange }: ConfirmationProps): ReactNode {
  return (
    <TextInput
      label={
        <>
          Type <Code>{words}</Code> to confirm
        </>
      }
      autoComplete="off"
      autoCapitalize="none"
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    />
  );
}
