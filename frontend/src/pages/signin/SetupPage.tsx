import { Text } from "@mantine/core";
import { useLocation, useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, queryClient } from "@/api/client";
import { NewPasswordInput } from "@/features/NewPasswordInput";
import { TextField } from "@/ui/forms/fields";
import { EntryForm } from "./EntryForm";

export function SetupPage(): ReactNode {
  // The secret follows the #, which a browser never sends to a server or its logs.
  const secret = useLocation().hash;
  const navigate = useNavigate();
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const setUp = api.useMutation("post", "/api/v1/setup", {
    onSuccess: () => queryClient.resetQueries().then(() => navigate({ to: "/", replace: true })),
  });
  const onSubmit = (): void => setUp.mutate({ body: { secret, name, password } });
  return (
    <EntryForm
      title="Create an admin"
      error={setUp.error}
      submit={{ label: "Create and sign in", onSubmit, busy: setUp.isPending }}
    >
      <Text c="dimmed">
        This link works once. If a user already has this name, they get this password and the admin role.
      </Text>
      <TextField name="name" label="Name" autoComplete="username" required autoFocus value={name} onChange={setName} />
      <NewPasswordInput label="Password" value={password} onChange={setPassword} />
    </EntryForm>
  );
}
