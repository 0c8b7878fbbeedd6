import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { qualified } from "@/lib/format";
import { TextLink } from "@/ui/TextLink";

type Ref = Schemas["TableRef"];

type Props = { table: Ref; toastOf: Ref | null; inText?: boolean };

export function TableLink({ table, toastOf, inText }: Props): ReactNode {
  const { schema, name } = toastOf ?? table;
  const label = `${qualified(schema, name)}${toastOf ? " (TOAST)" : ""}`;
  return (
    <TextLink
      title={label}
      underline={inText ? "always" : "hover"}
      to="/servers/$serverId/tables/$tableId"
      params={{ serverId: useServerId(), tableId: table.id }}
    >
      {label}
    </TextLink>
  );
}
