import { IconPlayerPlay } from "@tabler/icons-react";
import type { ReactNode } from "react";
import type { Table } from "@/api/client";
import { DialogButton } from "@/features/DialogButton";
import { VacuumDialog } from "./VacuumDialog";

export function VacuumButton({ tables, label }: { tables: Table[]; label: string }): ReactNode {
  return (
    <DialogButton
      leftSection={<IconPlayerPlay size={15} />}
      whyDisabled={tables.length === 0 && "Select tables first."}
      dialog={(onClose) => <VacuumDialog tables={tables} onClose={onClose} />}
    >
      {label}
    </DialogButton>
  );
}
