import { type ReactNode, useState } from "react";
import { api } from "@/api/client";
import { NewPasswordInput } from "@/features/NewPasswordInput";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/forms/Dialog";
import { TextField } from "@/ui/forms/fields";

export function PasswordDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [current, setCurrent] = useState("");
  const [password, setPassword] = useState("");
  const change = api.useMutation("put", "/api/v1/session/password", {
    onSuccess: () => {
      confirmDone("Your password was changed.");
      onClose();
    },
  });
  return (
    <Dialog
      title="Change your password"
      onClose={onClose}
      error={change.error}
      submit={{
        label: "Change",
        busy: change.isPending,
        onSubmit: () => change.mutate({ body: { current, password } }),
      }}
    >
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
    </Dialog>
  );
}
