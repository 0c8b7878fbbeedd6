import { type ReactNode, useState } from "react";
import { RoleButton, type RoleButtonProps } from "./RoleButton";

interface Props extends Omit<RoleButtonProps, "onClick"> {
  dialog: (onClose: () => void) => ReactNode;
}

/** A button that needs a role and opens a dialog. It opens on a read-only server too, where the SQL can be copied. */
export function DialogButton({ dialog, ...rest }: Props): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <RoleButton {...rest} onClick={() => setOpen(true)} />
      {isOpen && dialog(() => setOpen(false))}
    </>
  );
}
