import { type ReactNode, useState } from "react";
import { http, unwrap } from "@/api/client";
import { ActionDialog } from "@/features/ActionDialog";
import { NewPasswordInput } from "@/features/NewPasswordInput";
import { confirmDone } from "@/ui/confirmDone";
import { TextField } from "@/ui/forms/fields";

export function PasswordDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [current, setCurrent] = useState("");
  const [password, setPassword] = useState("");
  async function change(): Promise<void> {
    await unwrap(http.PUT("/api/v1/session/password", { body: { current, password } }));
    confirmDone("Your password was changed.");
  }
  return (
    <ActionDialog title="Change your password" label="Change" act={change} onClose={onClose}>
      <TextField
        name="current"
        label="Current password"
        secret
        required
        autoComplete="current-password"
        data-autofocus
        value={current}
        onChange={setCurrent}
      />
      <NewPasswordInput label="New password" value={password} onChange={setPassword} />
    </ActionDialog>
  );
}
