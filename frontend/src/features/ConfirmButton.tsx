import { Button, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { BlockingJobLink } from "@/features/preview/BlockingJobLink";
import { Dialog } from "@/ui/forms/Dialog";

interface Props {
  label: string;
  title: string;
  danger?: boolean;
  act: () => Promise<unknown>;
  /** What will happen. */
  children: ReactNode;
}

/** A button that asks for confirmation in a dialog before it acts. */
export function ConfirmButton({ label, title, danger, act, children }: Props): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const action = useMutation({ mutationFn: act, onSuccess: () => setOpen(false) });
  const open = (): void => {
    if (!action.isPending) action.reset();
    setOpen(true);
  };
  return (
    <>
      <Button size="xs" variant="default" onClick={open}>
        {label}
      </Button>
      {isOpen && (
        <Dialog
          title={title}
          size={640}
          onClose={() => setOpen(false)}
          error={action.error}
          errorActions={<BlockingJobLink error={action.error} />}
          submit={{ label, danger, busy: action.isPending, onSubmit: action.mutate }}
        >
          {typeof children === "string" ? <Text size="sm">{children}</Text> : children}
        </Dialog>
      )}
    </>
  );
}
