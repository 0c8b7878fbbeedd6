import { Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useHasRole } from "@/api/session";
import type { Selection } from "@/features/tables/SelectionForm";
import { TuneDialog } from "./TuneDialog";

export function TuneButton({ selection, label }: { selection: Selection; label: string }): ReactNode {
  const [open, setOpen] = useState(false);
  if (!useHasRole("operator")) return null;
  return (
    <>
      <Button variant="default" onClick={() => setOpen(true)}>
        {label}
      </Button>
      {open && <TuneDialog selection={selection} onClose={() => setOpen(false)} />}
    </>
  );
}
