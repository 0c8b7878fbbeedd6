import { PasswordInput, type PasswordInputProps } from "@mantine/core";
import type { ReactNode } from "react";

export function NewPasswordInput(props: PasswordInputProps): ReactNode {
  return (
    <PasswordInput
      description="At least 10 characters."
      autoComplete="new-password"
      minLength={10}
      required
      withAsterisk={false}
      {...props}
    />
  );
}
