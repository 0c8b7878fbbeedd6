import { TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { Failure } from "@/features/Loaded";
import { NewPasswordInput } from "@/features/NewPasswordInput";
import { Dialog } from "@/ui/Dialog";

export function PasswordDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [current, setCurrent] = useInputState("");
  const [password, setPassword] = useInputState("");
  const change = api.useMutation("put", "/api/v1/session/password", { onSuccess: onClose });
  return (
    <Dialog
      title="Change your password"
      onClose={onClose}
      submit={{
        label: "Change",
        busy: change.isPending,
        onSubmit: () => change.mutate({ body: { current, password } }),
      }}
    >
      <TextInput
        label="Current password"
        type="password"
        autoComplete="current-password"
        data-autofocus
        value={current}
        onChange={setCurrent}
      />
      <NewPasswordInput label="New password" value={password} onChange={setPassword} />
      <Failure error={change.error} />
    </Dialog>
  );
}
