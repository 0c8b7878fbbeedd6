import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { BlockingJobLink } from "@/features/preview/BlockingJobLink";
import { Dialog, type Submit } from "@/ui/forms/Dialog";
import { useDialogAction } from "@/ui/forms/useDialogAction";

export interface ActionDialogProps extends Pick<Submit, "label" | "danger" | "whyDisabled"> {
  title: string;
  size?: number;
  dismiss?: string;
  act: () => Promise<unknown>;
  onClose: () => void;
  /** The form's fields, or a sentence that says what will happen. */
  children: ReactNode;
}

/** Runs an action that has no SQL to preview. The dialog closes when that succeeds, and otherwise shows the error. */
export function ActionDialog({ label, danger, whyDisabled, act, children, ...dialog }: ActionDialogProps): ReactNode {
  const action = useDialogAction({ title: dialog.title, act, onSuccess: dialog.onClose });
  return (
    <Dialog
      {...dialog}
      error={action.error}
      errorActions={<BlockingJobLink error={action.error} />}
      submit={{ label, danger, whyDisabled, busy: action.busy, onSubmit: action.start }}
    >
      {typeof children === "string" ? <Text size="sm">{children}</Text> : children}
    </Dialog>
  );
}
