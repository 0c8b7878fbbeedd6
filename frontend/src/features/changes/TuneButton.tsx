import type { ReactNode } from "react";
import { DialogButton } from "@/features/DialogButton";
import type { Selection } from "@/features/tables/SelectionForm";
import { TuneDialog } from "./TuneDialog";

export function TuneButton({ selection, label }: { selection: Selection; label: string }): ReactNode {
  return (
    <DialogButton variant="default" dialog={(onClose) => <TuneDialog selection={selection} onClose={onClose} />}>
      {label}
    </DialogButton>
  );
}
