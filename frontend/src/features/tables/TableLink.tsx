import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { qualified } from "@/lib/format";
import { Name } from "@/ui/Name";
import { TextLink } from "@/ui/TextLink";

interface Props {
  table: Schemas["TableRef"];
  /** When `table` is a TOAST table, this is the table that owns it, whose name the link shows. */
  toastOf: Schemas["TableRef"] | null;
  /** A link inside a sentence is always underlined. */
  inText?: boolean;
}

export function TableLink({ table, toastOf, inText }: Props): ReactNode {
  const { schema, name } = toastOf ?? table;
  return (
    <TextLink
      underline={inText ? "always" : "hover"}
      to="/servers/$serverId/tables/$tableId"
      params={{ serverId: useServerId(), tableId: table.id }}
    >
      <Name>{`${qualified(schema, name)}${toastOf ? " (TOAST)" : ""}`}</Name>
    </TextLink>
  );
}
