import { Text } from "@mantine/core";
import type { ReactNode } from "react";

interface Props {
  number: number;
  database?: string | null;
  detail: string;
  note: string;
}

export function ChecklistLine({ number, database, detail, note }: Props): ReactNode {
  return (
    <Text size="sm" style={{ overflowWrap: "anywhere" }}>
      {number}.{" "}
      {database && (
        <>
          In database <strong>{database}</strong>:{" "}
        </>
      )}
      {detail}{" "}
      <Text span inherit c="dimmed">
        {note}
      </Text>
    </Text>
  );
}
