import { Button, Text, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useLocation, useNavigate } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, queryClient } from "@/api/client";
import { Failure } from "@/features/Loaded";
import { NewPasswordInput } from "@/features/NewPasswordInput";
import { Doorway } from "./Doorway";

export function SetupPage(): ReactNode {
  // The secret follows the #, which a browser never sends to a server or its logs.
  const secret = useLocation().hash;
  const navigate = useNavigate();
  const [name, setName] = useInputState("");
  const [password, setPassword] = useInputState("");
  const setUp = api.useMutation("post", "/api/v1/setup", {
    onSuccess: () => queryClient.resetQueries().then(() => navigate({ to: "/", replace: true })),
  });
  return (
    <Doorway title="Create an admin" onSubmit={() => setUp.mutate({ body: { secret, name, password } })}>
      <Text c="dimmed">This link works once. If the name exists, that user gets this password and the admin role.</Text>
      <TextInput
        label="Name"
        autoComplete="username"
        required
        withAsterisk={false}
        autoFocus
        value={name}
        onChange={setName}
      />
      <NewPasswordInput label="Password" value={password} onChange={setPassword} />
      <Failure error={setUp.error} />
      <Button type="submit" loading={setUp.isPending}>
        Create and sign in
      </Button>
    </Doorway>
  );
}
