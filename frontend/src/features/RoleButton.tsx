import { type ButtonProps, Tooltip } from "@mantine/core";
import type { ReactNode } from "react";
import { type Role, useHasRole } from "@/api/session";
import { ActionButton } from "@/ui/forms/ActionButton";

export interface RoleButtonProps extends ButtonProps {
  needs?: Role;
  /** Another reason why the button cannot be used now. */
  whyDisabled?: string | false;
  onClick: () => void;
}

/** An action button that needs a role. While it cannot be used it stays focusable, and its tooltip says why. */
export function RoleButton({ needs = "operator", whyDisabled, onClick, ...rest }: RoleButtonProps): ReactNode {
  const reason = useHasRole(needs) ? whyDisabled : `This needs the ${needs} role. An admin can give it to you.`;
  return (
    <Tooltip label={reason} disabled={!reason}>
      <ActionButton
        {...rest}
        data-disabled={Boolean(reason) || undefined}
        aria-disabled={Boolean(reason)}
        onClick={() => !reason && onClick()}
      />
    </Tooltip>
  );
}
