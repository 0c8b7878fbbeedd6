import { Anchor, Button, Code, Text, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useLocation, useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, queryClient, type Schemas } from "@/api/client";
import { serversQuery } from "@/api/stream";
import { Failure } from "@/features/Loaded";
import { Doorway } from "./Doorway";

function DemoEntrance({ onPassword }: { onPassword: () => void }): ReactNode {
  const navigate = useNavigate();
  const atHome = useLocation().pathname === "/";
  const enter = useMutation({
    mutationFn: async () => {
      // Only the demo has this route, so it is not in the generated client.
      const response = await fetch("/api/v1/demo/session", { method: "POST" });
      if (!response.ok) throw await response.json();
      const [server] = (await queryClient.fetchQuery(serversQuery())).items;
      if (atHome && server) await navigate({ to: "/servers/$serverId/live", params: { serverId: server.id } });
      await queryClient.invalidateQueries();
    },
  });
  return (
    <Doorway title="See every vacuum worker" onSubmit={() => enter.mutate()}>
      <Text c="dimmed">
        A real PostgreSQL server is running under a real workload. It is disposable, so change whatever you like.
      </Text>
      <Button type="submit" size="md" loading={enter.isPending} autoFocus>
        Enter the demo
      </Button>
      <Failure error={enter.error} />
      <Anchor component="button" type="button" size="sm" onClick={onPassword}>
        Sign in with a password
      </Anchor>
    </Doorway>
  );
}

export function SignInPage({ session }: { session: Schemas["SessionView"] }): ReactNode {
  const [withPassword, setWithPassword] = useState(!session.demo);
  const [name, setName] = useInputState("");
  const [password, setPassword] = useInputState("");
  const signIn = api.useMutation("post", "/api/v1/session", { onSuccess: () => queryClient.invalidateQueries() });
  if (!withPassword) return <DemoEntrance onPassword={() => setWithPassword(true)} />;
  return (
    <Doorway
      title={session.needs_setup ? "No admin yet" : "Sign in"}
      onSubmit={() => signIn.mutate({ body: { name, password } })}
    >
      {session.needs_setup ? (
        <Text>
          Open the one-time link that pgvac printed when it started, or run <Code>pgvac admin-link</Code> for a new one.
        </Text>
      ) : (
        <>
          <TextInput
            label="Name"
            autoComplete="username"
            required
            withAsterisk={false}
            autoFocus
            value={name}
            onChange={setName}
          />
          <TextInput
            label="Password"
            type="password"
            autoComplete="current-password"
            required
            withAsterisk={false}
            value={password}
            onChange={setPassword}
          />
          <Failure error={signIn.error} />
          <Button type="submit" loading={signIn.isPending}>
            Sign in
          </Button>
        </>
      )}
    </Doorway>
  );
}
