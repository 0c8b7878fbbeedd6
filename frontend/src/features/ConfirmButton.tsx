import type { ReactNode } from "react";
import { ActionDialog, type ActionDialogProps } from "./ActionDialog";
import { DialogButton } from "./DialogButton";

/** A button that asks an operator for confirmation in a dialog before it acts. */
export function ConfirmButton(props: Omit<ActionDialogProps, "onClose">): ReactNode {
  return (
    <DialogButton
      size="xs"
      variant="default"
      dialog={(onClose) => <ActionDialog size={640} {...props} onClose={onClose} />}
    >
      {props.label}
    </DialogButton>
  );
}
