import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { count } from "@/lib/format";
import { Notice } from "@/ui/Notice";

/** Lists the problems that pgvac met in a log. */
export function Troubles({ troubles }: { troubles: Schemas["LogProblem"][] }): ReactNode {
  return troubles.map(({ reason, count: times, first_line: line, example }) => (
    <Notice key={reason.detail} tone="warning" {...reason}>
      <Text size="xs" c="dimmed">
        {times > 1 ? `${count(times)} times, first` : "Once,"} at line {count(line)}
        {example && ": "}
        <Text span inherit ff="monospace">
          {example}
        </Text>
      </Text>
    </Notice>
  ));
}
