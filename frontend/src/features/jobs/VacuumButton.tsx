import { Button, Tooltip } from "@mantine/core";
import { IconPlayerPlay } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import type { Table } from "@/api/client";
import { useHasRole } from "@/api/session";
import { NEEDS_OPERATOR } from "@/features/servers/useServer";
import { VacuumDialog } from "./VacuumDialog";

/** On a read-only server it still opens, since the SQL is worth having. */
export function VacuumButton({ tables, label }: { tables: Table[]; label: string }): ReactNode {
  const [open, setOpen] = useState(false);
  const obstacle = useHasRole("operator")
    ? tables.length === 0 && "Select tables first."
    : `${NEEDS_OPERATOR.detail} ${NEEDS_OPERATOR.hint}`;
  return (
    <>
      <Tooltip label={obstacle} disabled={!obstacle}>
        <Button
          leftSection={<IconPlayerPlay size={15} />}
          data-disabled={Boolean(obstacle) || undefined}
          aria-disabled={Boolean(obstacle)}
          onClick={() => setOpen(!obstacle)}
        >
          {label}
        </Button>
      </Tooltip>
      {open && <VacuumDialog tables={tables} onClose={() => setOpen(false)} />}
    </>
  );
}
