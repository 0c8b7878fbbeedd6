import { Button, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Failure } from "@/features/Loaded";
import { Dialog } from "@/ui/Dialog";

interface Props {
  label: string;
  title: string;
  danger?: boolean;
  act: () => Promise<unknown>;
  children: ReactNode;
}

/** A button that says what will happen before it acts. */
export function Asking({ label, title, danger, act, children }: Props): ReactNode {
  const [open, setOpen] = useState(false);
  const doing = useMutation({ mutationFn: act, onSuccess: () => setOpen(false) });
  return (
    <>
      <Button size="xs" variant="default" onClick={() => setOpen(true)}>
        {label}
      </Button>
      {open && (
        <Dialog
          title={title}
          size={640}
          onClose={() => setOpen(false)}
          submit={{ label, danger, busy: doing.isPending, onSubmit: doing.mutate }}
        >
          {typeof children === "string" ? <Text size="sm">{children}</Text> : children}
          <Failure error={doing.error} />
        </Dialog>
      )}
    </>
  );
}
