import type { ComponentProps, ReactNode } from "react";
import { TextField } from "@/ui/forms/fields";

const MIN_LENGTH = 10;

export function NewPasswordInput(props: Omit<ComponentProps<typeof TextField>, "name">): ReactNode {
  return (
    <TextField
      name="password"
      secret
      description={`Use at least ${MIN_LENGTH} characters.`}
      autoComplete="new-password"
      minLength={MIN_LENGTH}
      required
      {...props}
    />
  );
}
